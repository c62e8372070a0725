"""Recover the people in a recording and export them, or export recorded people again."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..options import add_model, add_recording, check_output

_VARIANTS = {
    "amass": "write the .npz as AMASS does: one person's motion a file",
    "rigid": "write the .bvh with fixed bones, for programs that let only the root move",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_recording(parser)
    add_model(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new .npz, .csv or .bvh file")
    variants = parser.add_mutually_exclusive_group()
    for variant, meaning in _VARIANTS.items():
        variants.add_argument(
            f"--{variant}", dest="variant", action="store_const", const=variant, default="", help=meaning
        )
    parser.add_argument(
        "--in-world", action="store_true", help="write rows in the world frame, instead of the sensor's"
    )
    parser.add_argument("--gif", type=Path, help="also draw the first 600 frames, radar beside mesh")
    parser.add_argument("--force", action="store_true", help="replace earlier results")


def run(args: argparse.Namespace) -> None:
    """Stream every frame's result into the output."""
    from tqdm import tqdm

    from ...core.errors import SettingError
    from ...io.exports.formats import writer_for
    from ...io.exports.motions import companions
    from ...io.exports.results import Result
    from ...views.animation import Film
    from ..results import open_results

    write = writer_for(args.output, args.variant)
    if args.gif and args.gif.suffix.lower() != ".gif":
        raise SettingError(f"--gif writes a GIF, so end the name {args.gif} in .gif.")
    for path in filter(None, (args.output, args.gif, *companions(args.output))):
        check_output(path, args.force, args.recording)
    recorded = open_results(args, args.skip_bad_frames)
    film = Film()
    counts: Counter[str] = Counter()
    last_words = {}

    def noted() -> Iterator[Result]:
        for result in tqdm(recorded.results, "infer", unit="frame", disable=None):
            counts.update(frames=1, rows=len(result.people), occupied=bool(result.people))
            for kind, words in (("blind", result.blind), ("suspect", result.suspicion)):
                if words:
                    counts[kind] += 1
                    last_words[kind] = words
            if args.gif:
                film.add(result)
            yield result.in_world() if args.in_world else result

    written = write(noted(), args.output)
    if args.gif and film.shots:
        film.write(args.gif, recorded.origin == "simulated")
    for kind, words in last_words.items():
        print(f"warning: {counts[kind]} of {counts['frames']} frames are {kind}. {words}", file=sys.stderr)
    print(
        f"Wrote {', '.join(map(str, written))}: {counts['rows']} rows. "
        f"Someone is there in {counts['occupied']} of {counts['frames']} frames."
    )
