"""Textual's terminal driver, mended for SSH: as it comes it spins at end of file and panics on invalid UTF-8."""

import codecs
import io
import os
import select
from contextlib import suppress
from typing import Any

from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from tui_advisor.ui.frames import Frames


class _Output(io.TextIOWrapper):
    """Drops what a lost terminal cannot take. An error would end Textual's writer thread and block the app."""

    def write(self, text: str) -> int:
        with suppress(OSError):
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            super().flush()


class RemoteDriver(LinuxDriver):
    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self._file = _Output(io.BufferedWriter(io.FileIO(1, "w", closefd=False)), "utf-8", "replace")
        self.frames = Frames()

    def start_application_mode(self) -> None:
        self.frames.forget()
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def write(self, data: str) -> None:
        super().write(self.frames.shrink(data))

    def run_input_thread(self) -> None:
        parser = XTermParser(self._debug)
        decode = codecs.getincrementaldecoder("utf-8")("ignore").decode
        while not self.exit_event.is_set():
            if select.select([self.fileno], [], [], 0.05)[0]:
                try:
                    data = os.read(self.fileno, 4096)
                except OSError:
                    data = b""
                if not data:
                    self._app.call_later(self._app.exit)
                    return
                # The parser takes an empty string for the end of its input.
                for event in parser.feed(text) if (text := decode(data)) else ():
                    self.process_message(event)
            for event in parser.tick():
                self.process_message(event)
