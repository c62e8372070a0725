"""Spreading independent jobs over every core."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, TypeVar

import psutil
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUEUED_PER_PROCESS = 8
"""Jobs handed out ahead of the result that is waited for. It bounds the memory that results take."""
_work: tuple[Callable[[Any], Any], Sequence[Any]] | None = None
"""In a worker, the function and the items that it inherited."""


def cores() -> int:
    """How many cores this process may run on. `taskset` lowers it."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else psutil.cpu_count() or 1


def prepare_to_fork() -> None:
    """Collect garbage now. A child that collected any that holds a GPU's resources would crash."""
    gc.collect()


def use_one_thread() -> None:
    """Keep this process's numerical libraries to one thread, as its siblings have the other cores."""
    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _start_worker(function: Callable[[Any], Any], items: Sequence[Any]) -> None:
    global _work
    _work = function, items
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    use_one_thread()


def _do(index: int) -> Any:
    assert _work is not None
    function, items = _work
    return function(items[index])


def _forked(function: Callable[[Item], Result], items: Sequence[Item], processes: int) -> Iterator[Result]:
    prepare_to_fork()
    pool = ProcessPoolExecutor(
        processes, multiprocessing.get_context("fork"), _start_worker, (function, items)
    )
    pending: deque[Future[Result]] = deque()
    try:
        for index in range(len(items)):
            pending.append(pool.submit(_do, index))
            if len(pending) == _QUEUED_PER_PROCESS * processes:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str = "",
    unit: str = "scene",
    processes: int | None = None,
) -> Iterator[Result]:
    """`map`, in order, in forked processes of one thread each.

    Only results and errors are pickled, so the function may be a closure over loaded models, and `items`
    may make each item when it is indexed. The function must not use a GPU, unless `processes` is 1.

    Args:
        function: What to do with each item.
        items: Its arguments.
        description: The label of a progress bar; without one there is no bar.
        unit: What the bar counts.
        processes: How many work at once; by default, one for each core. With 1, this process does.
    """
    count = min(cores() if processes is None else processes, len(items))
    is_worker = _work is not None or multiprocessing.current_process().daemon
    results = map(function, items) if count <= 1 or is_worker else _forked(function, items, count)
    yield from tqdm(results, description, len(items), unit=unit, disable=not (description and items))
