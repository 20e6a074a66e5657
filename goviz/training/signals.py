"""The signals that ask a process to end."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Ctrl-C, a request to end, a closed terminal, and Windows' Ctrl-Break; each where the system has it.
STOPPING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


@contextmanager
def on_stopping_signals(handle: Callable[[], object]) -> Iterator[None]:
    """In place of ending at once. Under nohup, a hang-up stays ignored."""
    heeded = [each for each in STOPPING_SIGNALS if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN]
    previous = {each: signal.signal(each, lambda *_: handle()) for each in heeded}
    try:
        yield
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)
