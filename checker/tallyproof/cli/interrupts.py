"""Ctrl-C, SIGTERM and SIGHUP end the program quietly with one exit code, whenever they come."""

import _thread
import os
import signal
import sys

INTERRUPTED = 130


class Interrupts:
    """At first a signal ends the process at once: there is nothing to clean up, and a module that
    is half imported may turn an exception into any other. Once `unwinding` is set, it raises
    `KeyboardInterrupt`, so that children end and scratch files go."""

    unwinding = False
    seen = False

    def __enter__(self) -> "Interrupts":
        heeded = (signal.SIGINT, signal.SIGHUP)  # unless a background job or `nohup` ignores them
        numbers = [signal.SIGTERM, *(it for it in heeded if signal.getsignal(it) != signal.SIG_IGN)]
        self._handlers = {number: signal.signal(number, self._on_signal) for number in numbers}
        self._hook, sys.unraisablehook = sys.unraisablehook, self._on_unraisable
        return self

    def __exit__(self, *_: object) -> None:
        sys.unraisablehook = self._hook
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self.seen:
            sys.exit(INTERRUPTED)

    def _on_signal(self, *_: object) -> None:
        if not self.unwinding:
            os._exit(INTERRUPTED)
        self.seen = True
        raise KeyboardInterrupt

    def _on_unraisable(self, lost: "sys.UnraisableHookArgs") -> None:
        """Python drops what a finaliser or a callback from C raises, so interrupt it again."""
        if lost.exc_type is KeyboardInterrupt:
            _thread.start_new_thread(_thread.interrupt_main, (signal.SIGTERM,))
        else:
            self._hook(lost)
