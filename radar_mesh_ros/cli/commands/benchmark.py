"""Time the pipeline beside RT-Mesh's network, both in ONNX Runtime on one thread."""

import argparse

from ..options import positive

_INTERFACES = ("python", "infer", "topics")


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

    from ...lab.benchmarks import offline, workloads

    one, four = workloads.room("tensor", 1, args.seed, (3800, 4300)), workloads.room("tensor", 4, args.seed)
    dense, few = workloads.densified(one[:20]), max(args.frames // 10, 1)
    reference, baseline = offline.rt_mesh(), offline.Timing("RT-Mesh, network only", [])
    rows, notes = [baseline], []

    def add(row: offline.Timing) -> None:
        rows.append(row)
        baseline.seconds.extend(offline.timed(reference) for _ in range(10))

    if "python" in args.interfaces:
        add(offline.time_pipeline("Pipeline.step, one person", args.model, one, args.frames))
        add(offline.time_pipeline("Pipeline.step, four people", args.model, four, args.frames))
        add(offline.time_pipeline("Pipeline.step, dense tensor", args.model, dense, few))
        add(
            offline.time_pipeline(
                "Pipeline.step, ti", "ti", workloads.room("points", 1, args.seed, (30, 64)), args.frames
            )
        )
    if "infer" in args.interfaces:
        for frames, count in ((one, few), (one, 10 * args.frames), (dense, few)):
            add(offline.time_infer(args.model, frames, count))
    if "topics" in args.interfaces:
        from ...lab.benchmarks.topics import time_topics
        from ...ros.process import isolate, ros_process

        isolate()
        cases = [
            ("", one, False),
            (", markers", one, True),
            (", four, markers", four, True),
            (", dense", dense, False),
            (", dense, markers", dense, True),
        ]
        with ros_process([]) as process:
            for composed, layout in ((True, "one process"), (False, "three processes")):
                for suffix, frames, markers in cases:
                    count = few if frames is dense else args.frames
                    row, cost = time_topics(
                        process, layout + suffix, args.model, frames, count, composed, markers
                    )
                    add(row)
                    notes.append(
                        f"{row.name}: first human_mesh after {cost.first_message_seconds:.1f} s, "
                        f"{cost.resident_mb:.0f} MB, {cost.idle_cpu:.0%} of a core when idle"
                    )
    if args.soak:
        notes.append(
            f"MB after each tenth of {args.soak} frames: "
            + " ".join(f"{size:.1f}" for size in offline.soak(args.model, one, args.soak))
        )

    print(f"{'':34}{'points':>8}{'people':>8}{'median ms':>11}{'p99 ms':>9}{'times faster':>14}")
    for row in rows:
        median, tail = np.percentile(row.seconds, [50, 99]) * 1000
        ratio = np.median(baseline.seconds) * 1000 / median
        sizes = "".join(
            f"{'-':>8}" if value is None else f"{value:8.{digits}f}"
            for value, digits in ((row.points, 0), (row.people, 1))
        )
        print(f"{row.name:34}{sizes}{median:11.2f}{tail:9.2f}{ratio:14.1f}")
    print(*notes, sep="\n")
