"""Train both stages, fine-tune a model, or train a baseline. Run it again to resume."""

import argparse
from pathlib import Path

from ...core.errors import SettingError
from ..training_options import add_training, model_reference, plan_of, use_torch
from .export import say_exported


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument(
        "datasets",
        type=Path,
        nargs="+",
        help="M4Human's folder, or from `simulate` or `prepare`; each is drawn from equally often",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="the run's folder")
    parser.add_argument("--export", type=Path, metavar="MODEL", help="then export to this new model folder")
    parser.add_argument("--init", default="", metavar="MODEL", help="fine-tune vayyar, ti, or a model folder")
    add_training(parser, "default")
    switches = {
        "motion": "the motion branch (default: with it)",
        "distillation": "a teacher for the shape tokens (default: only in the paper preset)",
        "hre": "stage 1's segmenter (default: with it, but a baseline has no stage 1)",
    }
    for name, text in switches.items():
        parser.add_argument(f"--{name}", action=argparse.BooleanOptionalAction, help=text)
    parser.add_argument(
        "--baseline",
        choices=("rt-mesh", "p4transformer", "mmmesh", "mars-cnn"),
        default="",
        help="train it instead of stage 2",
    )


def _refuse_clashes(args: argparse.Namespace) -> None:
    clashes = {
        "--init and --stage1": args.init and args.stage1,
        "--baseline and --export": args.baseline and args.export,
        "--baseline and --init": args.baseline and args.init,
        "--baseline and --motion or --distillation": args.baseline
        and (args.motion, args.distillation) != (None, None),
        f"--baseline {args.baseline} and --hre": args.baseline in ("mmmesh", "mars-cnn") and args.hre,
        "--stage1 and a --baseline without --hre": args.stage1 and args.baseline and not args.hre,
    }
    for options, clash in clashes.items():
        if clash:
            raise SettingError(f"{options} do not go together. Leave one out.")


def run(args: argparse.Namespace) -> None:
    """Train what is not trained yet."""
    from ...core.files import require_new
    from ...lab.training.export import export
    from ...lab.training.run import Run
    from ...lab.training.team import joining

    _refuse_clashes(args)
    if args.export:
        require_new(args.export)
    plan = plan_of(
        args,
        init=model_reference(args.init),
        motion=args.motion is not False,
        hre=not args.baseline if args.hre is None else args.hre,
        distillation=args.distillation,
        baseline=args.baseline,
    )
    with joining(use_torch(args), args.workers, args.eager) as team:
        trained = Run.start(args.output, plan, team)
        trained.train(team)
    if not team.leads:
        return
    if args.export:
        export(trained, args.export)
        say_exported(args.export, plan.body_model)
    elif plan.baseline:
        print(f"Trained. Next: radar-mesh evaluate DATASET --model {args.output}")
    else:
        print(f"Trained. Next: radar-mesh export {args.output} -o MODEL")
