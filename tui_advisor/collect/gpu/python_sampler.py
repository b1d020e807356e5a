"""Runs inside a traced Python program (see agent/gpu/python.c), and samples its threads' stacks by wall clock.

It must work on any Python from 3.8, with the standard library alone.
"""

from __future__ import annotations

import _thread
import os
import sys
import threading
import time
from types import FrameType

PERIOD_S = 0.004
DEEPEST = 64


def describe(frame: FrameType | None) -> bytes:
    """A line of file, line number and function for each frame, innermost first."""
    lines: list[str] = []
    while frame and len(lines) < DEEPEST:
        code = frame.f_code
        lines.append(f"{code.co_filename}\t{frame.f_lineno or 0}\t{getattr(code, 'co_qualname', code.co_name)}")
        frame = frame.f_back
    return "\n".join(lines).encode(errors="replace")


def sample() -> None:
    try:
        import ctypes
    except ImportError:
        return
    agent = ctypes.PyDLL(None)  # whose calls keep the interpreter's lock, so that no thread moves meanwhile
    agent.tui_advisor_now.restype = ctypes.c_int64
    agent.tui_advisor_python_sample.argtypes = [ctypes.c_int, ctypes.c_int64, ctypes.c_char_p]
    # Or else we would get the lock only where the program gives it up, and blame those lines for the code before them.
    sys.setswitchinterval(min(sys.getswitchinterval(), PERIOD_S / 10))
    while True:
        time.sleep(PERIOD_S)
        threads = threading.enumerate()
        since, frames = agent.tui_advisor_now(), sys._current_frames()
        for thread in threads:
            # After a fork, the main thread's native_id may still be the parent's.
            native = os.getpid() if thread is threading.main_thread() else thread.native_id
            if native and thread.ident in frames:
                agent.tui_advisor_python_sample(native, since, describe(frames[thread.ident]))
        del frames, threads  # or the frames' tensors would outlive their functions


if __name__ == "tui_advisor_sampler":
    _thread.start_new_thread(sample, ())
