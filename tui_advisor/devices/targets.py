"""The GPUs that can be modelled: one TOML file each, built in or the user's own."""

import json
import math
import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from tui_advisor.errors import AdvisorError, suggestion

DEFAULT_TARGET = "h100-sxm"
BUILT_IN = Path(__file__).with_name("cards")


def _key(help: str, default: Any = MISSING, *, least: float = 1e-3, most: float = 1e7) -> Any:
    return field(default=default, metadata={"help": help, "least": least, "most": most})


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    """A key's unit is in its name. What a data sheet does not give defaults to what was measured on an H100."""

    name: str
    title: str = _key("The card's full name", "")
    source: str = _key("Where the figures come from", "")
    basis: str = _key('"validated" against real ports, "calibrated" on the card, or "data sheet"', "data sheet")
    aliases: tuple[str, ...] = _key("Other names for --target, and the names that the driver reports", ())

    compute_units: int = _key("SMs, CUs or Xe-cores")
    clock_mhz: float = _key("Boost clock", least=50, most=2e4)
    fp32_lanes: float = _key("FP32 multiply-adds a clock in one unit")
    fp64_lanes: float = _key("FP64 multiply-adds a clock in one unit; 0 if it has none", least=0)
    warp_size: int = _key("Threads that run in lockstep", 32, most=256)
    threads_per_unit: int = _key("Resident threads", 2048, least=256)
    registers_per_unit: int = _key("32-bit registers", 65536, least=1024)

    l1_kib: float = _key("Data cache of one unit", 128)
    l1_bytes_per_clock: float = _key("What that cache delivers", 128)
    l2_mib: float = _key("Last-level cache", most=1e5)
    l2_bytes_per_clock: float = _key("What the last-level cache delivers to one unit while all are busy", 30.3)
    memory_gib: float = _key("Device memory; 0 if it uses the host's", least=0, most=1e5)
    memory_gb_per_s: float = _key("Peak memory bandwidth", most=1e6)
    memory_efficiency: float = _key("Share of that peak that a stream reaches", 0.93, most=1)
    l1_latency_clocks: float = _key("Of a load that hits the first level", 40)
    l2_latency_clocks: float = _key("Of a load that hits the last level", 296)
    memory_latency_ns: float = _key("Of a load from idle memory", 356)

    integrated: bool = _key("Shares the host's memory, so nothing is copied", False)
    to_device_gb_per_s: float = _key("Copies from pageable host memory", 8.5, most=1e5)
    from_device_gb_per_s: float = _key("Copies to pageable host memory", 15.3, most=1e5)
    pinned_gb_per_s: float = _key("Copies of pinned host memory, each way", 25, most=1e5)
    copy_us: float = _key("Fixed cost of one copy", 7, least=0)
    launch_us: float = _key("Host time to queue one kernel", 4.0, least=0)
    wait_us: float = _key("Further delay when the host waits for a kernel", 6, least=0)

    @property
    def clock_hz(self) -> float:
        return self.clock_mhz * 1e6

    @property
    def fp32_flop_per_s(self) -> float:
        return 2 * self.fp32_lanes * self.compute_units * self.clock_hz

    @property
    def fp64_flop_per_s(self) -> float:
        return 2 * self.fp64_lanes * self.compute_units * self.clock_hz

    def altered(self, changes: Mapping[str, object]) -> Self:
        """With other figures. A value may be text, as typed after --set."""
        return replace(self, **_checked(changes, "--set"))

    def to_toml(self) -> str:
        settings = (f"{key} = {json.dumps(getattr(self, key), ensure_ascii=False)}" for key in KEYS)
        return "".join(f"{setting:32}  # {help}\n" for setting, help in zip(settings, KEYS.values(), strict=True))


_FIELDS = {each.name: each for each in fields(Target) if each.metadata}
KEYS: dict[str, str] = {name: each.metadata["help"] for name, each in _FIELDS.items()}


def _value(key: str, value: Any, origin: str) -> object:
    kind, limits = _FIELDS[key].type, _FIELDS[key].metadata
    wrong = f"{origin}: {key} cannot be {value!r}."
    if kind is str:
        if not isinstance(value, str):
            raise AdvisorError(wrong, "Give text in quotes.")
        return value
    if kind is bool:
        if str(value).lower() not in ("true", "false"):
            raise AdvisorError(wrong, "Give true or false.")
        return str(value).lower() == "true"
    if kind not in (int, float):
        if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
            raise AdvisorError(wrong, "Give a list of names in quotes.")
        return tuple(value)
    try:
        number = float(str(value))
    except ValueError:
        raise AdvisorError(wrong, "Give a bare number: the unit is in the key's name.") from None
    if not (math.isfinite(number) and limits["least"] <= number <= limits["most"]):
        raise AdvisorError(wrong, f"Check the unit: it must lie between {limits['least']:g} and {limits['most']:g}.")
    if kind is int and not number.is_integer():
        raise AdvisorError(wrong, "Give a whole number.")
    return int(number) if kind is int else number


def _checked(figures: Mapping[str, object], origin: str) -> dict[str, Any]:
    checked = {}
    for written, value in figures.items():
        key = written.strip().lower().replace("-", "_")
        if key not in KEYS:
            cure = f"{suggestion(key, KEYS)} `tui-advisor targets NAME` lists the keys.".lstrip()
            raise AdvisorError(f"{origin}: a target has no key {written!r}.", cure)
        checked[key] = _value(key, value, origin)
    return checked


def _plain(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "tui-advisor" / "targets"


def read_target(path: Path) -> Target:
    """`base = "NAME"` in the file starts from a built-in target."""
    try:
        data = path.read_bytes()
        encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        figures = tomllib.loads(data.decode(encoding, errors="replace"))
    except OSError as error:
        raise AdvisorError(f"Cannot read the target {path}: {error.strerror}.", "Check the path.") from None
    except tomllib.TOMLDecodeError as error:
        raise AdvisorError(
            f"{path} is not TOML: {error}.", "Write `key = value` lines, with bare numbers and text in quotes."
        ) from None
    base = next((figures.pop(key) for key in list(figures) if key.lower() == "base"), None)
    own: dict[str, Any] = {"name": path.stem, "title": path.stem} | _checked(figures, str(path))
    if base is not None:
        return replace(replace(_named(str(base), _built_in()), basis="data sheet", aliases=(), source=""), **own)
    if missing := [key for key, each in _FIELDS.items() if each.default is MISSING and key not in own]:
        raise AdvisorError(f"{path} lacks {', '.join(missing)}.", 'Add them, or start from a card with base = "NAME".')
    return Target(**own)


@cache
def _built_in() -> tuple[Target, ...]:
    return tuple(map(read_target, sorted(BUILT_IN.glob("*.toml"))))


def _user_files() -> list[Path]:
    return sorted(path for path in user_folder().glob("*") if path.suffix.lower() == ".toml")


def all_targets() -> list[Target]:
    """The user's, then the built-in ones that they do not replace."""
    own = [read_target(path) for path in _user_files()]
    taken = {_plain(target.name) for target in own}
    return own + [target for target in _built_in() if _plain(target.name) not in taken]


def _find(name: str, targets: Iterable[Target]) -> Target | None:
    return next((each for each in targets if _plain(name) in map(_plain, (each.name, *each.aliases))), None)


def _named(name: str, targets: tuple[Target, ...]) -> Target:
    if found := _find(name, targets):
        return found
    cure = f"{suggestion(_plain(name), (each.name for each in targets))} `tui-advisor targets` lists them.".lstrip()
    raise AdvisorError(f"There is no target {name!r}.", cure)


def load_target(name: str | None = None, settings: Iterable[str] = (), installed: Iterable[str] = ()) -> Target:
    """By name or TOML path, altered by KEY=VALUE settings. With no name, the first `installed` GPU that is known."""
    if name is None:
        known = (_find(gpu, all_targets()) for gpu in installed)
        target = next(filter(None, known), None) or load_target(DEFAULT_TARGET)
    elif name.lower().endswith(".toml"):
        target = read_target(Path(name))
    else:
        # Only the file asked for is read, so that a broken one spoils no other target.
        own = [read_target(path) for path in _user_files() if _plain(path.stem) == _plain(name)]
        target = _find(name, (*own, *_built_in())) or _named(name, tuple(all_targets()))
    changes = {}
    for setting in settings:
        key, equals, changes[key] = setting.partition("=")
        if not equals:
            raise AdvisorError(f"--set {setting} has no value.", "Write KEY=VALUE, as in --set memory_gb_per_s=2000.")
    if changes and "title" not in changes:  # a project remembers --set, so its figures must not pass for the card's
        changes["title"] = f"{target.title} with {', '.join(f'{key}={value}' for key, value in changes.items())}"
    return target.altered(changes)
