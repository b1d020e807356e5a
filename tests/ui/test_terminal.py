"""The real command in a pseudo-terminal."""

import os
import pty
import re
import select
import signal
import subprocess

import pytest


@pytest.fixture
def terminal(advisor_command, project):
    started = []

    def terminal(process_group=None, **environment):
        master, slave = pty.openpty()
        environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"} | environment
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
        started.append(
            subprocess.Popen([*advisor_command, project], env=environment, process_group=process_group, **streams)
        )
        os.close(slave)
        return started[-1], master

    yield terminal
    for process in started:
        process.kill()
        process.wait()


def read_until(master, *texts):
    seen = b""
    while not all(text in seen for text in texts):
        assert select.select([master], [], [], 60)[0], seen
        seen += os.read(master, 1 << 16)
    return seen


def test_no_colour_and_an_ascii_locale(terminal):
    process, master = terminal(NO_COLOR="1", LC_ALL="C")
    seen = read_until(master, b"offloaded")
    os.write(master, b"\xff\xc35")  # invalid UTF-8, as from a reattached terminal's mouse
    seen += read_until(master, b"FLOP/byte")
    os.write(master, b"q")
    seen += read_until(master, b"\x1b[?1049l")
    assert process.wait(60) == 0
    os.close(master)
    codes = {int(code) for run in re.findall(rb"\x1b\[([\d;]+)m", seen) for code in run.split(b";")}
    assert seen.isascii() and codes <= {*range(30), 39, 49}


def test_a_terminal_of_16_colours_gets_no_others(terminal):
    _, master = terminal(TERM="xterm", COLORTERM="")
    seen = read_until(master, b"offloaded")
    codes = {int(code) for run in re.findall(rb"\x1b\[([\d;]+)m", seen) for code in run.split(b";")}
    assert codes & {*range(31, 37)} and not codes & {38, 48}


def test_the_editor_gets_the_terminal_and_gives_it_back(terminal, collected):
    process, master = terminal(VISUAL="echo editing")
    read_until(master, b"offloaded")
    os.write(master, b"e")
    read_until(master, f"editing +13 {collected}/mixed.c".encode(), b"offloaded")
    os.write(master, b"q")
    read_until(master, b"\x1b[?1049l")
    assert process.wait(60) == 0
    os.close(master)


def test_keys_that_arrive_together_reach_the_panes_they_open(terminal):
    _, master = terminal()
    read_until(master, b"offloaded")
    os.write(master, b"7ji")
    read_until(master, b"Page-locked")


def test_a_dropped_connection_ends_the_app(terminal):
    process, master = terminal()
    read_until(master, b"offloaded")
    os.close(master)
    assert process.wait(60) == 0


def test_redraw_sends_the_screen_again_and_an_idle_search_nothing(terminal):
    _, master = terminal()
    read_until(master, b"offloaded")
    os.write(master, b"\x0c")
    read_until(master, b"tui-advisor", b"offloaded", b"Quit")
    os.write(master, b"/orbit")
    read_until(master, b"found")
    for _ in range(10):  # a blinking cursor would never leave it quiet for this long
        if not select.select([master], [], [], 0.7)[0]:
            return
        while select.select([master], [], [], 0.1)[0]:
            os.read(master, 1 << 16)
    pytest.fail("it never fell quiet")


def test_suspending_gives_the_terminal_to_the_shell_and_takes_it_back(terminal):
    process, master = terminal(process_group=0)
    read_until(master, b"offloaded")
    os.write(master, b"\x1a")
    read_until(master, b"\x1b[?1049l")
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    process.send_signal(signal.SIGCONT)
    read_until(master, b"\x1b[?1049h", b"offloaded")
