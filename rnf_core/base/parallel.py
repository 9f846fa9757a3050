"""Runs independent tasks on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from rnf_core.base.errors import InputError

T = TypeVar("T")

_cluster: ContextVar[Any] = ContextVar("cluster", default=None)
_one_core: ContextVar[bool] = ContextVar("one_core", default=False)


def cores() -> int:
    return 1 if _one_core.get() else cpu_count()


def cluster() -> Any:
    """The Dask client in use, or None."""
    return _cluster.get()


@contextmanager
def one_core() -> Iterator[None]:
    """For work that is itself one of many parallel tasks."""
    token = _one_core.set(True)
    try:
        with threadpool_limits(1):
            yield
    finally:
        _one_core.reset(token)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it with: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one, or check the address."
        ) from None
    token = _cluster.set(client)
    try:
        yield
    finally:
        _cluster.reset(token)
        client.close()


def run_tasks(
    task: Callable[..., T], arguments: Iterable[tuple[Any, ...]], *, local: bool = False
) -> list[T]:
    """Results in order. A task must be pure and release the GIL; `local` is for those too small to send."""
    if not local and (client := cluster()) is not None:
        return client.gather([client.submit(task, *each, pure=False) for each in arguments])
    if cores() == 1:
        return [task(*each) for each in arguments]
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(lambda each: task(*each), arguments))
