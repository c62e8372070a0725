"""Ending a command at a signal as Ctrl-C does: by unwinding, so that it removes what it was writing."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

_ENDINGS = (signal.SIGTERM, signal.SIGHUP)


@contextmanager
def unwinding_at_signals() -> Iterator[None]:
    """In the block, SIGTERM and SIGHUP raise `SystemExit` with a shell's status for them, and say so."""
    pid = os.getpid()
    received: list[signal.Signals] = []

    def end(number: int, _: FrameType | None) -> None:
        if os.getpid() != pid:  # A forked worker inherits this, and has nothing of its own to remove.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        elif not received:  # A second signal must not cut the tidying short.
            received.append(signal.Signals(number))
            raise SystemExit(128 + number)

    # One that is ignored, as under nohup, stays so.
    is_main = threading.current_thread() is threading.main_thread()
    handled = [number for number in _ENDINGS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number in handled:
            if signal.getsignal(number) is end:
                signal.signal(number, signal.SIG_DFL)
        if received:
            with suppress(OSError):  # After a hang-up there is no terminal.
                print(f"error: stopped by {received[0].name}. No partial file is left.", file=sys.stderr)
