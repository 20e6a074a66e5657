"""Show a training loop of your own in the app or in a notebook. examples/own_loop.py uses it."""

from goviz.recorder.recorder import Recorder

__all__ = ["Recorder"]
