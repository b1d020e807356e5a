"""The JSON report: the keys of one kind, or of all."""

import json
import math
from dataclasses import fields, is_dataclass
from typing import Any

from tui_advisor.analysis.profile import Profile
from tui_advisor.report.kinds import KINDS, Request
from tui_advisor.version import __version__


def builtins(value: Any) -> Any:
    """Only what strict JSON has: a figure that is not finite was not measured."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {key: builtins(item) for key, item in value.items()}
    if is_dataclass(value):
        return {field.name: builtins(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "tolist"):
        return builtins(value.tolist())
    return [builtins(item) for item in (sorted(value) if isinstance(value, set | frozenset) else value)]


def document(profile: Profile, kind: str | None, request: Request) -> dict[str, Any]:
    names = KINDS if kind is None else dict.fromkeys(("summary", "survey", kind))
    modules = [KINDS[name].module for name in names]
    report: dict[str, object] = {"version": __version__}
    for module in modules:
        if hasattr(module, "sections"):
            report |= module.sections(profile, request)
    extenders = [module.region_keys for module in modules if hasattr(module, "region_keys")]
    report["regions"] = [
        {key: value for keys in extenders for key, value in keys(profile, request, region).items()}
        for region in profile.regions.values()
        if not request.selected or region.id in request.selected
    ]
    result: dict[str, Any] = builtins(report)
    return result


def json_text(report: dict[str, Any]) -> str:
    """One line for each top-level key and each row of a list: readable, greppable, and written by the C encoder."""

    def encode(value: Any) -> str:
        if isinstance(value, list) and value:
            return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
        return json.dumps(value)

    items = (f" {json.dumps(key)}: {encode(value)}" for key, value in report.items())
    return "{\n" + ",\n".join(items) + "\n}\n"


def as_json(profile: Profile, kind: str | None, request: Request) -> str:
    return json_text(document(profile, kind, request))
