"""The store of runs. docs/format.md lists a run's files.

One process at a time, the one that holds a `RunWriter`, writes a run. Everyone else reads it and leaves commands.
"""

from goviz.runs.run import Run
from goviz.runs.status import State, Status

__all__ = ["Run", "State", "Status"]
