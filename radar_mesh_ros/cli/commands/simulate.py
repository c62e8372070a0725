"""Simulate labelled radar: a dataset from motion capture, or a scenario such as a fall."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import RecordingError, SettingError
from ..options import add_body_model, positive
from ..training_options import add_torch, use_torch

if TYPE_CHECKING:
    from ...lab.simulation.staging import Stage

_USUAL_POSE = (0.0, 0.0, 1.2, 0.0, 0.0, 0.0)


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("mocap", type=Path, nargs="?", help="folder of <subject>/*.bvh, for a dataset")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="dataset folder; finished scenes are kept"
    )
    parser.add_argument(
        "--radar", choices=("tensor", "points"), default="tensor", help="imaging or TI-like radar"
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="of the training scenes or the scenario; the benchmark is frozen"
    )
    add_body_model(parser)
    add_torch(parser)
    dataset = parser.add_argument_group("a dataset")
    dataset.add_argument(
        "--splits",
        nargs="+",
        choices=("train", "validate", "test", "stress"),
        default=("validate", "test", "train"),
    )
    dataset.add_argument(
        "--scenes", type=positive(int), default=1000, help="training scenes; some empty rooms are added"
    )
    dataset.add_argument(
        "--unstored",
        action="store_true",
        help="store only the training split's recipe; its scenes are simulated whenever they are read",
    )
    dataset.add_argument(
        "--endless",
        action="store_true",
        help="as --unstored, but the default preset draws every batch of tensors anew; meant for a GPU",
    )
    scenario = parser.add_argument_group("a scenario")
    scenario.add_argument(
        "--scenario", help="fall, sit, wander, cobot, drive and others; an unknown name lists them all"
    )
    scenario.add_argument(
        "--pose",
        type=float,
        nargs=6,
        action="append",
        metavar=("X", "Y", "Z", "ROLL", "PITCH", "YAW"),
        help="of a radar in the room [m, rad], once for each (default: 0 0 1.2 0 0 0); "
        "things happen about 3 m along x",
    )


def _write_scenario(args: argparse.Namespace) -> None:
    """One scene for each radar, in a split that has the scenario's name."""
    import numpy as np

    from ...core.body.model import load_body
    from ...core.files import replacing, require_new
    from ...core.pose import Mount, Pose
    from ...io.recordings.scenes import save_scene
    from ...lab.simulation.scenarios import scenario

    given = args.pose or [_USUAL_POSE]
    poses = [Pose(Mount(z, pitch, roll), x, y, yaw) for x, y, z, roll, pitch, yaw in given]
    for pose in poses:
        Pose.of(pose.matrix)
    room = scenario(args.scenario, args.seed, poses[0].mount if len(poses) == 1 else None)
    require_new(folder := args.output / args.scenario)
    with replacing(folder) as partial:
        for number, pose in enumerate(poses, 1):
            take = room.record(args.radar, pose, number, body=load_body(args.body_model))
            save_scene(take.scene, partial / f"radar{number}.npz")
        if take.capsules.size:
            np.save(partial / "capsules.npy", take.capsules)
    print(f"Wrote {folder}. Next: radar-mesh run --view --bag {folder / 'radar1.npz'}")


def _write_split(args: argparse.Namespace, stage: "Stage", split: str) -> None:
    """The scenes that the folder does not have yet, or their recipe."""
    from ...io.recordings.scenes import save_scene
    from ...lab.parallel import parallel_map
    from ...lab.simulation.recipes import FILE, SplitRecipe
    from ...lab.simulation.suites import library_of, plan

    folder, library = args.output / split, library_of(args.mocap, split)
    unstored = split == "train" and (args.unstored or args.endless)
    if any(folder.glob("*.npz" if unstored else FILE)):
        kind = "stored scenes" if unstored else "a recipe"
        raise RecordingError(f"{folder} holds {kind}, and scenes would count twice. Choose another folder.")
    if unstored:
        body_model = args.body_model and str(Path(args.body_model).expanduser().resolve())
        SplitRecipe(
            str(args.mocap.resolve()), args.radar, body_model, args.scenes, args.seed, args.endless
        ).save(folder)
        return
    scenes = {
        folder / f"{name}.npz": make for name, make in plan(stage, library, split, args.scenes, args.seed)
    }
    missing = [path for path in scenes if not path.exists()]
    processes = args.threads if stage.device == "cpu" else 1
    if len(missing) > len(library.paths):
        library.preload(args.threads)
    list(parallel_map(lambda path: save_scene(scenes[path](), path), missing, split, processes=processes))


def run(args: argparse.Namespace) -> None:
    """Write a scenario, or what a dataset does not have yet."""
    if (args.mocap is None) == (args.scenario is None):
        raise SettingError("Give either a folder of motion capture, or --scenario.")
    if args.seed < 0:
        raise SettingError(f"--seed is {args.seed}. Give 0 or more.")
    if args.scenario is not None:
        _write_scenario(args)
        return
    if args.pose:
        raise SettingError("--pose is for a --scenario. A dataset's radars are mounted at random.")
    if args.endless and args.radar != "tensor":
        raise SettingError("--endless is for --radar tensor. For points, use --unstored.")

    from ...core.body.model import load_body
    from ...io.recordings.scenes import load_scene
    from ...lab.simulation.staging import Stage

    stage = Stage(args.radar, load_body(args.body_model), use_torch(args))
    earlier = next(args.output.glob("*/*.npz"), None)
    if earlier and not stage.tags.items() <= load_scene(earlier).tags.items():
        raise RecordingError(f"{args.output} holds scenes of another radar or body. Choose another folder.")
    for split in args.splits:
        _write_split(args, stage, split)
