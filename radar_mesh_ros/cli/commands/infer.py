"""Recover the people in a recording, as one row per person per frame."""

import argparse
from array import array
from pathlib import Path

from ..options import add_model, add_recording, check_output, open_named_recording


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_recording(parser)
    add_model(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new .npz file")
    parser.add_argument("--gif", type=Path, help="also draw the first 600 frames, radar beside mesh")
    parser.add_argument("--force", action="store_true", help="replace earlier results")


def run(args: argparse.Namespace) -> None:
    """Run `Pipeline` over every frame."""
    import numpy as np
    from tqdm import tqdm

    from ...core.body.person import RECORD, to_records
    from ...core.files import replacing
    from ...core.pose import Pose, choose_mount
    from ...io.recordings.opening import whole_frames
    from ...perception.pipeline import Pipeline
    from ...views.animation import Film

    for path in filter(None, (args.output, args.gif)):
        check_output(path, args.force, args.recording)
    source = open_named_recording(args.recording, args)
    mount = choose_mount(args.mount_height, args.mount_pitch, source.mount)
    pipeline = Pipeline(
        args.model or source.model,
        mount.height,
        mount.pitch,
        threads=args.threads or 1,
        body_model=args.body_model,
        provider=args.provider or "cpu",
    )
    rows, stamps, indices, keys, film = bytearray(), [], [], array("i"), Film()
    frames, occupied, clip = 0, 0, None
    for index, frame in tqdm(whole_frames(source, args.skip_bad_frames), "infer", unit="frame", disable=None):
        if frame.key and frame.key[:2] != clip:
            pipeline.reset()
            clip = frame.key[:2]
        people = pipeline.step(frame.points, frame.stamp)
        rows += to_records(people).tobytes()
        stamps += [frame.stamp] * len(people)
        indices += [index] * len(people)
        keys.extend((frame.key or ()) * len(people))
        frames, occupied = frames + 1, occupied + bool(people)
        if args.gif:
            film(frame, people, Pose(mount))
    records = np.frombuffer(rows, RECORD)
    columns = {"stamp": np.array(stamps, float), "frame": np.array(indices, np.int64)} | {
        name: records[name] for name in RECORD.names or ()
    }
    if clip:
        columns["key"] = np.reshape(keys, (-1, 3))
    with replacing(args.output) as partial, partial.open("wb") as file:
        np.savez(file, **columns)  # type: ignore[arg-type]
    if args.gif:
        film.write(args.gif, source.simulated)
    print(f"Wrote {args.output}: {len(records)} rows. Someone is there in {occupied} of {frames} frames.")
