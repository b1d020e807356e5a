"""The program's standard streams: the same input for every pass, and a log of bounded size."""

import fcntl
import hashlib
import os
import select
import stat
import subprocess
import sys
import tempfile
import termios
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tui_advisor.errors import AdvisorError

KEPT_BYTES = 2 << 20  # of the output's start, and as many of its end
_CHUNK = 1 << 16
_SIGNED_BYTES = 16 << 20


@contextmanager
def _pumping(pump: Callable[[int], None]) -> Iterator[None]:
    """Runs `pump` on a thread. Its argument is a descriptor that becomes readable when the block ends."""
    stop, stopper = os.pipe()
    thread = threading.Thread(target=pump, args=(stop,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        os.write(stopper, b"!")
        thread.join()
        os.close(stop)
        os.close(stopper)


def in_foreground(terminal: int) -> bool:
    try:
        return os.tcgetpgrp(terminal) == os.getpgrp()
    except OSError:
        return False


class Input:
    """Our stdin. A file is rewound for each pass; what a pipe or a terminal gives is kept and played again."""

    def __init__(self, *, detached: bool, once: bool) -> None:
        self.signature: str | None = None  # of what the first pass read, if anything
        self._kept = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._room = _SIGNED_BYTES if once else sys.maxsize
        self._received = self._sent = 0
        self._ended = False
        self._mode = 0
        with suppress(OSError):
            self._mode = 0 if detached else os.fstat(0).st_mode
        self._start = os.lseek(0, 0, os.SEEK_CUR) if stat.S_ISREG(self._mode) else 0
        self._is_passed_on = stat.S_ISCHR(self._mode) and (once or not os.isatty(0))

    def close(self) -> None:
        self._kept.close()

    @contextmanager
    def opened(self) -> Iterator[int | None]:
        """What to give the program as its stdin."""
        if not self._mode or self._is_passed_on:
            yield None if self._mode else subprocess.DEVNULL
        elif stat.S_ISREG(self._mode):
            os.lseek(0, self._start, os.SEEK_SET)
            yield None
            position = os.lseek(0, 0, os.SEEK_CUR)
            self._sign(0, position - self._start, position >= os.fstat(0).st_size)
        else:
            if self._kept.tell() < self._received:
                raise AdvisorError(
                    f"There was no room in {tempfile.gettempdir()} to keep stdin for another pass.",
                    "Give it as a file, with < FILE, and add --resume.",
                )
            reader, writer = os.pipe()
            with open(reader, "rb") as pipe:
                with _pumping(lambda stop: self._feed(writer, stop)):
                    yield reader
                taken = self._sent - int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)
            self._sign(self._kept.fileno(), taken, self._ended and taken == self._received)

    def _feed(self, writer: int, stop: int) -> None:
        os.set_blocking(writer, False)
        self._sent, data = 0, b""
        with open(writer, "wb"), suppress(OSError):
            while (data := data or os.pread(self._kept.fileno(), _CHUNK, self._sent)) or not self._ended:
                # Reading the terminal from the background would stop us, and the program with us.
                readable = [0] if not data and (in_foreground(0) or not os.isatty(0)) else []
                ready, room, _ = select.select([stop, *readable], [writer] if data else [], [], 0.5)
                if stop in ready:
                    return
                if room:
                    self._sent += (written := os.write(writer, data))
                    data = data[written:]
                elif ready:
                    data = self._receive()

    def _receive(self) -> bytes:
        data = os.read(0, _CHUNK)
        if self._kept.tell() == self._received < self._room:
            with suppress(OSError):  # this pass still gets all of it
                self._kept.write(data)
        self._received += len(data)
        self._ended = not data
        return data

    def _sign(self, file: int, taken: int, is_all: bool) -> None:
        """How much a buffered reader takes of more than it needs depends on timing, so then only the start counts."""
        if taken > 0 and not self.signature:
            with suppress(OSError):
                data = os.pread(file, min(taken, _SIGNED_BYTES if is_all else 4096), self._start)
                self.signature = hashlib.sha256(data).hexdigest()[:4]  # too short to give away a password


@contextmanager
def logged_output(path: Path) -> Iterator[int]:
    """A descriptor for the program's stdout and stderr. Their start and their end are kept in `path`."""
    reader, writer = os.pipe()
    try:
        with _pumping(lambda stop: _keep_ends(reader, stop, path)):
            yield writer
    finally:
        os.close(reader)
        os.close(writer)


def _chunks(reader: int, stop: int) -> Iterator[bytes]:
    """A process that the program left running may write for ever, so `stop` is followed by one last read."""
    while True:
        ready = select.select([reader, stop], [], [])[0]
        if reader in ready:
            yield os.read(reader, 16 * _CHUNK)
        if stop in ready:
            return


def _keep_ends(reader: int, stop: int, path: Path) -> None:
    def append(data: bytes) -> None:
        with suppress(OSError), path.open("ab") as log:  # a full disk must not block the program
            log.write(data)

    total, tail = 0, bytearray()
    for chunk in _chunks(reader, stop):
        room = max(KEPT_BYTES - total, 0)
        if room:
            append(chunk[:room])
        total += len(chunk)
        tail += chunk[room:]
        del tail[:-KEPT_BYTES]
    left_out = total - KEPT_BYTES - len(tail)
    append((f"\n[{left_out:,} bytes left out]\n".encode() if left_out > 0 else b"") + tail)
