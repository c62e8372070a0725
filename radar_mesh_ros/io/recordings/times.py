"""Times as other programs record them: in any unit, as text, or without advancing."""

import logging
import re
from datetime import datetime
from functools import lru_cache

import numpy as np

from ...core.arrays import Floats
from ...core.errors import RecordingError
from ..messages.drivers import stamps_advance

UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanos", "nanoseconds"), 1e-9),
}
"""Seconds in each, by its usual names."""
_TIME_NAME = re.compile(
    r"(?:header|frame|host|device|unix|epoch|ros|capture|elapsed)?"
    r"(?:time|times|stamp|stamps|timestamp|timestamps|datetime|ts|t|seconds)"
    rf"(?:in)?({'|'.join(UNITS)})?"
)
_TEXT = re.compile(r"(?:(\d{4})[-/](\d\d)[-/](\d\d)[T ])?(\d\d?):(\d\d):(\d\d)([.,]\d+)?(Z|[+-]\d\d:\d\d)?")
LATEST = 2**31
"""A ROS header holds no later time [s]."""
_EARLIEST_DATE = 10**9
"""Unix times since this, in 2001, are told from one another's units by their size [s]."""
_COARSEST = 60.0
"""Longest step of a clock that tells dates [s]."""
LONGEST_PERIOD = 0.9
"""Between frames [s]. As units differ a thousandfold, only one puts a period just under this."""


def is_time_name(name: str) -> bool:
    """Whether a column's name, in lower-case letters alone, is like `time` or `timestampusec`."""
    return bool(_TIME_NAME.fullmatch(name))


def named_unit(name: str) -> float | None:
    """Seconds in the unit that such a name ends in, if it does."""
    return UNITS.get(found[1]) if (found := _TIME_NAME.fullmatch(name)) else None


@lru_cache(16)
def parse_time(text: str) -> float:
    """Seconds, from `2026-01-31 12:00:00.25`, which is UTC unless it has a zone, or from `12:00:00.25`."""
    if not (found := _TEXT.fullmatch(text)):
        raise ValueError(text)
    year, month, day, hour, minute, second, fraction, zone = found.groups("")
    part = float(f"0.{fraction[1:]}")
    if not year:
        return 3600 * int(hour) + 60 * int(minute) + int(second) + part
    written = f"{year}-{month}-{day}T{hour:0>2}:{minute}:{second}{zone.strip('Z') or '+00:00'}"
    return datetime.fromisoformat(written).timestamp() + part


def seconds_per_unit(times: Floats, name: str, named: float | None = None) -> float:
    """The unit of a recording's (frame,) times [s]: the one `named`, or else the only one that fits them."""
    times = np.unique(times[np.isfinite(times)])
    if named or not len(times):
        return named or 1.0
    step = np.median(np.diff(times)) if len(times) > 1 else 0
    units = sorted(set(UNITS.values()))
    as_dates = [unit for unit in units if _EARLIEST_DATE <= times[0] * unit < LATEST]
    as_periods = [unit for unit in units if LONGEST_PERIOD / 1000 <= step * unit < LONGEST_PERIOD]
    # Whole seconds repeat, and a clock's count since power-up can be of a date's size.
    if as_dates and (LONGEST_PERIOD / 1000 <= step * as_dates[0] <= _COARSEST or not as_periods):
        return as_dates[0]
    if step in (0, 1):
        return 1.0
    if not as_periods:
        raise RecordingError(
            f"The times of {name} go up by {step:g}, in no known unit. Give them in seconds."
        )
    return as_periods[0]


def advancing(stamps: Floats, name: str, rate: float) -> Floats:
    """(frame,) a recording's stamps [s], or, if they do not tell its frames apart, evenly spaced ones.

    Those span the same time if the stamps are merely coarse, and are otherwise at `rate` [Hz].
    """
    if not (np.abs(stamps) < LATEST).all():
        raise RecordingError(
            f"{name} has times that are not finite, or are after 2038. Give them in seconds."
        )
    if stamps_advance(np.rint(stamps * 1e9).astype(np.int64).tolist()):
        return stamps
    ticks = np.flatnonzero(np.diff(stamps)) + 1
    if len(ticks) > 1 and (span := stamps[ticks[-1]] - stamps[ticks[0]]) > 0:
        measured = (ticks[-1] - ticks[0]) / span
        rate = measured if measured < 1000 / LONGEST_PERIOD else rate
    logging.getLogger(__name__).warning(
        "The stamps of %s do not advance from frame to frame. Using %.3g frames a second instead.", name, rate
    )
    return stamps[0] + np.arange(len(stamps)) / rate
