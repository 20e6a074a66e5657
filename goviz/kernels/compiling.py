"""A kernel is compiled as its module is imported, for the types in its annotations, and kept on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, get_type_hints

import numba
import numpy as np

CHANNELS = 32
TAPS = 9

# All are contiguous, as `lanes` needs.
Vector = Annotated[np.ndarray, numba.float32[::1]]
Table = Annotated[np.ndarray, numba.float32[:, ::1]]
Sums = Annotated[np.ndarray, numba.float32[:, :, ::1]]
Maps = Annotated[np.ndarray, numba.float32[:, :, :, ::1]]
Parts = Annotated[np.ndarray, numba.float32[:, :, :, :, ::1]]
Corners = Annotated[np.ndarray, numba.uint8[:, :, :, ::1]]
_NUMBERS = {int: numba.int64, float: numba.float64, bool: numba.boolean}


def kernel(function: Callable[..., None], parallel: bool = True) -> Any:
    compiled: Any = numba.njit(parallel=parallel, error_model="numpy")(function)
    with suppress(RuntimeError):  # with nowhere writable, each process compiles its own
        compiled.enable_caching()
    hints = [hint for name, hint in get_type_hints(function, include_extras=True).items() if name != "return"]
    compiled.compile(tuple(_NUMBERS.get(hint) or hint.__metadata__[0] for hint in hints))
    compiled.disable_compile()
    return compiled


def use_cores(count: int) -> None:
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
