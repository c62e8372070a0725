"""From the publisher's parameters to a source. The launch file and `run` use this too, without rclpy."""

import math
from pathlib import Path

from ..core.errors import SettingError
from ..core.pose import choose_mount
from ..io.messages.clouds import axes_matrix
from ..io.recordings.opening import open_builtin, open_recording
from ..io.source import Source
from .parameters import SOURCES, PublisherParameters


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


def open_source(settings: PublisherParameters) -> Source | None:
    """What the publisher reads; None for another driver's topic."""
    kind = source_kind(settings)
    axes_matrix(settings.axes)
    for name, value in (
        ("rate", settings.rate),
        ("frame_rate", settings.frame_rate),
        ("baud", settings.baud),
    ):
        if value is not None and not 0 < value < math.inf:
            raise SettingError(f"{name} is {value}; give a number above zero.")
    if kind == "bag":
        return open_recording(
            Path(settings.bag), settings.topic, settings.axes, settings.frame_rate, settings.mount_height
        )
    if kind == "vayyar":
        from ..io.sensors.vayyar import open_engine

        return open_engine(settings.url, choose_mount(settings.mount_height, None))
    if kind == "ti":
        from ..io.sensors.ti import open_radar

        return open_radar(settings.data_port, settings.command_port, settings.baud, settings.config)
    return open_builtin() if kind == "demo" else None
