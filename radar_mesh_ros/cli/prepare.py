"""Make a training dataset from the MARS recordings."""

import argparse
from pathlib import Path


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("source", type=Path, help="the MARS repository's folder")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new dataset folder")
    parser.add_argument(
        "--copies", type=int, default=24, help="moved and resized copies of the training part"
    )


def run(args: argparse.Namespace) -> None:
    """Write the dataset, whole or not at all."""
    from tqdm import tqdm

    from ..files import replacing, require_new
    from ..sources.scenes import save_scene
    from ..training.preparation import prepare_mars

    require_new(args.output)
    with replacing(args.output) as folder:
        for name, scene in tqdm(prepare_mars(args.source, args.copies), "prepare", unit="scene"):
            save_scene(scene, folder / f"{name}.npz")
