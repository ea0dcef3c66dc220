"""One project folder, shared by many requests.

A Project serves one thread at a time, and some of its calls take seconds. So the folder is opened several
times over, once for each kind of work, and none of those takes in new answers. That is done on one more,
in the background, while the others go on showing the results as they were.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Annotated

from fastapi import Depends, Request

import samewise
from samewise.errors import SamewiseError
from samewise.pipeline.prepare import Progress
from samewise.project.catalogue import Catalogue
from samewise.project.drafting import Draft, holds_project
from samewise.project.project import Project
from samewise.web.guard import UNEXPECTED, log_fault


class NoResults(SamewiseError):
    """The folder has had no run yet."""


class Lane:
    """`with lane.held() as project` has the project to itself."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()
        self._project: Project | None = None

    @contextmanager
    def held(self) -> Iterator[Project]:
        with self._lock:
            if self._project is None:
                if not holds_project(self._folder):
                    raise NoResults("there are no results yet; upload a file and run it first")
                self._project = samewise.open(self._folder, update="manual")
            yield self._project


@dataclass
class Task:
    title: str
    steps: list[str] = field(default_factory=list)
    error: str | None = None
    done: bool = False


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.draft: Draft | None = None
        self.tasks: list[Task] = []  # in the order that they run
        self.finished = 0  # of those; a page that was made when this was lower is out of date
        self.live = Lane(self.folder)  # lookups and additions
        self.quick = Lane(self.folder)  # most pages
        self.asking = Lane(self.folder)  # questions and answers
        self.slow = Lane(self.folder)  # descriptions, suspicious entities and downloads
        self.writing = Lock()  # held by whatever saves new results
        self._changing = Lane(self.folder)  # the background's own
        self._queueing = Lock()
        self._background = ThreadPoolExecutor(1)
        self.has_results = holds_project(self.folder)
        if self.has_results:
            with self.live.held():  # a damaged folder is refused before the address is printed
                pass

    @property
    def task(self) -> Task | None:
        """The one under way, or else the last."""
        return self.tasks[min(self.finished, len(self.tasks) - 1)] if self.tasks else None

    def catalogue(self) -> Catalogue:
        """It needs no lock, so one person's search holds up nobody else."""
        with self.quick.held() as project:
            return project.catalogue

    def start(self, title: str, work: Callable[[Progress], object]) -> "Future[Task]":
        """Save new results in the background, after any work that was started before."""
        with self._queueing:
            self.tasks.append(Task(title))
            return self._background.submit(self._carry_out, self.tasks[-1], work)

    def change(self, title: str, work: Callable[[Project, Progress], object]) -> "Future[Task]":
        def on_the_project(progress: Progress) -> None:
            with self._changing.held() as project:
                work(project, progress)

        return self.start(title, on_the_project)

    def update(self) -> "Future[Task]":
        return self.change("Updating the results", lambda project, progress: project.update(progress))

    def catch_up(self, lane: Lane) -> None:
        """Wait for the results to take in any new answers, with the lane free meanwhile."""
        with lane.held() as project:
            is_behind = project.unseen_answers > 0
        if is_behind and (error := self.update().result().error):
            raise SamewiseError(error)

    def _carry_out(self, task: Task, work: Callable[[Progress], object]) -> Task:
        try:
            with self.writing:
                work(task.steps.append)
            self.has_results, self.draft = True, None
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
    request.state.finished = workspace.finished  # before anything is read, lest work end in between
    return workspace


Space = Annotated[Workspace, Depends(_workspace)]
