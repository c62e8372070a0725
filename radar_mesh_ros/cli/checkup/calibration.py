"""What `radar-mesh calibrate` does, and how it words the result."""

import json
import math
import shlex
from dataclasses import dataclass

from ...core.errors import FrameError, RecordingError
from ...core.frames import DEFAULT_FRAME_ID, Frame
from ...core.pose import Mount, Pose
from ...io.source import Source
from ...perception.monitors.calibration import MountingEstimate
from ...perception.monitors.calibrator import Calibrator, stays_put
from ...ros.parameters import PublisherParameters
from .listening import listen, name_of

_ENOUGH_SECONDS = 20.0
_ROUGH = math.radians(6)


@dataclass(frozen=True)
class Calibration:
    """A radar's settings, as walkers imply them."""

    estimate: MountingEstimate
    doppler_sign: int | None
    """The parameter's right value; None if the radar has no Doppler, or the walk did not show it."""
    frame_id: str
    simulated: bool


def calibrate(
    source: Source | None,
    settings: PublisherParameters,
    seconds: float,
    prior: Mount | None,
    stature: float | None,
) -> Calibration:
    """Listen to a source, or to the driver's topic. `prior` and `stature` are as in `estimate_mounting`."""
    calibrator, name = Calibrator(), name_of(source, settings)
    poses: list[Pose] = []
    names: list[str] = []
    faults: list[FrameError] = []

    def take(frame: Frame | FrameError) -> None:
        if isinstance(frame, FrameError):
            faults.append(frame)
            return
        calibrator.add(frame.points, frame.stamp)
        names.append(frame.frame_id)
        poses.extend(filter(None, [frame.pose]))

    listen(source, settings, seconds, take)
    if not names:
        raise RecordingError(f"No usable frame came from {name}. {faults[-1] if faults else ''}".strip())
    if not stays_put(poses):
        raise RecordingError(f"The radar moves in {name}. Calibrate it while it stands still.")
    if (estimate := calibrator.estimate(prior, stature)) is None:
        raise RecordingError(
            f"Nobody walked for long enough in the {len(names)} frames of {name}. One person should walk "
            "about for a minute, 1.5 to 5 m from the radar. If somebody did, run `radar-mesh doctor`."
        )
    return Calibration(
        estimate,
        calibrator.doppler_sign * settings.doppler_sign or None,
        settings.frame_id or names[-1] or DEFAULT_FRAME_ID,
        bool(source and source.simulated),
    )


def _values(result: Calibration) -> list[tuple[str, float, float]]:
    """Each parameter's name, value and error."""
    estimate, mount = result.estimate, result.estimate.mount
    return [
        ("mount_height", round(mount.height, 2), estimate.height_error),
        ("mount_pitch", round(mount.pitch, 3) + 0, estimate.pitch_error),
        ("mount_roll", round(mount.roll, 3) + 0, estimate.roll_error),
    ]


def _notes(result: Calibration) -> list[str]:
    estimate, notes = result.estimate, []
    if result.simulated:
        notes.append("The frames are SIMULATED.")
    if math.isinf(estimate.pitch_error):
        notes.append("The pitch is assumed, and so the height. Walk towards the radar and away as well.")
    elif estimate.pitch_error > _ROUGH:
        notes.append("The angles are rough, as from above or from a short walk. A spirit level does better.")
    if math.isinf(estimate.roll_error):
        notes.append("The roll is assumed. Walk across the beam as well.")
    if not estimate.way_up_is_known:
        notes.append(
            f"The walk would also fit the radar the other way up, {estimate.inverted_height:.2f} m high. "
            "If so, add 3.142 to the roll, give it as --mount-roll, and run this again."
        )
    if estimate.seconds < _ENOUGH_SECONDS:
        notes.append("A longer walk would be surer.")
    return notes


def _transform(result: Calibration) -> str:
    height, pitch, roll = (value for _, value, _ in _values(result))
    return (
        f"ros2 run tf2_ros static_transform_publisher --z {height} --pitch {pitch} --roll {roll} "
        f"--frame-id base_footprint --child-frame-id {shlex.quote(result.frame_id)}"
    )


def as_json(result: Calibration) -> str:
    """One object. An error is null where its value is assumed."""
    values = _values(result)
    return json.dumps(
        {name: value for name, value, _ in values}
        | {f"{name}_error": round(error, 3) if math.isfinite(error) else None for name, _, error in values}
        | {
            "doppler_sign": result.doppler_sign,
            "walking_seconds": round(result.estimate.seconds, 1),
            "static_transform": _transform(result),
            "notes": _notes(result),
        },
        indent=2,
    )


def as_text(result: Calibration) -> str:
    """The estimate, the parameters to paste, and the static transform."""
    lines = [f"From {result.estimate.seconds:.0f} s of walking, give or take one standard deviation:"]
    for name, value, error in _values(result):
        if name == "mount_height":
            shown, spread = f"{value:6.2f} m", f"{error:.2f} m"
        else:
            shown, spread = f"{math.degrees(value):6.1f} degrees", f"{math.degrees(error):.1f} degrees"
        lines.append(f"  {name:13}{shown:16}{f'+/- {spread}' if math.isfinite(error) else 'assumed'}")
    parameters = [f"{name}:={value}" for name, value, _ in _values(result)]
    if result.doppler_sign:
        lines.append(f"  {'doppler_sign':13}{result.doppler_sign:6}")
        parameters += ["doppler_sign:=-1"] * (result.doppler_sign < 0)
    return "\n".join(
        [
            *lines,
            *_notes(result),
            "\nParameters, in metres and radians:",
            f"  {' '.join(parameters)}",
            "\nOr, for world_frame, a static transform from the floor. Add your --x, --y and --yaw:",
            f"  {_transform(result)}",
        ]
    )
