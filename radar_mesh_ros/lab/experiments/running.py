"""Training and scoring one row of a table."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.errors import RecordingError
from ...core.files import replacing
from ..methods.baselines.reporting import through_torch
from ..methods.method import STAGE_1
from ..scoring.evaluation import evaluate, report, scenes_of, through_pipeline
from ..training.curves import DivergedError, curve_path, has_flattened, has_overfitted
from ..training.export import export
from ..training.plan import Plan
from ..training.run import Run
from ..training.team import Team
from .tables import name_of


def _scores(run: Run, team: Team) -> list[dict[str, Any]]:
    """The figures on the test scenes of one person, as a baseline always reports one, with no smoothing."""
    model, path = run.folder / "model", run.folder / "unsmoothed.json"
    if not (run.plan.baseline or model.exists()):
        export(run, model, [], int8=False)  # so that no row alone is quantised
    if not path.exists():
        if run.plan.baseline:
            reporter, processes = (
                through_torch(run, team.device),
                team.cores if team.device.type == "cpu" else 1,
            )
        else:
            reporter, processes = through_pipeline(model, run.plan.body_model, smoothing=False), team.cores
        scenes = scenes_of(run.datasets[0], "test")
        tallies = evaluate(reporter, scenes, run.body, processes=processes, only_single=True)
        if not tallies:
            raise RecordingError(f"{run.datasets[0].path} has no test scene of one person. Give other data.")
        with replacing(path) as partial:
            partial.write_text(json.dumps(report(tallies, "test"), indent=2))
    saved: list[dict[str, Any]] = json.loads(path.read_bytes())
    return saved


def row(folder: Path, plan: Plan, team: Team) -> dict[str, Any]:
    """Train a plan's run in `folder`, and give the leader its figures on scenes of one person."""
    name, full = name_of(plan), replace(plan, baseline="", motion=True, hre=True, distillation=None)
    if plan != full and not plan.stage1 and (plan.hre or not plan.baseline):
        # The full method's stage 1 serves every row on the same data.
        row(folder, full, team)
        plan = replace(plan, stage1=str((folder / name_of(full) / "model").resolve()))
    trained = dict.fromkeys(STAGE_1, not (plan.stage1 or plan.baseline))
    trained["teacher"] = plan.distils and not plan.baseline
    steps = {network: count for network, count in plan.steps.items() if trained.get(network, True)}
    run = Run.start(folder / name, replace(plan, steps=steps), team)
    try:
        run.train(team)
    except DivergedError:
        if not plan.baseline:  # Other rows may need its stage 1.
            raise
        return {"run": name, "flattened": False, "diverged": True}
    figures = {}
    if team.leads:
        recipe, curve = (
            run.recipe(run.method.last),
            json.loads(curve_path(run.checkpoint(run.method.last)).read_bytes()),
        )
        scores = _scores(run, team)
        single = next((each for each in scores if each["scenes"] == "single"), scores[0])
        figures = {
            "run": name,
            "samples": recipe.steps * recipe.batch,
            "flattened": has_flattened(curve),
            "overfitted": has_overfitted(curve),
        } | single
    team.wait()
    return figures
