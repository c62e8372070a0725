"""From the publisher's parameters to a source.

The launch file imports this too, so the readers and their libraries are imported only when needed.
"""

from dataclasses import fields
from pathlib import Path
from typing import Any

from ..core.errors import SettingError
from ..core.pose import choose_mount
from ..io.messages.clouds import axes_matrix
from ..io.source import Source, refuse_axes, signed
from .parameters import SOURCES, PublisherParameters, ReadingParameters


def _implied_kind(settings: PublisherParameters) -> str:
    if settings.url != PublisherParameters.url:
        return "vayyar"
    if settings.data_port or settings.config:
        return "ti"
    if settings.bag:
        return "bag"
    return "topic" if settings.topic else "demo"


def source_kind(settings: PublisherParameters) -> str:
    """One of `SOURCES`."""
    kind = settings.source or _implied_kind(settings)
    if kind not in SOURCES:
        raise SettingError(f"source is '{kind}'; choose one of {', '.join(SOURCES)}.")
    if (kind == "bag") != bool(settings.bag):
        raise SettingError(
            f"source is '{kind}' and bag is '{settings.bag}'. To play a recording, set "
            "bag to its path and leave source out."
        )
    return kind


def open_file(path: Path, settings: ReadingParameters, mount_height: float | None, **options: Any) -> Source:
    """Open a recording as the parameters say. `options` are the other arguments of `open_recording`."""
    from ..io.recordings.opening import open_recording

    reading = {each.name: getattr(settings, each.name) for each in fields(ReadingParameters)}
    return open_recording(path, mount_height=mount_height, **reading, **options)


def _open_sensor(kind: str, settings: PublisherParameters) -> Source:
    if kind == "vayyar":
        from ..io.sensors.vayyar import open_engine

        return open_engine(settings.url, choose_mount(settings.mount_height, None))
    if kind == "ti":
        from ..io.sensors.ti import open_radar

        return open_radar(settings.data_port, settings.command_port, settings.baud, settings.config)
    from ..io.recordings.opening import open_builtin

    return open_builtin()


def open_source(settings: PublisherParameters) -> Source | None:
    """What the publisher reads; None for another driver's topic."""
    kind = source_kind(settings)
    if kind == "bag":
        return open_file(Path(settings.bag), settings, settings.mount_height)
    if settings.unit not in ("", "m"):
        raise SettingError(f"unit is for tables of points; the source {kind} gives metres. Leave it out.")
    if kind == "topic":
        axes_matrix(settings.axes)
        return None
    refuse_axes(f"the source {kind}", settings.axes)
    return signed(_open_sensor(kind, settings), settings.doppler_sign)
