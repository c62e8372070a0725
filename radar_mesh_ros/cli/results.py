"""The people in whatever a command is given: recovered from radar frames, or read back as they were."""

import argparse
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ..core.errors import FrameError, RecordingError
from ..core.frames import Frame
from ..core.pose import Pose
from ..io.exports.reading import bag_results, file_results, is_result_file, people_topic
from ..io.exports.results import Result
from ..io.recordings.bag_files import Bag
from ..io.recordings.salvage import is_bag
from ..io.source import Source
from ..perception.pipeline import Pipeline
from ..ros.parameters import MountParameters
from .options import open_named_recording, settings_of


@dataclass(frozen=True)
class Recorded:
    """A recording's results, which can be gone through once."""

    results: Iterator[Result]
    origin: str
    """`simulated` or `recorded` for radar frames; `results` for people, who may have been either."""


def _remounted(pose: Pose | None, mounting: MountParameters) -> Pose | None:
    """A recording's pose, but for what the user says of the mounting."""
    if not mounting.names_a_mount:
        return pose
    return replace(pose, mount=mounting.mount(pose.mount)) if pose else Pose(mounting.mount())


def _recovered(source: Source, args: argparse.Namespace) -> Iterator[Result | FrameError]:
    mounting = settings_of(args, MountParameters)
    constant = None if source.posed else Pose(mounting.mount(source.mount))
    pipeline = Pipeline(
        args.model or source.model,
        exits=args.exits or (),
        threads=args.threads or 1,
        body_model=args.body_model,
        provider=args.provider or "cpu",
    )
    clip = None
    for index, frame in enumerate(source.frames()):
        if not isinstance(frame, Frame):
            if frame:
                yield frame
            continue
        if frame.key and frame.key[:2] != clip:
            pipeline.reset()
            clip = frame.key[:2]
        pose = constant or _remounted(frame.pose, mounting)
        result = Result(index, frame.stamp, (), pose, frame.points, frame.key)
        try:
            people = pipeline.step(frame.points, frame.stamp, pose)
        except FrameError as error:
            yield replace(result, blind=str(error))
        else:
            yield replace(result, people=people, suspicion=pipeline.suspicion)


def _vetted(outcomes: Iterable[Result | FrameError], name: str, skip_bad: bool) -> Iterator[Result]:
    """Stop at a frame that cannot be read or seen in, unless it may be marked as blind."""
    index = -1
    cause = "Check that it is the right recording."
    seen = False
    for outcome in outcomes:
        result = (
            Result(index + 1, math.nan, blind=str(outcome)) if isinstance(outcome, FrameError) else outcome
        )
        if result.blind and result.index >= 0 and not skip_bad:
            raise RecordingError(
                f"Frame {result.index} of {name}: {result.blind} To mark such frames as blind and go on, "
                "add --skip-bad-frames."
            )
        index = max(index, result.index)
        cause = result.blind or cause
        seen = seen or not result.blind
        yield result
    if not seen:
        raise RecordingError(f"{name} has no usable frames. {cause}")


def open_results(args: argparse.Namespace, skip_bad: bool) -> Recorded:
    """As the options of `add_recording` and `add_model` say."""
    path = args.recording.expanduser()
    mounting = settings_of(args, MountParameters)
    if is_result_file(path):
        results = file_results(path, args.body_model)
    elif path.exists() and is_bag(path) and (topic := people_topic(bag := Bag(path), args.topic or "")):
        results = _vetted(bag_results(bag, topic, args.body_model), f"{path} {topic}", skip_bad)
    else:
        source = open_named_recording(path, args)
        origin = "simulated" if source.simulated else "recorded"
        return Recorded(_vetted(_recovered(source, args), source.name, skip_bad), origin)
    placed = (each if each.blind else replace(each, pose=_remounted(each.pose, mounting)) for each in results)
    return Recorded(placed, "results")
