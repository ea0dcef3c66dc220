"""A project's present run: taking it up from the folder, replacing it, and what is made from it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from samewise.errors import SamewiseError
from samewise.learning.answer_log import AnswerLog
from samewise.learning.label_store import LabelStore
from samewise.learning.named import learner_named
from samewise.pipeline.memory import check_fits_whole, fits_whole
from samewise.pipeline.prepare import Progress, RunConfig, job_for, prepare, schema_for
from samewise.pipeline.results.run import Places, Run, RunMetadata, succeeding
from samewise.pipeline.settings import Settings
from samewise.project.amendments import all_amended
from samewise.project.config import ConfigStore
from samewise.project.folder.destination import Destination
from samewise.project.folder.manifest import Manifest
from samewise.project.folder.state import DamagedError, load_engine, load_run, load_sources, load_taught
from samewise.project.folder.transaction import BusyError, locked, undisturbed
from samewise.project.labelling.actions import save_side_effects
from samewise.project.labelling.questions import BackgroundLearner, QuestionOptions
from samewise.tables.disk import MANIFEST, SETTINGS
from samewise.tables.source import Source

if TYPE_CHECKING:
    from samewise.pipeline.matcher import Matcher


def silent(phrase: str) -> None:
    """The progress of a caller who did not ask for it."""


def whole_run(
    sources: Sequence[Source], link: bool, config: RunConfig, label_store: LabelStore, progress: Progress
) -> Run:
    if fits_whole(sources, config.settings.memory_limit):
        schema, job = prepare(sources, link, config, progress)
        # Imported last, so that a mistake in the input is reported without waiting for the compiler to load.
        from samewise.pipeline.run import resolve

        resolution = resolve(replace(job, answers=label_store.standing()), progress)
    else:
        schema = schema_for(sources, link, config, progress)
        from samewise.pipeline.partitioned.run import resolve_spilling

        job = replace(job_for(sources, link, config, schema), answers=label_store.standing())
        resolution = resolve_spilling(job, schema, [source.rows for source in sources], progress)
    return Run(tuple(sources), link, schema, resolution)


T = TypeVar("T")
Work = Callable[[RunConfig, LabelStore], Run | None]

DAMAGED_INDEX = "the project's index is missing or damaged; samewise run --saved-rows makes it again"
NO_INDEX = "a run that spills to the disk keeps no index; for this, raise --memory-limit"


class ProjectState:
    run: Run  # as last worked out; `current` also takes in the answers given since
    label_store: LabelStore

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder.absolute() if folder else None
        self.remarks: list[str] = []
        self.held = False  # new answers wait for `update`
        self.configs = ConfigStore(self.folder, lambda other: ProjectState.opening(other).current())
        self._log = AnswerLog(folder)
        self._arrays: dict[str, Any] = {}
        self._has_run = False
        self._manifest: Manifest | None = None  # tells whether another process has saved a run since
        self._background_learner: tuple[RunConfig, BackgroundLearner] | None = None
        self._views: dict[object, Any] = {}

    @classmethod
    def opening(cls, folder: Path) -> Self:
        keeper = cls(folder)
        keeper.reload()
        return keeper

    @property
    def settings(self) -> Settings:
        return self.configs.current().settings

    @property
    def unseen_answers(self) -> int:
        return abs(self._log.latest - self.run.metadata.last_answer)

    def reload(self) -> None:
        """Take up what another process has saved, if one has."""
        if self.folder and Manifest.of_project(self.folder) != self._manifest:
            self._manifest, run = undisturbed(self.folder / MANIFEST, partial(_saved_run, self.folder))
            self._arrays = load_engine(self.folder, self._manifest)
            self.remarks = [DAMAGED_INDEX] if self._manifest.arrays and not self._arrays else []
            self._take(run, LabelStore(self._log, run.sources))
            self._background_learner = None

    def writing(self) -> AbstractContextManager[None]:
        """Held from reading the saved run to replacing it, so that no other writer's work is lost."""
        return locked(self.folder) if self.folder and Manifest.read(self.folder) else nullcontext()

    def match(
        self,
        read: Callable[[], Sequence[Source]],
        paths: Sequence[Path | None],
        link: bool,
        given: Settings,
        progress: Progress,
    ) -> None:
        """A whole run. The folder is checked first, so that a refusal never comes after a long wait."""
        if given.learner:
            learner_named(given.learner)
        with self.writing():
            destination = Destination(self.folder, link, paths) if self.folder else None
            before, remarks = self._sources_before(destination)
            remembered = destination.settings_file.settings if destination else Settings()
            config = self.configs.made_of(remembered, given)
            progress("Reading")
            sources = all_amended(read(), before)
            label_store = LabelStore(self._log, sources)
            try:
                run = whole_run(sources, link, config, label_store, progress)
            except SamewiseError as error:
                if self.folder and remembered != Settings():  # the cause may be an option given long ago
                    raise SamewiseError(f"{error} (Your settings are in {self.folder / SETTINGS}.)") from None
                raise
            # A folder has no lock to hold until it has a run.
            if destination and Manifest.read(destination.folder) not in (destination.previous, None):
                raise BusyError(f"another Samewise wrote to {self.folder} meanwhile; give another folder")
            self._keep(run, config, label_store, destination, progress)
            if gone := sorted({each.name for each in before} - {each.name for each in sources}):
                remarks.append(f"these results replace the folder's earlier ones, for {', '.join(gone)}")
            self.remarks += remarks
            self._background_learner = None

    def match_again(
        self, given: Settings, progress: Progress, reread: Callable[[Source], Source] | None = None
    ) -> None:
        """A whole run of the project's own sources, as they are once no other writer has the folder."""
        with self.writing():
            self.reload()
            sources = self.run.sources
            paths = [source.origin.path for source in sources]
            self.match(
                lambda: list(map(reread, sources)) if reread else sources,
                paths,
                self.run.link,
                given,
                progress,
            )

    def rework(self, sources: tuple[Source, ...], moved_to: Places, work: Work, progress: Progress) -> None:
        """Replace the run with one that `work` makes of these rows, or else a whole one. Hold `writing`."""
        destination, config = self._plan()
        label_store = LabelStore(self._log, sources)
        run = work(config, label_store) or whole_run(sources, self.run.link, config, label_store, progress)
        self._keep(run, config, label_store, destination, progress, moved_to)
        self._background_learner = None

    def adopt(self, run: Run, config: RunConfig) -> None:
        """Start a project with a run that was worked out elsewhere."""
        destination = Destination(self.folder, run.link) if self.folder else None
        self._keep(run, config, LabelStore(self._log, run.sources), destination, silent)

    def current(self, progress: Progress = silent) -> Run:
        """The run, brought up to date with the answers unless it is `held`."""
        if self.held:
            self.reload()
            return self.run
        return self.update(progress)

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Within this, nothing takes new answers into the run but `update`."""
        was_held, self.held = self.held, True
        try:
            yield
        finally:
            self.held = was_held

    def update(self, progress: Progress = silent) -> Run:
        if self.folder and not (self.folder / MANIFEST).exists():
            return self.run  # results in memory outlive their folder
        if self._is_behind():
            with self.writing():
                if self._is_behind():
                    self._learn(progress)
        return self.run

    def view(self, make: Callable[[Run], T]) -> T:
        """Something made from the current run, and made only once."""
        run = self.current()
        if make not in self._views:
            self._views[make] = make(run)
        return cast(T, self._views[make])

    def matcher(self) -> "Matcher":
        """The current run's model, lesson included, from its saved arrays."""
        return self.view(self._load_matcher)

    def background_learner(self, options: QuestionOptions | None = None) -> BackgroundLearner:
        """Return the cached learner if its options match, or if none are given. Otherwise build one."""
        config = self.configs.current()
        if self._background_learner and self._background_learner[0] == config:
            background_learner = self._background_learner[1]
            if options is None or options.same_as(background_learner.options):
                return background_learner
        check_fits_whole(self.run.sources, config.settings.memory_limit, "Choosing questions")
        job = partial(prepare, self.run.sources, self.run.link, config, silent)
        self._background_learner = (
            config,
            BackgroundLearner(job, self.label_store, options or QuestionOptions()),
        )
        return self._background_learner[1]

    def _load_matcher(self, run: Run) -> "Matcher":
        from samewise.pipeline.matcher import Matcher

        if run.resolution.matcher:
            return run.resolution.matcher
        if not self._arrays:
            raise SamewiseError(DAMAGED_INDEX if DAMAGED_INDEX in self.remarks else NO_INDEX)
        learner = run.metadata.learner or self.configs.classifier
        if learner is None:
            raise SamewiseError("the scores come from a classifier object, which is not saved; run again")
        return Matcher.from_arrays(self._arrays, learner, run.resolution.examples)

    def _is_behind(self) -> bool:
        self.reload()
        return self.configs.learner_changed or self.unseen_answers > 0

    def _learn(self, progress: Progress) -> None:
        destination, config = self._plan()
        progress("Learning from the answers")
        has_learner = (
            self._background_learner
            and self._background_learner[0] == config
            and self._background_learner[1].is_started
        )
        # Whoever holds back answers will update again, and a ActiveLearner that is kept spares most of a run.
        if has_learner or (self.held and fits_whole(self.run.sources, config.settings.memory_limit)):
            background_learner = self.background_learner()
            run = Run(
                self.run.sources,
                self.run.link,
                background_learner.schema,
                background_learner.active_learner().conclude(),
            )
        else:
            run = whole_run(self.run.sources, self.run.link, config, self.label_store, progress)
        before = self.run
        self._keep(run, config, self.label_store, destination, progress)
        save_side_effects(before, self.run, self.label_store)

    def _plan(self) -> tuple[Destination | None, RunConfig]:
        destination = Destination(self.folder, self.run.link) if self.folder else None
        return destination, self.configs.made_of(
            destination.settings_file.settings if destination else Settings()
        )

    def _sources_before(self, destination: Destination | None) -> tuple[tuple[Source, ...], list[str]]:
        """Those of the run that a new one replaces; and if that is damaged, what the user should know."""
        if destination and (manifest := destination.previous):
            try:
                self.reload()
            except DamagedError:
                lost = "the earlier run was damaged, so the entity ids start afresh"
                self._has_run = False
                with suppress(DamagedError):
                    self.configs.taught = load_taught(destination.folder, manifest)
                with suppress(DamagedError):
                    return load_sources(destination.folder, manifest), [lost]
                return (), [f"{lost}, and any add or remove must be done again"]
        return self.run.sources if self._has_run else (), []

    def _keep(
        self,
        run: Run,
        config: RunConfig,
        label_store: LabelStore,
        destination: Destination | None,
        progress: Progress,
        moved_to: Places | None = None,
    ) -> None:
        basis = RunMetadata(
            config.model,
            config.learner if isinstance(config.learner, str) else None,
            label_store.read_up_to,
            len(label_store),
            label_store.gone,
            config.digest,
            run.metadata.unfitted,
        )
        run = replace(run, metadata=basis, taught=config.taught)
        if self._has_run:
            run = succeeding(self.run, run, moved_to)
        self.remarks = []
        if destination:
            progress("Writing the results")
            state, self.remarks = destination.save(run, config.settings)
            saved = Manifest.of_project(destination.folder)
            self._manifest = saved if saved.state == state else None  # a first run may be overtaken at once
        self._arrays = {}
        self.configs.followed(config)
        self._take(run, label_store)

    def _take(self, run: Run, label_store: LabelStore) -> None:
        self.run, self.label_store, self._views, self._has_run = run, label_store, {}, True
        self.configs.taught = run.taught


def _saved_run(folder: Path) -> tuple[Manifest, Run]:
    manifest = Manifest.of_project(folder)
    return manifest, load_run(folder, manifest)
