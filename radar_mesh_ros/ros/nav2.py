"""Leading Nav2's velocity commands through `speed_limiter`."""

_BEFORE_SMOOTHING = ("controller_server", "behavior_server", "velocity_smoother")
"""For these nodes, cmd_vel is the smoother's input. Anybody else's would reach the base."""


def limiter_remappings(has_monitor: bool) -> list[tuple[str, str]]:
    """Rules to put before those of Nav2's own launch file, as the first rule that matches counts.

    Args:
        has_monitor: Whether a collision monitor follows the smoother, as it does from Jazzy on.
    """
    rules = [(f"{node}:cmd_vel", "cmd_vel_nav") for node in _BEFORE_SMOOTHING] + [("cmd_vel", "cmd_vel_in")]
    return rules if has_monitor else [*rules, ("cmd_vel_smoothed", "cmd_vel_in")]
