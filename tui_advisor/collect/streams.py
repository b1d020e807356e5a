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

KEPT_BYTES = 2 << 20  # of the output's start, and as many of its end
_CHUNK = 1 << 16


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
        self.signature: str | None = None  # of what the last pass read, if that is known
        self._kept = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._ended = False
        try:
            self._status = None if detached else os.fstat(0)
        except OSError:
            self._status = None
        self._is_file = bool(self._status and stat.S_ISREG(self._status.st_mode))
        self._start = os.lseek(0, 0, os.SEEK_CUR) if self._is_file else 0
        is_device = bool(self._status and stat.S_ISCHR(self._status.st_mode))
        self._inherited = self._is_file or (is_device and (once or not os.isatty(0)))

    def close(self) -> None:
        self._kept.close()

    @contextmanager
    def opened(self) -> Iterator[int | None]:
        """What to give the program as its stdin."""
        self.signature = None
        if not self._status:
            yield subprocess.DEVNULL
        elif self._inherited:
            if self._is_file:
                os.lseek(0, self._start, os.SEEK_SET)
            yield None
            if self._is_file:
                self.signature = _digest(0, self._start, os.lseek(0, 0, os.SEEK_CUR))
        else:
            reader, writer = os.pipe()
            self._sent = 0
            with open(reader, "rb") as pipe:
                with _pumping(lambda stop: self._feed(writer, stop)):
                    yield reader
                unread = int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)
                self.signature = _digest(self._kept.fileno(), 0, self._sent - unread)

    def _feed(self, writer: int, stop: int) -> None:
        os.set_blocking(writer, False)
        with open(writer, "wb"), suppress(OSError):
            while (data := os.pread(self._kept.fileno(), _CHUNK, self._sent)) or not self._ended:
                # Reading the terminal from the background would stop us, and the program with us.
                readable = [0] if not data and (in_foreground(0) or not os.isatty(0)) else []
                ready, room, _ = select.select([stop, *readable], [writer] if data else [], [], 0.5)
                if stop in ready:
                    return
                if room:
                    self._sent += os.write(writer, data)
                elif ready:
                    self._ended = not self._kept.write(os.read(0, _CHUNK))


def _digest(file: int, start: int, end: int) -> str | None:
    """Of the first bytes read: how many more a buffered reader takes depends on when they arrive."""
    data = os.pread(file, min(end - start, 4096), start) if end > start else b""
    return hashlib.sha256(data).hexdigest()[:8] if data else None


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
