"""A launch in progress: a hidden folder in the project, which says all that is needed to store its pass.

So any process can store it: the last rank to end, or a later command if the collectors were killed. They agree through
mkdir and rename alone, which are atomic on shared file systems, where locks often are not.
"""

import os
import shutil
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tui_advisor.collect.options import Options
from tui_advisor.collect.process import Ending
from tui_advisor.errors import AdvisorError
from tui_advisor.project.files import replace_file, unique_name, writing
from tui_advisor.project.manifest import Program, encode, read_document

PREFIX = ".launch-"
_DYING = 0x404  # PF_SIGNALED and PF_EXITING
_HEARTBEAT_S = 10.0
_SILENCE_S = 60.0  # after which a collector on another host is taken for dead


@dataclass(frozen=True)
class Plan:
    analysis: str
    program: Program
    options: Options
    result: str | None  # the name of the one that the pass joins
    threading: dict[str, str]  # the variables that say how many threads the program uses
    ranks: int | None = None  # if each has a collector of its own
    variables: dict[str, str] = field(default_factory=dict)  # from the pass's `prepare`
    started: float = field(default_factory=time.time)
    host: str = field(default_factory=socket.gethostname)


class Launch:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._own = f"collector {socket.gethostname()} {os.getpid()}"

    @property
    def scratch(self) -> Path:
        """The folder that the agents write to."""
        return (self.folder / "scratch").resolve()

    @property
    def output_path(self) -> Path:
        return self.folder / "output.txt"

    def create(self) -> bool:
        """False if another rank was first."""
        with writing(self.folder.parent):
            try:
                self.folder.mkdir()
            except FileExistsError:
                return False
        return True

    def make_scratch(self, *, shared: bool) -> None:
        with writing(self.folder.parent):
            if shared or os.statvfs(tempfile.gettempdir()).f_flag & os.ST_NOEXEC:
                (self.folder / "scratch").mkdir()
            else:
                (self.folder / "scratch").symlink_to(tempfile.mkdtemp(prefix="tui-advisor-"))
            (self.scratch / "images").mkdir()

    @contextmanager
    def attended(self) -> Iterator[None]:
        """Shows others that a live process is seeing to this launch."""
        left = threading.Event()

        def beat() -> None:
            while not left.wait(_HEARTBEAT_S):
                with suppress(OSError):
                    os.utime(self.folder / self._own)

        with writing(self.folder.parent):
            (self.folder / self._own).touch()
        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            left.set()
            with suppress(OSError):
                (self.folder / self._own).unlink()

    def is_attended(self) -> bool:
        """By another process, or by this one."""
        with suppress(FileNotFoundError):
            names = os.listdir(self.folder)
            if not names:  # only just made
                return time.time() - self.folder.stat().st_mtime < _SILENCE_S
            return any(self._is_alive(name) for name in names if name.startswith("collector "))
        return False

    def is_out_of_reach(self) -> bool:
        """Whether its data is on another host's local disk."""
        plan = self.plan()
        return bool(plan and plan.host != socket.gethostname() and (self.folder / "scratch").is_symlink())

    def _is_alive(self, collector: str) -> bool:
        _, host, pid = collector.split(" ")
        with suppress(OSError):
            if host == socket.gethostname():
                # mpirun may return while the collectors that it killed are still on their way out.
                fields = Path(f"/proc/{int(pid)}/stat").read_bytes().rpartition(b")")[2].split()
                flags, pending = int(fields[6]), int(fields[28])
                return not (flags & _DYING or pending >> (signal.SIGKILL - 1) & 1)
            return time.time() - (self.folder / collector).stat().st_mtime < _SILENCE_S
        return False

    def publish(self, plan: Plan) -> None:
        self._write("plan.json", plan)

    def plan(self) -> Plan | None:
        return read_document(self.folder / "plan.json", Plan) if self._names("plan.json") else None

    def refuse(self, error: AdvisorError) -> None:
        """Tells the ranks that wait for the plan why there will be none."""
        self._write("refusal.json", (error.cause, error.cure))

    def refusal(self) -> AdvisorError | None:
        file = self.folder / "refusal.json"
        return AdvisorError(*read_document(file, tuple[str, str])) if self._names(file.name) else None

    def note_start(self, rank: int) -> None:
        self._write(f"started-{rank}", None)

    def note_ending(self, rank: int, ending: Ending) -> None:
        self._write(f"ended-{rank}", ending)

    def started_and_ended(self) -> tuple[int, int]:
        """How many collectors have."""
        names = self._names(("started-", "ended-"))
        started = sum(name.startswith("started-") for name in names)
        return started, len(names) - started

    def endings(self) -> dict[int, Ending]:
        names = self._names("ended-")
        return {int(name.removeprefix("ended-")): read_document(self.folder / name, Ending) for name in names}

    def claim(self) -> bool:
        """Whether this process is the one to store the pass."""
        try:
            self.folder = self.folder.rename(self.folder.with_name(PREFIX + unique_name()))
        except OSError:
            return False
        return True

    @contextmanager
    def discarded_once_stored(self) -> Iterator[None]:
        """A pass that ran, but met a full disk or a signal on its way into the project, is left to `recover`."""
        keep = False
        try:
            yield
        except (KeyboardInterrupt, BrokenExecutor, AdvisorError) as error:
            passing = not isinstance(error, AdvisorError) or isinstance(error.__context__, OSError)
            keep = passing and any(self.scratch.glob("images/*"))
            raise
        finally:
            if not keep:
                self._discard()

    def _discard(self) -> None:
        # The link may have come with a project from elsewhere, so only what looks like our own folder is removed.
        if self.scratch.name.startswith("tui-advisor-") and (self.scratch / "images").is_dir():
            shutil.rmtree(self.scratch, ignore_errors=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _names(self, prefix: str | tuple[str, ...]) -> list[str]:
        """By listing, since NFS remembers for a while that a name was missing."""
        with suppress(FileNotFoundError):
            return [name for name in os.listdir(self.folder) if name.startswith(prefix)]
        return []

    def _write(self, name: str, value: object) -> None:
        with writing(self.folder.parent):
            replace_file(self.folder / name, encode(value))
