"""A collection that runs beside the explorer."""

from collections.abc import Callable
from dataclasses import replace
from threading import Thread

from tui_advisor.collect.options import Request
from tui_advisor.collect.session import Outcome, Progress, Session
from tui_advisor.project.store import Project


class Job:
    def __init__(self, project: Project, request: Request, build: Callable[[], list[str]] | None = None) -> None:
        """`build`, if given, makes the program first and returns its command."""
        self.project, self.request = project, request
        self.earlier_results = project.result_names()
        self.progress: Progress | None = None
        self.messages: list[str] = []
        self.cancelled = False
        self.outcome: Outcome | None = None
        self.error: Exception | None = None
        self._build = build
        self._session: Session | None = None
        self._thread = Thread(target=self._run, name="collection")
        self._thread.start()

    @property
    def finished(self) -> bool:
        return not self._thread.is_alive()

    def cancel(self) -> None:
        self.cancelled = True
        if self._session:
            self._session.cancel()

    def wait(self) -> None:
        self._thread.join()

    def _report(self, progress: Progress) -> None:
        if not self.progress or progress.step != self.progress.step:
            self.messages.append(f"Step {progress.step} of {progress.steps}: {progress.title}")
        self.progress = progress
        if progress.message:
            self.messages.append(progress.message)

    def _run(self) -> None:
        try:
            if self._build:
                self.request = replace(self.request, command=self._build())
            self._session = Session(self.project, self.request, self._report)
            if not self.cancelled:
                self.outcome = self._session.run()
        except Exception as error:  # raised again by whoever collects the outcome
            self.error = error
