import os
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

import psutil
import pytest

from goviz.geometry import side_process


def test_every_thread_shares_one_process_which_is_replaced_if_it_dies():
    first = side_process.submit(os.getpid).result()
    with ThreadPoolExecutor(1) as other_thread:
        assert other_thread.submit(side_process.submit, os.getpid).result().result() == first
    with pytest.raises(BrokenExecutor):
        side_process.submit(os._exit, 1).result()
    second = side_process.submit(os.getpid).result()
    side_process.stop()
    assert second != first and not psutil.pid_exists(second)
