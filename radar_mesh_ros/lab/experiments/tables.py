"""Which runs make each of the paper's tables."""

from collections.abc import Iterator
from dataclasses import replace

from ..training.plan import Plan

_BASELINES = ("rt-mesh", "p4transformer")


def _methods(ours: Plan, baselines: bool, hre: bool = False) -> Iterator[Plan]:
    yield ours
    if baselines:
        yield from (
            replace(ours, baseline=name, hre=hre, stage1=ours.stage1 if hre else "") for name in _BASELINES
        )


def plans(table: str, ours: Plan, baselines: bool) -> Iterator[Plan]:
    """The rows of a table, as changes to the full method."""
    if table == "components":
        for distils in (False, True):
            for motion in (False, True):
                yield replace(ours, motion=motion, distillation=None if distils == ours.distils else distils)
    elif table == "hre":
        yield from _methods(replace(ours, hre=False), baselines)
        yield from _methods(ours, baselines, hre=True)
    elif table == "data":
        for scale in (25, 50, 100):
            yield from _methods(replace(ours, selection=replace(ours.selection, scale=scale)), baselines)
    else:
        for protocol in ("cross-subject", "cross-action"):
            yield from _methods(
                replace(ours, selection=replace(ours.selection, protocol=protocol)), baselines
            )


def name_of(plan: Plan) -> str:
    """Of a row, and of its folder. Tables that share a row share its run."""
    parts = [
        plan.baseline or plan.preset,
        not plan.motion and "no-motion",
        {True: "distillation", False: "no-distillation", None: ""}[plan.distillation],
        ("hre" if plan.hre else "") if plan.baseline else ("" if plan.hre else "no-hre"),
        plan.selection.protocol,
        plan.selection.scale != 100 and f"{plan.selection.scale}pc",
        plan.seed and f"seed{plan.seed}",
    ]
    return "_".join(str(part) for part in parts if part)
