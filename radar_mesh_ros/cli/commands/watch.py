"""Print human_mesh as a table: of the running nodes, or of a recording as it plays."""

import argparse
import math
import time
from pathlib import Path

from ..options import add_cfar, add_model, add_reading, add_view, positive


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument(
        "recording",
        type=Path,
        nargs="?",
        help="a bag of human_mesh, infer's .npz, or a radar recording (default: the running nodes)",
    )
    parser.add_argument("--namespace", help="only the radars in it and under it (default: all)")
    parser.add_argument("--seconds", type=positive(float), help="how long to watch (default: until stopped)")
    add_view(parser)
    add_reading(parser)
    add_cfar(parser)
    add_model(parser)


def _listen(args: argparse.Namespace) -> None:
    from ...ros.parameters import MountParameters
    from ...ros.process import ros_process
    from ...ros.watcher import Watcher
    from ...views.table import TableView
    from ..options import settings_of

    mounting = settings_of(args, MountParameters)
    mount = mounting.mount() if mounting.names_a_mount else None
    with ros_process(args.ros_args) as process:
        process.add(watcher := Watcher(args.namespace, mount, args.body_model, discover=True))
        if args.view:
            process.at_exit(watcher.serve(args.view_host, args.view))
        table = TableView(watcher.look)
        end = time.monotonic() + (args.seconds or math.inf)

        def refreshed_until_the_end() -> bool:
            table.refresh()
            return time.monotonic() > end

        process.spin(refreshed_until_the_end)


def _replay(args: argparse.Namespace) -> None:
    from contextlib import ExitStack, closing

    from ...views.browser.server import BrowserView
    from ...views.replay import Replay
    from ...views.table import TableView
    from ..results import open_results

    recorded = open_results(args, skip_bad=True)
    replay = Replay(args.recording.name, recorded.origin)
    table = TableView(replay.look)
    with ExitStack() as stack:
        if args.view:
            stack.enter_context(closing(BrowserView(args.view_host, args.view, replay.look)))
        end = time.monotonic() + (args.seconds or math.inf)
        for _ in replay.play(recorded.results, linger=bool(args.view)):
            table.refresh()
            if time.monotonic() > end:
                break


def run(args: argparse.Namespace) -> None:
    """A recording needs no ROS, and publishes nothing."""
    (_replay if args.recording else _listen)(args)
