"""One project folder, shared by many requests, and the checks that keep a stale page from changing it.

A Project serves one thread at a time, and some of its calls take seconds. So there is one for each kind of
work, all sharing one run, and none of those takes in new answers. One more does that in the background, while
the others go on showing the results as they were.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from threading import Lock, Timer
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import FormData

from samewise.errors import SamewiseError
from samewise.pipeline.prepare import Progress
from samewise.project.catalogue import Catalogue
from samewise.project.project import Project, handing_over
from samewise.project.starting import Draft, holds_project
from samewise.project.state import LatestRun, ProjectState
from samewise.web.guard import UNEXPECTED, log_fault

OUTPUTS_DELAY_SECONDS = 3  # from an addition to its CSV files; the additions meanwhile share one writing


class ConflictError(SamewiseError):
    """The request does not fit the project as it is now: it has no results yet, or the page is stale."""


def version_of(*shown: object) -> str:
    """Return a digest of what a form shows. The form sends it back, for `check_version`."""
    return blake2b(repr(shown).encode(), digest_size=12).hexdigest()


def check_version(sent: object, current: str, what: str) -> None:
    if sent != current:
        raise ConflictError(f"{what} since this page was opened, so nothing was done; reload the page")


class SharedProject:
    """A Project that is opened on first use, and lent to one thread at a time."""

    def __init__(self, folder: Path, latest: LatestRun) -> None:
        self._folder, self._latest = folder, latest
        self._lock = Lock()
        self._project: Project | None = None

    @contextmanager
    def held(self) -> Iterator[Project]:
        with self._lock:
            if self._project is None:
                if not holds_project(self._folder):
                    raise ConflictError("there are no results yet; upload a file and run it first")
                state = ProjectState.opening(self._folder, self._latest)
                state.held = state.outputs_wait = True
                self._project = Project(state)
            yield self._project

    def unhindered_by(self, writer: Project) -> AbstractContextManager[None]:
        """Within this, lookups go on with the old results, and afterwards they have the writer's."""
        return handing_over(self._project, writer, self._take) if self._project else nullcontext()

    def _take(self, project: Project) -> None:
        self._project = project  # needs no lock: a request under way keeps the one that it has


@dataclass
class Task:
    """Work that saves new results in the background."""

    title: str
    then: str  # the page to open when it succeeds
    back: str  # the page to return to when it fails
    steps: list[str] = field(default_factory=list)
    error: str | None = None
    done: bool = False


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.draft: Draft | None = None  # the latest upload, until it has been run
        self.unapplied: FormData | None = None  # corrections to the columns, until a run with them succeeds
        self.tasks: list[Task] = []  # in the order that they run
        self.finished = 0  # of those; a page that was made when this was lower is out of date
        self._latest = LatestRun()
        self.live = SharedProject(self.folder, self._latest)  # lookups
        self.quick = SharedProject(self.folder, self._latest)  # most pages
        self.asking = SharedProject(self.folder, self._latest)  # questions and answers
        self.slow = SharedProject(self.folder, self._latest)  # descriptions, suspects and downloads
        self.writing = Lock()  # held by whatever saves new results
        self._changing = SharedProject(self.folder, self._latest)  # additions, and the background's work
        self._queueing = Lock()
        self._outputs_timer: Timer | None = None
        self._background = ThreadPoolExecutor(1)
        self.has_results = holds_project(self.folder)
        if self.has_results:
            with self.live.held():  # a damaged folder is refused before the address is printed
                self.write_outputs()

    @property
    def task(self) -> Task | None:
        """The task under way, or else the last one."""
        return self.tasks[min(self.finished, len(self.tasks) - 1)] if self.tasks else None

    def catalogue(self) -> Catalogue:
        """Return the catalogue. Using it needs no lock, so one person's search holds up nobody else."""
        with self.quick.held() as project:
            return project.catalogue

    def start(
        self, title: str, work: Callable[[Progress], object], then: str = "", back: str = ""
    ) -> "Future[Task]":
        """Save new results in the background, after any work that was started before."""
        with self._queueing:
            self.tasks.append(Task(title, then, back))
            return self._background.submit(self._carry_out, self.tasks[-1], work)

    def change(
        self, title: str, work: Callable[[Project, Progress], object], then: str = "", back: str = ""
    ) -> "Future[Task]":
        """As `start`, for work on the existing project."""

        def on_the_project(progress: Progress) -> None:
            with self.changing() as project:
                work(project, progress)

        return self.start(title, on_the_project, then, back)

    @contextmanager
    def changing(self) -> Iterator[Project]:
        """Lend the project that saves new results. Hold `writing`."""
        with self._changing.held() as project, self.live.unhindered_by(project):
            yield project
        if self._outputs_timer is None:
            self._outputs_timer = Timer(OUTPUTS_DELAY_SECONDS, self._write_outputs_in_turn)
            self._outputs_timer.daemon = True
            self._outputs_timer.start()

    def write_outputs(self, wait: float = 0) -> None:
        """Write any CSV files that additions have left behind. If that fails, the folder's next user does."""
        with suppress(SamewiseError):
            ProjectState.opening(self.folder, self._latest).write_outputs(wait)

    def _write_outputs_in_turn(self) -> None:
        with self.writing:
            self._outputs_timer = None
            self.write_outputs(OUTPUTS_DELAY_SECONDS)

    def update(self) -> "Future[Task]":
        return self.change("Updating the results", lambda project, progress: project.update(progress))

    def catch_up(self, shared: SharedProject) -> None:
        """Wait for the results to take in any new answers, without holding the project meanwhile."""
        with shared.held() as project:
            is_behind = project.unseen_answers > 0
        if is_behind and (error := self.update().result().error):
            raise SamewiseError(error)

    def _carry_out(self, task: Task, work: Callable[[Progress], object]) -> Task:
        try:
            with self.writing:
                work(task.steps.append)
            self.has_results = True
        except SamewiseError as error:
            task.error = str(error)
        except BaseException as error:  # polars panics are not Exceptions
            log_fault(error)
            task.error = UNEXPECTED
        self.finished += 1
        task.done = True
        return task


async def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    request.state.finished = workspace.finished  # read first, since a task may end during the request
    return workspace


Space = Annotated[Workspace, Depends(_workspace)]
