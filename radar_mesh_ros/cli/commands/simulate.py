"""Make a labelled dataset of simulated radar from motion capture."""

import argparse
from pathlib import Path

from ..options import add_body_model, positive
from ..training_options import add_torch, use_torch


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("mocap", type=Path, help="folder of <subject>/*.bvh")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="dataset folder; finished scenes are kept"
    )
    parser.add_argument(
        "--radar", choices=("tensor", "points"), default="tensor", help="imaging or TI-like radar"
    )
    parser.add_argument(
        "--splits",
        nargs="+",
        choices=("train", "validate", "test", "stress"),
        default=("validate", "test", "train"),
    )
    parser.add_argument(
        "--scenes",
        type=positive(int),
        default=1000,
        help="training scenes of 64 frames; half as many empty rooms are added",
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="of the training scenes; the other splits are frozen"
    )
    add_body_model(parser)
    add_torch(parser)


def run(args: argparse.Namespace) -> None:
    """Write the scenes that the folder does not have yet."""
    from tqdm import tqdm

    from ...core.body.model import load_body
    from ...core.errors import RecordingError
    from ...io.recordings.scenes import load_scene, save_scene
    from ...lab.simulation.staging import Stage
    from ...lab.simulation.suites import plan

    stage = Stage(args.radar, load_body(args.body_model), use_torch(args))
    if (earlier := next(args.output.glob("*/*.npz"), None)) and not stage.tags.items() <= load_scene(
        earlier
    ).tags.items():
        raise RecordingError(f"{args.output} holds scenes of another radar or body. Choose another folder.")
    for split in args.splits:
        scenes = list(plan(stage, args.mocap, split, args.scenes, args.seed))
        for name, make in tqdm(scenes, split, unit="scene"):
            if not (path := args.output / split / f"{name}.npz").exists():
                save_scene(make(), path)
