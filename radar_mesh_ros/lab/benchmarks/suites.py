"""The rows of `radar-mesh benchmark`, by interface."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property

from ...core.arrays import Floats
from . import offline, workloads
from .files import time_exports, time_readers
from .timing import PACE, Timing

_DENSE_FRAMES = 20


class Suites:
    """Each method gives rows; a string among them is a note to print under the table."""

    def __init__(self, model: str, count: int, seed: int) -> None:
        self._model, self._count, self._seed = model, count, seed
        self._paced_count = max(count // 5, 1)
        self._few = max(count // 10, 1)
        self.one = workloads.room("tensor", 1, seed, (3800, 4300))

    @cached_property
    def _four(self) -> list[Floats]:
        return workloads.room("tensor", 4, self._seed)

    @cached_property
    def _dense(self) -> list[Floats]:
        return workloads.densified(self.one[:_DENSE_FRAMES])

    @cached_property
    def _sparse(self) -> list[Floats]:
        return workloads.room("points", 1, self._seed, (30, 64))

    def python(self) -> Iterator[Timing | str]:
        """`Pipeline` and `Fusion`."""
        model, one, four, sparse, count = self._model, self.one, self._four, self._sparse, self._count
        for name, steps, frames in (
            ("step, one person", offline.fixed_steps(model, one), one),
            ("step, with a pose", offline.posed_steps(model, one), one),
            ("step, with a pose and an arm", offline.posed_steps(model, one, ignore_arm=True), one),
            ("step, four people", offline.fixed_steps(model, four), four),
            ("step, ti", offline.fixed_steps("ti", sparse), sparse),
            ("classic tracker, same points", offline.classic_steps(sparse), sparse),
            ("Fusion.step, one person", offline.fusion_steps(model, one), one),
            ("Fusion.step, four people", offline.fusion_steps(model, four), four),
        ):
            yield offline.time_steps(name, steps, frames, count)
        yield offline.time_steps(
            "step, dense", offline.fixed_steps(model, self._dense), self._dense, self._few
        )
        yield offline.time_steps("step, paced", offline.fixed_steps(model, one), one, self._paced_count, PACE)

    def infer(self) -> Iterator[Timing | str]:
        """The command, on bags."""
        for frames, count in ((self.one, self._few), (self.one, 10 * self._count), (self._dense, self._few)):
            yield offline.time_infer(self._model, frames, count)

    def files(self) -> Iterator[Timing | str]:
        """Readers and exports."""
        yield from time_readers(self._sparse, 4 * self._count)
        yield from time_exports(self._model, self.one, 2 * self._count)

    def topics(self) -> Iterator[Timing | str]:
        """The nodes, at a radar's pace."""
        from .topics import Case, time_topics

        model, count, few = self._model, self._paced_count, self._few
        cases = [
            Case("one process", model, self.one, count, composed=True, idles=True),
            Case("one process, ti", "ti", self._sparse, few, composed=True),
            Case("one process, four, markers", model, self._four, few, composed=True, markers=True),
            Case("one process, dense", model, self._dense, few, composed=True),
            Case("one process, dense, profile", model, self._dense, few, composed=True, large_clouds=True),
            Case("three processes", model, self.one, count, composed=False, idles=True),
            Case("three processes, dense", model, self._dense, few, composed=False),
            Case(
                "three processes, dense, profile", model, self._dense, few, composed=False, large_clouds=True
            ),
        ]
        for case in cases:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                result = pool.submit(time_topics, case).result()
            yield from result
