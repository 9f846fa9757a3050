"""Runs independent tasks on this machine's cores, or on a Dask cluster."""

import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from rnf_core.base.errors import InputError

T = TypeVar("T")
_LONG_COLUMN = 20_000
WORKER_SECONDS = 30  # workers that start with the scheduler, or restart, need a moment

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
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it with: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one, or check the address."
        ) from None
    token, deserted = _cluster.set(client), threading.Event()
    try:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The Dask scheduler at {address} has no workers. Start some with: dask worker {address}"
            ) from None
        threading.Thread(target=_close_when_deserted, args=(client, deserted), daemon=True).start()
        yield
    except (CancelledError, CommClosedError, ClosedClientError, KilledWorker, RuntimeError) as error:
        if type(error) is RuntimeError and not deserted.is_set():  # a closed client's loop raises this one
            raise
        what = "lost its last worker" if deserted.is_set() else "was lost, or a task killed its workers"
        raise InputError(f"The Dask cluster at {address} {what}. Check it, and run again.") from error
    finally:
        _cluster.reset(token)
        client.close()


def _close_when_deserted(client: Any, deserted: threading.Event) -> None:
    """Dask keeps tasks waiting for ever when no worker is left. Closing the client cancels them."""
    with suppress(Exception):  # the client was closed or lost meanwhile, which the work itself notices
        while client.status == "running":
            try:
                client.wait_for_workers(1, timeout=WORKER_SECONDS)
            except TimeoutError:
                deserted.set()
                client.close()
            time.sleep(1)


@contextmanager
def meanwhile() -> Iterator[Callable[..., Future[Any]]]:
    """Gives `start(task, *arguments)`, which runs a task beside the block. Leaving the block waits for it."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda task, *arguments: pool.submit(copy_context().run, task, *arguments)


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


def stream_tasks(task: Callable[..., T], arguments: Iterable[tuple[Any, ...]]) -> Iterator[T]:
    """As `run_tasks`, but only a few are under way at a time, so that nothing piles up in memory."""
    waiting: deque[Any] = deque()
    with ThreadPoolExecutor(at_once := cores()) as pool:
        if (client := cluster()) is None:
            start: Callable[..., Any] = partial(pool.submit, _alone, task)
        else:
            # Scattered, the task would be lost with its worker. This way the scheduler can make it again.
            with warnings.catch_warnings(action="ignore"):  # of its size
                shared = client.submit(partial(_itself, task), pure=False)
            at_once = sum(client.nthreads().values())

            def start(*each: Any) -> Any:
                with warnings.catch_warnings(action="ignore"):
                    return client.submit(_alone, shared, *each, pure=False)

        with threadpool_limits(1, "blas"):
            for each in arguments:
                waiting.append(start(*each))
                if len(waiting) > at_once:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()


def _alone(task: Callable[..., T], *arguments: Any) -> T:
    token = _one_core.set(True)
    try:
        with threadpool_limits(1, "openmp"):  # unlike that of BLAS, this limit is the thread's own
            return task(*arguments)
    finally:
        _one_core.reset(token)


def _itself(value: T) -> T:
    return value


def for_each_column(task: Callable[[Any], T], columns: Iterable[Any], rows: int) -> list[T]:
    """Threads pay only where the columns are long."""
    if rows < _LONG_COLUMN:
        return list(map(task, columns))
    with warnings.catch_warnings():  # threads that each silence a library can leave it all silenced
        return run_tasks(task, zip(columns), local=True)
