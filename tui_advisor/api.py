"""Results for scripts and notebooks. `tui_advisor.open` is the way in."""

import os
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from tui_advisor.analysis.offload.records import OffloadSettings
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.selection import select_loops
from tui_advisor.devices.targets import load_target
from tui_advisor.errors import AdvisorError
from tui_advisor.project.store import Project
from tui_advisor.report.csv_format import table_rows
from tui_advisor.report.json_format import document
from tui_advisor.report.kinds import KINDS, Request

if TYPE_CHECKING:
    import pandas


class Results(Profile):
    """One result. Beside the typed records of `Profile`, it has each report as a table or a dictionary."""

    def __init__(
        self, path: str | os.PathLike[str], result: str | None = None, ranks: Collection[int] | None = None
    ) -> None:
        self.project = Project.open(path)
        stored = self.project.result(result)
        super().__init__(stored.of_ranks(ranks) if ranks else stored)

    def __repr__(self) -> str:
        return f"<Results {self.result.name} of {self.project.path}: {', '.join(self.result.passes)}>"

    def loops(self, selection: str) -> list[Region]:
        """As --select picks them, such as "heat.c:88" or "scalar,top=5"; most total time first."""
        chosen = select_loops(self, [selection])
        return [region for region in self.regions.values() if region.id in chosen]

    def settings(
        self, target: str | None = None, set: Mapping[str, object] | None = None, **what_if: Any
    ) -> OffloadSettings:
        """For `offload`, `table` and `report`. `set` alters the target, and `what_if` has the other fields."""
        name, stored = self.project.settings.target_choice(target)
        installed = self.machine.host.gpus if self.machine else ()
        return OffloadSettings(load_target(name, stored, installed).altered(set or {}), **what_if)

    def table(
        self, kind: str = "survey", settings: OffloadSettings | None = None, **request: Any
    ) -> "pandas.DataFrame":
        """A report's main table, in seconds and bytes. What was not measured is missing, never zero."""
        import pandas

        rows = table_rows(self, kind, self._request(kind, settings, request))
        columns = dict.fromkeys(key for row in rows for key in row)
        # pandas.array keeps whole numbers whole beside missing values; a DataFrame of rows would make them floats.
        return pandas.DataFrame({key: pandas.array([row.get(key) for row in rows]) for key in columns})

    def report(
        self, kind: str | None = None, settings: OffloadSettings | None = None, **request: Any
    ) -> dict[str, Any]:
        """What `report --format json` prints."""
        return document(self, kind, self._request(kind or "summary", settings, request))

    def _request(self, kind: str, settings: OffloadSettings | None, request: dict[str, Any]) -> Request:
        if kind not in KINDS:
            raise AdvisorError(f"There is no report {kind!r}.", f"Choose from: {', '.join(KINDS)}.")
        KINDS[kind].require(self.result)
        return Request(offload=settings or self.settings(), **request)
