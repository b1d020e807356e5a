"""The explorer's speed on a result with 50,000 regions and source files of 20,000 lines.

    python benchmarks/explorer.py [FOLDER]

The program is generated, compiled, surveyed and counted once, which takes minutes; FOLDER keeps it for the next run.
The app runs in a 120x35 true-colour pseudo-terminal. Times are its CPU time, from a key to its answer, and
until it falls quiet: the other panes follow the selection a moment after the one that has the focus.
"""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from tui_advisor.analysis.profile import Profile
from tui_advisor.collect.options import Request
from tui_advisor.collect.session import Session
from tui_advisor.project.store import Project

FILES, FUNCTIONS = 3, 3340  # in each file; a function and its four loops are five regions on six lines
ARRAYS = "double a[1800][1800], b[1800][1800];"  # large enough for every function to be sampled
FUNCTION = """__attribute__((noinline)) static void step_{file}_{index}(void) {{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i][j] = 0.5 * b[i][j] + {index};
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) b[i][j] = 0.25 * a[i][j];
}}
"""
HOT_LOOP = """    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < {steps}; k++) a[i][j] = 0.5 * a[i][j] * a[i][j] + 0.25;
"""  # a few of these get estimates, and make the run long enough for every function to be decoded
BYTECODE = tempfile.TemporaryDirectory()
EMPTY_APP = """
from textual.app import App
from textual.widgets import Footer, Static, TabbedContent, TabPane

class Empty(App):
    def compose(self):
        with TabbedContent():
            for title in "Summary Regions Source Top-Down Roofline Plan What-If Log".split():
                with TabPane(title):
                    yield Static()
        yield Footer()

Empty().run()
"""


def collect(folder: Path) -> Path:
    project = folder / "advisor-project"
    if not (project / "r001").exists():
        for file in range(FILES):
            steps = "".join(FUNCTION.format(file=file, index=index) for index in range(FUNCTIONS))
            calls = " ".join(f"step_{file}_{index}();" for index in range(FUNCTIONS))
            text = f"extern int n; extern {ARRAYS}\n{steps}void part_{file}(void) {{ {calls} }}\n"
            (folder / f"part_{file}.c").write_text(text)
        parts = " ".join(f"void part_{file}(void); part_{file}();" for file in range(FILES))
        hot = "".join(HOT_LOOP.format(steps=steps) for steps in range(200, 700, 100))
        main = f"int main(void) {{\n{parts}\n{hot}}}\n"
        (folder / "main.c").write_text(f"int n = 1800; {ARRAYS}\n{main}")
        subprocess.run("gcc -O1 -g -o wide *.c", shell=True, cwd=folder, check=True)
        created = Project.create(project)
        created.settings.accuracy = "low"  # verdicts from counts alone
        created.save_settings()
        Session(created, Request(["./wide"], ("roofline",), cwd=str(folder))).run()
    return project


class Terminal:
    def __init__(self, *arguments: str) -> None:
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 35, 120, 0, 0))
        self.settings = tempfile.TemporaryDirectory()
        environment = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "XDG_CONFIG_HOME": self.settings.name}
        environment |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": BYTECODE.name}  # as after an install
        self.process = subprocess.Popen(
            [sys.executable, *arguments], stdin=slave, stdout=slave, stderr=slave, env=os.environ | environment
        )
        os.close(slave)

    def cpu_ms(self) -> float:
        return time.clock_gettime((~self.process.pid << 3) | 2) * 1000  # what clock_getcpuclockid would give

    def read(self, wait_s: float) -> bytes:
        return os.read(self.master, 1 << 16) if select.select([self.master], [], [], wait_s)[0] else b""

    def until(self, text: bytes) -> float:
        seen = b""
        while text not in seen:
            seen += self.read(1)
        return self.cpu_ms()

    def press(self, key: str) -> tuple[float, float, int]:
        """CPU milliseconds until the first answer and until all is quiet, and the bytes sent."""
        start, answered, sent = self.cpu_ms(), None, 0
        os.write(self.master, key.encode())
        while True:
            before, data = self.cpu_ms(), self.read(0.5)
            answered = answered or (self.cpu_ms() if data else None)
            sent += len(data)
            if not data and self.cpu_ms() - before < 2:
                return (answered or before) - start, before - start, sent

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.master)


def first_frame(*arguments: str) -> float:
    times = []
    for _ in range(5):
        terminal = Terminal(*arguments)
        times.append(terminal.until(b"Roofline"))
        terminal.close()
    return min(times)


def report(terminal: Terminal, label: str, keys: str, before: str = "") -> None:
    for key in before:
        terminal.press(key)
    first, whole, sent = zip(*map(terminal.press, keys), strict=True)
    median = statistics.median
    times = f"{median(first):9.1f} {median(whole):9.1f} {max(whole):9.1f}"
    print(f"{label:38} {times} {median(sent) / 1e3:6.1f} {terminal.peak_mb():8.0f}", flush=True)


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp())
    folder.mkdir(exist_ok=True)
    project = collect(folder)
    print(f"{len(Profile(Project.open(project).result()).regions):,} regions")
    explorer = ("-m", "tui_advisor", str(project))
    terminal = Terminal(*explorer)  # to fill the bytecode cache
    terminal.until(b"r001")
    for key in "234578":
        terminal.press(key)
    terminal.close()
    ours, empty = first_frame(*explorer), first_frame("-c", EMPTY_APP)
    print(f"First frame {ours:.0f} ms; an empty Textual app with the same tabs {empty:.0f} ms: {ours / empty:.2f}x")
    terminal = Terminal(*explorer)
    shown, prepared = terminal.until(b"r001"), terminal.press("")[1]
    print(f"Summary shown after {shown:.0f} ms; other views prepared in {prepared:.0f} ms more")
    print(f"{'Medians, in ms':38} {'answer':>9} {'quiet':>9} {'slowest':>9} {'kB':>6} {'peak MB':>8}")
    report(terminal, "First visit to a tab", "23458")
    report(terminal, "Tab switch", "12345" * 2)
    report(terminal, "Regions: move, other panes following", "jjjjkkkk", before="2g")
    report(terminal, "Regions: move, table alone", "jjjjkkkk", before="z")
    report(terminal, "Regions: sort", "ssss>>>", before="gjl")
    report(terminal, "Regions: filter", "fff")
    report(terminal, "Regions: search, each letter", "step_1", before="/")
    report(terminal, "Source: move", "jjjjkkkk", before="\r3")
    report(terminal, "Source: to the end and back", "GgGg")
    report(terminal, "Top-Down: move", "jjjjkkkk", before="4g")
    report(terminal, "Porting Plan: work it out", "6")
    report(terminal, "What-If: change a bandwidth", "llhh", before="7jjjj")
    start, sent = terminal.cpu_ms(), len(terminal.read(3))
    print(f"Idle for 3 s: {sent} bytes, {terminal.cpu_ms() - start:.0f} ms. Peak memory {terminal.peak_mb():.0f} MB")
    terminal.close()


if __name__ == "__main__":
    main()
