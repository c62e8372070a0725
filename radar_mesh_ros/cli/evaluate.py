"""Score a model on a dataset, frame by frame through Pipeline."""

import argparse
import json
from pathlib import Path

from .options import add_body_model


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("dataset", type=Path, help="from `simulate` or `prepare`")
    parser.add_argument("--model", required=True, help="vayyar, ti, or a model folder")
    parser.add_argument("--split", default="test")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    add_body_model(parser)


def run(args: argparse.Namespace) -> None:
    """Print a column of figures for each kind of scene."""
    from tqdm import tqdm

    from ..sources.scenes import load_scene, scene_paths
    from ..training.evaluation import evaluate, report

    scenes = map(load_scene, tqdm(scene_paths(args.dataset, args.split), "evaluate", unit="scene"))
    columns = report(evaluate(args.model, scenes, args.body_model), args.split)
    if args.json:
        print(json.dumps(columns, indent=2))
        return
    for name in dict.fromkeys(name for column in sorted(columns, key=len, reverse=True) for name in column):
        print(f"{name:28}" + "".join(f"{column.get(name, '-'):>18}" for column in columns))
