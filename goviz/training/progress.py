"""Progress bars, ours and torchvision's, as a run's status message."""

import sys
from contextlib import AbstractContextManager, redirect_stderr
from dataclasses import replace
from io import StringIO

from goviz.runs import Run


def shown_on_the_page(run: Run) -> AbstractContextManager[object]:
    terminal, status = sys.stderr, run.stored_status()

    class Echo(StringIO):
        def write(self, text: str) -> int:
            if "%|" in text:
                share = text.partition("%|")[0].split()[-1]
                run.write_status(replace(status, state="running", message=f"Preparing the images: {share}%"))
            return terminal.write(text)

    return redirect_stderr(Echo())
