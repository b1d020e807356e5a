"""The command line. Each command is a module with `add_arguments(parser)`, `run(args) -> int` and `EXAMPLES`.

Only the chosen command's module is imported, and it leaves numpy, Textual and pandas until `run`.
"""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from tui_advisor.cli.advisor import translate
from tui_advisor.cli.parser import parse
from tui_advisor.cli.streams import tell
from tui_advisor.errors import AdvisorError


def _load_numpy() -> None:
    """Without the BLAS thread for each core that it would start, in every rank. The program must not inherit that."""
    name = "OPENBLAS_NUM_THREADS"
    own = {name: os.environ[name]} if name in os.environ else {}
    os.environ[name] = "1"
    import_module("numpy")
    del os.environ[name]
    os.environ.update(own)


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(50_000)  # decoded code and analyses are millions of objects that stay alive
    atexit.register(gc.freeze)  # and need not be searched for garbage on the way out
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot spell must not end a report
    try:
        words, notes = translate(sys.argv[1:] if argv is None else argv)
        for note in notes:
            tell(note)
        args = parse(words)
        if "project_dir" in args:
            _load_numpy()
        status: int = args.run(args)
        sys.stdout.flush()
        return status
    except AdvisorError as error:
        tell(error.cause)
        if error.cure:
            tell(error.cure, prefix="")
        return error.status
    except KeyboardInterrupt:
        tell("Interrupted. What had finished is kept.")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader, such as head, has had enough. Python would complain when it flushed stdout at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        tell(f"{error.filename or 'Input or output'}: {error.strerror or error}.")
        return AdvisorError.status
