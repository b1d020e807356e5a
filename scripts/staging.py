"""For recording results that go into the repository. A result names its files, the agent among them, so it is made by
a copy of the package in a neutral place."""

import io
import shutil
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import tui_advisor

STAGE = Path("/tmp/tui-advisor-demos")
PACKAGE = Path(tui_advisor.__file__).parent


@contextmanager
def staged():
    STAGE.mkdir()
    try:
        shutil.copytree(PACKAGE, STAGE / PACKAGE.name)
        yield
    finally:
        shutil.rmtree(STAGE)


def advisor(*words, launcher=()):
    command = [*launcher, sys.executable, "-m", "tui_advisor", *words]
    subprocess.run(command, cwd=STAGE, stdin=subprocess.DEVNULL, check=True)


def _contents(data):
    if not data.startswith(b"PK"):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return b"\n".join(_contents(archive.read(name)) for name in archive.namelist())


def publish(file, destination):
    """Copies it, unless it names a folder of the recorder's own."""
    held = _contents(Path(file).read_bytes())
    for private in (PACKAGE.parent, Path.home(), sys.prefix):
        if private != "/usr" and f"{private}/".encode() in held:
            sys.exit(f"{file} mentions {private}")
    Path(destination).write_bytes(Path(file).read_bytes())
