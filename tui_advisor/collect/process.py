"""Runs the program once with an agent preloaded, passes signals on, and leaves nothing running if it is stopped."""

import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from resource import struct_rusage

from tui_advisor.collect import agent_sources
from tui_advisor.collect.images import read_images
from tui_advisor.collect.launchers import RANK_VARIABLES, inside_launcher
from tui_advisor.collect.options import Options
from tui_advisor.collect.program import cannot_start
from tui_advisor.collect.streams import in_foreground
from tui_advisor.errors import AdvisorError

STOPPING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_WARNING_SIGNALS = (signal.SIGUSR1, signal.SIGUSR2)  # with which batch systems ask for a checkpoint
_GRACE_S = 3.0
_TICK_S = 0.2


@dataclass(frozen=True)
class Ending:
    status: int  # as a shell gives it: 128 + N for signal N
    signalled: bool
    interrupted: bool  # from outside, so that running it again would get further
    pid: int
    started: float  # Unix time
    ended: float
    cpu_s: float  # with that of the children it waited for
    input_signature: str | None = None


def users_environment() -> dict[str, str]:
    environment = dict(os.environ)
    # Python leaves this behind when it starts in the C locale, and it changes what some programs print.
    if environment.get("LC_CTYPE") == "C.UTF-8":
        with suppress(OSError):
            if b"\0LC_CTYPE=" not in b"\0" + Path("/proc/self/environ").read_bytes():
                del environment["LC_CTYPE"]
    return environment


def agent_variables(library: str, folder: Path, options: Options, environment: Mapping[str, str]) -> dict[str, str]:
    """What makes a program load that agent and record into `folder`."""
    agent = Path(__file__).with_name("agent") / f"lib{library}.so"
    if not agent.exists():
        raise AdvisorError(f"The agent {agent} was not built.", "Install tui-advisor again, with gcc on the PATH.")
    if agent_sources.digest().encode() not in agent.read_bytes():  # it would misread its plans, and crash the program
        raise AdvisorError(f"The agent {agent} was built from other sources.", "Install tui-advisor again.")

    def prefixed(name: str, value: object) -> dict[str, str]:
        return {name: f"{value}:{environment[name]}" if environment.get(name) else str(value)}

    # Variables that we inherit from an interactive srun would make every process a rank.
    pairs = [pair for pair in RANK_VARIABLES if inside_launcher() or pair[1] not in environment]
    preloaded = [agent, agent.with_name("libstand_in.so")] if options.force_cpu else [agent]
    plain_path = " " not in str(agent)  # LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not
    return {
        **prefixed("LD_PRELOAD", ":".join(str(each) if plain_path else each.name for each in preloaded)),
        **({} if plain_path else prefixed("LD_LIBRARY_PATH", agent.parent)),
        **prefixed("ASAN_OPTIONS", "verify_asan_link_order=0"),
        **({"TUI_ADVISOR_PAUSED": "1"} if options.start_paused or options.steps else {}),
        "INTEL_LIBITTNOTIFY64": environment.get("INTEL_LIBITTNOTIFY64", str(agent)),
        "TUI_ADVISOR_FOLDER": str(folder),
        "TUI_ADVISOR_RANKS": options.ranks,
        "TUI_ADVISOR_RANK_VARIABLES": " ".join(name for pair in pairs for name in pair),
    }


class Supervisor:
    """Runs one command at a time, and knows whether the user has asked to stop."""

    def __init__(self) -> None:
        self.stopped_by: int | None = None  # a signal
        self._pid: int | None = None
        self._kill_at = float("inf")

    def cancel(self) -> None:
        """Safe from any thread."""
        self.stopped_by = signal.SIGTERM
        self._kill_at = min(self._kill_at, time.monotonic() + _GRACE_S)
        self._send(signal.SIGTERM)

    @contextmanager
    def handling_signals(self) -> Iterator[None]:
        on_main = threading.current_thread() is threading.main_thread()
        numbers = [n for n in STOPPING_SIGNALS + _WARNING_SIGNALS if on_main and signal.getsignal(n) != signal.SIG_IGN]
        before = {number: signal.signal(number, self._on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _on_signal(self, number: int, _frame: object) -> None:
        if number == self.stopped_by == signal.SIGINT:
            if self._pid is None:
                raise KeyboardInterrupt
            self._kill_at = time.monotonic()
        if number in STOPPING_SIGNALS:
            self.stopped_by = number
        # The terminal has sent the keyboard's signals to the program too.
        if number not in (signal.SIGINT, signal.SIGQUIT) or not any(map(in_foreground, range(3))):
            self._send(number)

    def _send(self, number: int) -> None:
        if pid := self._pid:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def run(
        self,
        command: Sequence[str],
        cwd: str,
        environment: Mapping[str, str],
        stdin: int | None,
        output: int | None,
        on_tick: Callable[[float], None],
    ) -> Ending:
        """`on_tick` is given the seconds so far. The program inherits our descriptors, as MPI needs."""
        environment = {**environment, "TUI_ADVISOR_COLLECTOR": str(os.getpid())}
        started = time.time()
        try:
            process = subprocess.Popen(
                command, cwd=cwd, env=environment, stdin=stdin, stdout=output, stderr=output, close_fds=False
            )
        except OSError as error:
            raise cannot_start(command[0], error) from None
        self._pid = process.pid
        if self.stopped_by:
            self._send(self.stopped_by)
        ends: list[tuple[int, struct_rusage, float]] = []

        def wait() -> None:
            ends.append((*os.wait4(process.pid, 0)[1:], time.time()))
            self._pid = None

        waiter = threading.Thread(target=wait, daemon=True)
        waiter.start()
        try:
            while waiter.is_alive():
                on_tick(time.time() - started)
                if time.monotonic() >= self._kill_at:
                    self._send(signal.SIGKILL)
                waiter.join(_TICK_S)
        finally:
            self._send(signal.SIGKILL)
            waiter.join()
        status, usage, ended = ends[0]
        code = process.returncode = os.waitstatus_to_exitcode(status)
        interrupted = bool(self.stopped_by) or -code in (*STOPPING_SIGNALS, signal.SIGKILL)
        cpu_s = usage.ru_utime + usage.ru_stime
        return Ending(code if code >= 0 else 128 - code, code < 0, interrupted, process.pid, started, ended, cpu_s)


def stop_remaining(folder: Path) -> None:
    """Ends the processes on this host that still record into `folder`, as those under a killed wrapper script do."""

    def records(pid: int) -> bool:
        try:
            return os.fsencode(folder.resolve()) in Path(f"/proc/{pid}/maps").read_bytes()
        except OSError:
            return False

    pids = {image.pid for image in read_images(folder) if image.host == socket.gethostname()}
    for number in (signal.SIGTERM, signal.SIGKILL):
        for pid in filter(records, pids):
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        deadline = time.monotonic() + _GRACE_S
        while (pids := set(filter(records, pids))) and time.monotonic() < deadline:
            time.sleep(0.02)
