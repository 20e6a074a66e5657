"""Progress bars, ours and torchvision's, as a run's status message."""

import sys
from contextlib import AbstractContextManager, redirect_stderr
from io import StringIO

from goviz.runs import State
from goviz.runs.writer import RunWriter


def shown_on_the_page(writer: RunWriter) -> AbstractContextManager[object]:
    terminal = sys.stderr

    class Echo(StringIO):
        def write(self, text: str) -> int:
            if "%|" in text:
                share = text.partition("%|")[0].split()[-1]
                writer.report(state=State.RUNNING, message=f"Preparing the images: {share}%")
            return terminal.write(text)

    return redirect_stderr(Echo())
