"""Keep the matrix products of a small network on one thread."""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import ThreadpoolController

_controller = functools.cache(ThreadpoolController)  # which is slow to find the libraries
_lock = threading.RLock()  # the limit is the whole process's, so one caller at a time sets and restores it


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread. More are no faster here, and they spin on cores that other workers need."""
    with _lock, _controller().limit(limits=1, user_api="blas"):
        yield
