"""Holding back the handlers of signals while compiled code runs.

CPython runs pending handlers while it multiplies large integers, and mypyc takes an exception from there for a lack of
memory, and aborts. Masking the signals would not do, since another thread, such as NumPy's, would then receive them.
"""

from __future__ import annotations

import signal

from glslcoop.base.hints import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from typing import Any

# Those whose handlers commonly raise: to interrupt, to end, or to limit the time.
_RAISING: Final = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGALRM") if hasattr(signal, name)
]


class DeferredSignals:
    """A context at whose end the handlers run, for the signals that came within it."""

    def __init__(self) -> None:
        self._handlers: dict[Any, Any] = {}
        self._received: list[tuple[object, object]] = []

    def __enter__(self) -> None:
        try:
            for number in _RAISING:
                handler = signal.getsignal(number)
                if callable(handler):
                    self._handlers[number] = handler
                    signal.signal(number, self._receive)
        except ValueError:  # only the main thread may set handlers, and only there do they run
            self._handlers.clear()
        except BaseException:
            self._restore()
            raise

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._restore()
        for number, frame in self._received:
            self._handlers[number](number, frame)

    def _receive(self, number: object, frame: object) -> None:
        self._received.append((number, frame))

    def _restore(self) -> None:
        for number, handler in self._handlers.items():
            try:
                signal.signal(number, handler)
            except BaseException:  # from a handler that is back in place already; the others must follow it
                self._restore()
                raise
