"""Fit a sparse model's localiser to your radar and room, from a recording of somebody walking about."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from ...core.errors import SettingError
from ..options import add_body_model, positive
from ..training_options import add_torch, model_reference, use_torch
from .export import say_exported
from .label import add_recordings, write_dataset

_STEPS_PER_SCENE = 1.5
"""One scene is simulated for so many steps, so that the model does not forget other postures and rooms."""
_EMPTY_EVERY = 10


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_recordings(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new model folder")
    parser.add_argument("--model", default="ti", help="the model to start from (default: ti)")
    parser.add_argument("--steps", type=positive(int), default=600, help="of training (default: 600)")
    add_body_model(parser)
    add_torch(parser)


def _simulate(folder: Path, scenes: int, body_model: str) -> None:
    """Write a training split of scripted motion, which needs no motion capture."""
    import numpy as np

    from ...core.body.model import load_body
    from ...io.recordings.scenes import save_scene
    from ...lab.parallel import parallel_map
    from ...lab.simulation.firmware.scenes import training_scene
    from ...lab.simulation.library import Library

    body, library = load_body(body_model), Library(None, "train")

    def write(number: int) -> None:
        scene = training_scene(body, library, np.random.default_rng(number), empty=not number % _EMPTY_EVERY)
        save_scene(scene, folder / "train" / f"{number:06}.npz")

    list(parallel_map(write, range(1, scenes + 1), "simulate"))


def run(args: argparse.Namespace) -> None:
    """Label the recordings, train beside simulated scenes, and export."""
    from ...core.files import require_new
    from ...lab.training.export import export
    from ...lab.training.plan import Plan
    from ...lab.training.run import Run
    from ...lab.training.team import joining
    from ...perception.model import Model

    require_new(args.output)
    design = Model(args.model).manifest.design
    if design.architecture != "sparse":
        raise SettingError(
            f"{args.model} reads a voxel grid, and learns only from joints. Leave out --model, or use "
            "`radar-mesh prepare --joints`."
        )
    with TemporaryDirectory(prefix="radar-mesh-") as scratch:
        walks, simulated = Path(scratch, "walks"), Path(scratch, "simulated")
        write_dataset(args, walks)
        _simulate(simulated, round(args.steps / _STEPS_PER_SCENE) + 1, args.body_model)
        plan = Plan(
            design.preset,
            [str(walks), str(simulated)],
            args.body_model,
            {"localiser": args.steps, "recovery": 0} | ({"segmenter": 0} if design.hre else {}),
            init=model_reference(args.model),
            motion=design.motion,
            hre=design.hre,
        )
        with joining(use_torch(args), None) as team:
            trained = Run.start(Path(scratch, "run"), plan, team)
            trained.train(team)
        export(trained, args.output)
    say_exported(args.output, args.body_model)
