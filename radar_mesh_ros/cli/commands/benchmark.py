"""Time the pipeline beside RT-Mesh's network, both in ONNX Runtime on one thread."""

import argparse

from ..options import positive

_INTERFACES = ("python", "infer", "files", "topics")


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("--model", default="vayyar", help="a model for tensors (default: vayyar)")
    parser.add_argument(
        "--interfaces",
        nargs="+",
        choices=_INTERFACES,
        default=["python"],
        help="what to time; topics needs ROS (default: python)",
    )
    parser.add_argument("--frames", type=positive(int), default=500, help="frames for each row")
    parser.add_argument("--seed", type=int, default=0, help="of the simulated rooms")
    parser.add_argument(
        "--soak", type=positive(int), metavar="FRAMES", help="also follow the memory over this many frames"
    )


def run(args: argparse.Namespace) -> None:
    """Print a table. RT-Mesh is timed between all the other rows, so that it meets the same machine."""
    import numpy as np

    from ...lab.benchmarks import offline
    from ...lab.benchmarks.suites import Suites
    from ...lab.benchmarks.timing import Timing, timed

    suites, reference = Suites(args.model, args.frames, args.seed), offline.rt_mesh()
    baseline = Timing("RT-Mesh, network only", [])
    rows, notes = [baseline], []
    for interface in args.interfaces:
        for row in getattr(suites, interface)():
            if isinstance(row, str):
                notes.append(row)
            else:
                rows.append(row)
                baseline.seconds.extend(timed(reference) for _ in range(5))
    if args.soak:
        sizes = offline.soak(args.model, suites.one, args.soak)
        notes.append(
            f"MB after each tenth of {args.soak} frames: " + " ".join(f"{size:.1f}" for size in sizes)
        )

    print(f"{'':34}{'points':>8}{'people':>8}{'median ms':>11}{'p99 ms':>9}{'times faster':>14}")
    for row in rows:
        median, tail = np.percentile(row.seconds, [50, 99]) * 1000
        ratio = np.median(baseline.seconds) * 1000 / median
        means = "".join(
            f"{'-':>8}" if value is None else f"{value:8.{digits}f}"
            for value, digits in ((row.points, 0), (row.people, 1))
        )
        print(f"{row.name:34}{means}{median:11.3f}{tail:9.3f}{ratio:14.1f}")
    print(*notes, sep="\n")
