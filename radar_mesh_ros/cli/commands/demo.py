"""Run the three nodes on the built-in simulated scene, and show what they see."""

import argparse
from pathlib import Path

from ..options import add_view, check_output, positive


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument(
        "--seconds",
        type=positive(float),
        help="how long to watch (default: 10, or with --view until stopped)",
    )
    parser.add_argument("--gif", type=Path, help="write radar beside mesh to this file")
    parser.add_argument("--force", action="store_true", help="replace an earlier GIF")
    add_view(parser)


def run(args: argparse.Namespace) -> None:
    """Everything stays on this machine, in a ROS domain of its own."""
    import math
    import os

    from ...core.errors import RadarMeshError
    from ...io.recordings.opening import open_builtin
    from ...ros.children import node_command, running
    from ...ros.process import isolate, ros_process
    from ...ros.watcher import Watcher
    from ...views.animation import Film
    from ...views.terminal import TerminalView

    if args.gif:
        check_output(args.gif, args.force)
    mount = open_builtin().mount
    assert mount is not None
    print(
        "A SIMULATED radar watches someone walk in, wave, reach and squat. Three nodes talk over DDS.",
        flush=True,
    )
    film, seconds = Film(), args.seconds or (math.inf if args.view else 10)
    isolate()
    namespace = f"/demo_{os.getpid()}"
    names = ("mesh_recovery", "reflection_extractor", "tensor_publisher")
    commands = [[*node_command(name, {}, namespace), "--log-level", "fatal"] for name in names]
    with ros_process([]) as process, running(commands) as children:
        process.add(watcher := Watcher(namespace, mount))
        watcher.views.append(TerminalView())
        if args.gif:
            watcher.views.append(film)
        if args.view:
            process.at_exit(watcher.serve(args.view_host, args.view))
        process.spin(
            lambda: (
                watcher.seconds >= seconds
                or watcher.silence > 30
                or any(child.poll() is not None for child in children)
            )
        )
    if process.running and watcher.seconds < seconds:
        raise RadarMeshError(
            "The nodes stopped, or their messages did not arrive. See any error above, and "
            "check that no firewall blocks UDP on localhost."
        )
    print(f"human_mesh had a person in {watcher.occupied} of {watcher.frames} frames.")
    if args.gif and film.shots:
        film.write(args.gif, simulated=True)
        print(f"Wrote {args.gif}.")
