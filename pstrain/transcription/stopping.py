"""Let a signal such as Ctrl-C end a live audio stream as if its input had ended.

The audio that has already arrived is then still transcribed.
"""

import contextlib
import io
import select
import signal
import threading
from collections.abc import Iterator
from typing import Any

_SIGNALS: tuple[int, ...] = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# How long a read waits before it looks again for a signal.
_POLL_SECONDS = 0.1
# The capacity of a pipe. This much may have been sent before a signal, so it is still read.
_PIPE_BYTES = 2**16


class StoppableInput(io.RawIOBase):
    """An input stream that reports end of file once a signal handler sets `signal_number`."""

    def __init__(self, source: io.BufferedIOBase) -> None:
        self.signal_number: int | None = None
        self._source = source
        self._unread = io.BytesIO()
        self._has_ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        n_byte = self._unread.readinto(buffer)
        while not n_byte and not self._has_ended:
            # After a signal there is one more read, which does not wait.
            self._has_ended = self.signal_number is not None
            if self._is_ready(0 if self._has_ended else _POLL_SECONDS):
                data = self._source.read1(_PIPE_BYTES)
                self._unread = io.BytesIO(data)
                if not data:
                    self._has_ended = True
                n_byte = self._unread.readinto(buffer)
        return n_byte

    def _is_ready(self, timeout_seconds: float) -> bool:
        try:
            return bool(select.select([self._source], [], [], timeout_seconds)[0])
        except io.UnsupportedOperation:  # a stream in memory never waits
            return True


@contextlib.contextmanager
def until_signalled(source: io.BufferedIOBase) -> Iterator[StoppableInput]:
    """Yield `source` as a stream that Ctrl-C, SIGTERM or SIGHUP ends.

    The signal has its usual effect only after the `with` block. A second Ctrl-C interrupts at once.
    A repeat of the other signals is ignored, because programs such as `timeout` send them twice.
    """
    stream = StoppableInput(source)

    def stop(number: int, _: object) -> None:
        if stream.signal_number is None:
            stream.signal_number = number
        elif number == signal.SIGINT:
            raise KeyboardInterrupt

    earlier: dict[int, Any] = {}
    try:
        if threading.current_thread() is threading.main_thread():  # only it may set handlers
            for number in _SIGNALS:
                # nohup ignores a signal on purpose. None is a handler that Python cannot restore.
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    earlier[number] = signal.signal(number, stop)
        yield stream
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    if stream.signal_number is None:
        return
    if earlier[stream.signal_number] == signal.SIG_DFL:
        # Exit with the signal's usual status. The signal itself would skip Python's clean-up.
        raise SystemExit(128 + stream.signal_number)
    signal.raise_signal(stream.signal_number)


@contextlib.contextmanager
def hangup_blocked() -> Iterator[None]:
    """Block SIGHUP for the processes that start in the `with` block, so that they can finish."""
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
