"""A project's present run: reading it, replacing it, and keeping it up to date with the answers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from samewise.clustering.constraints import Answer
from samewise.errors import SamewiseError
from samewise.learning.answer_log import AnswerLog
from samewise.learning.label_store import LabelStore
from samewise.learning.named import learner_named
from samewise.pipeline.job import Job
from samewise.pipeline.memory import MemoryGuard, check_fits_whole, fits_whole, spooling_under
from samewise.pipeline.prepare import (
    Progress,
    RunConfig,
    job_for,
    prepare,
    schema_for,
    start_loading_kernels,
)
from samewise.pipeline.results.run import Moves, Resolution, Run, Transfer, succeeding
from samewise.pipeline.settings import Settings
from samewise.project.amendments import continued
from samewise.project.folder.destination import Destination, write_outputs
from samewise.project.folder.manifest import Manifest, SavedRun
from samewise.project.folder.settings_file import SettingsFile
from samewise.project.folder.transaction import BusyError, locked, undisturbed
from samewise.project.labelling.actions import save_side_effects
from samewise.project.labelling.questions import BackgroundLearner, QuestionOptions
from samewise.tables.disk import MANIFEST, SETTINGS, DamagedError
from samewise.tables.source import Source

if TYPE_CHECKING:
    from samewise.pipeline.matcher import Matcher

ROWS_FOR_LATER_OUTPUTS = 50_000  # the CSV files of fewer take no time to write

T = TypeVar("T")
Work = Callable[[RunConfig, LabelStore], Run | None]


def silent(phrase: str) -> None:
    """Report no progress."""


def whole_run(
    sources: Sequence[Source], link: bool, config: RunConfig, answers: Sequence[Answer], progress: Progress
) -> Run:
    """Run every stage: in memory if the rows fit there, and otherwise in partitions."""
    limit = config.settings.memory_limit
    guard = MemoryGuard(sources, limit)
    if fits_whole(sources, limit):
        schema, job = prepare(sources, link, config, progress)
        # Imported last, so that a mistake in the input is reported without waiting for the compiler to load.
        from samewise.pipeline.checking import checked
        from samewise.pipeline.run import resolve

        with guard.unless_over():
            run = Run(tuple(sources), link, schema, resolve(replace(job, answers=answers), progress))
            return run if answers or job.rules or config.settings.targets.strict else checked(run)
        progress("The memory is nearly full, so starting again on the disk")
    else:
        schema = schema_for(sources, link, config, progress)
    from samewise.pipeline.partitioned.run import resolve_spilling

    job = replace(job_for(sources, link, config, schema), answers=answers)
    rows = [source.rows for source in sources]
    return Run(tuple(sources), link, schema, resolve_spilling(job, schema, rows, progress, guard))


@dataclass
class LatestRun:
    """The run that one of a folder's states last read or saved, so that the others need not read it."""

    found: tuple[SavedRun, Run] | None = None


class ProjectState:
    """The run, the settings and the answers of one project. Without a folder they live only in memory."""

    run: Run  # as last worked out; `current` also takes in the answers given since
    label_store: LabelStore

    def __init__(self, folder: Path | None, latest: LatestRun | None = None) -> None:
        self.folder = folder.absolute() if folder else None
        self.remarks: list[str] = []  # about the last save
        self.held = False  # whether new answers wait for `update`
        self.pinned = False  # whether another writer's runs are ignored
        self.outputs_wait = False  # whether an addition leaves the CSV files for `write_outputs`
        self._latest = latest or LatestRun()
        self._log = AnswerLog(folder)
        self._has_run = False
        self._saved: SavedRun | None = None
        self._unsaved = Settings()  # what settings.toml does not hold yet; with no folder, everything
        self._taught: Transfer | None = None
        self._classifier: object = None  # the user's own learner, which cannot be saved
        self._learner_changed = False  # since the last run
        self._background_learner: tuple[RunConfig, BackgroundLearner] | None = None
        self._views: dict[object, Any] = {}

    @classmethod
    def opening(cls, folder: Path, latest: LatestRun | None = None) -> Self:
        state = cls(folder, latest)
        state.reload()
        if latest is None:  # a server was killed, or has yet to write them; a reader must not wait or fail
            with suppress(SamewiseError):
                state.write_outputs(wait=0)
        return state

    def twin(self) -> "ProjectState":
        """Return a state for another thread, which shares this one's run and so has nothing to read."""
        other = ProjectState(self.folder, self._latest)
        other.held, other._saved = self.held, self._saved
        other._take(self.run, LabelStore(other._log, self.run.sources))
        return other

    def reload(self) -> None:
        """Read the folder's run, unless it is the one in hand."""
        if (
            self.folder
            and not self.pinned
            and not self._is_as_saved(manifest := Manifest.of_project(self.folder))
        ):
            if not ((found := self._latest.found) and found[0].manifest.has_the_run_of(manifest)):
                found = undisturbed(self.folder / MANIFEST, partial(_read_run, self.folder))
            self._saved, run = found
            self.remarks, self._background_learner = [], None
            self._take(run, LabelStore(self._log, run.sources))

    def write_outputs(self, wait: float | None = None) -> None:
        """Bring the CSV files up to date, if an addition has left them behind."""
        if self.folder and Manifest.of_project(self.folder).outputs_are_behind:
            with locked(self.folder, wait):
                self.reload()
                if self._saved and Manifest.of_project(self.folder).outputs_are_behind:
                    write_outputs(self._saved, self.run)

    def writing(self) -> AbstractContextManager[None]:
        """Lock the folder. Hold this from reading the saved run until it is replaced."""
        return locked(self.folder) if self.folder and Manifest.read(self.folder) else nullcontext()

    def current(self, progress: Progress = silent) -> Run:
        """Return the run, brought up to date with the answers unless it is `held`."""
        if self.held:
            self.reload()
            return self.run
        return self.update(progress)

    def view(self, make: Callable[[Run], T]) -> T:
        """Return `make(run)` for the current run, computing it only once for each run."""
        run = self.current()
        if not self.has_view(make):
            self._views[_unbound(make)] = make(run)
        return cast(T, self._views[_unbound(make)])

    def has_view(self, make: Callable[[Run], object]) -> bool:
        return _unbound(make) in self._views

    # Settings

    @property
    def settings(self) -> Settings:
        if self.folder is None:
            return self._unsaved
        saved = undisturbed(self.folder / MANIFEST, partial(_read_settings, self.folder))
        return saved.overruled_by(self._unsaved)

    def config(self) -> RunConfig:
        """Return what the next run would follow."""
        return self._config(self.settings)

    def learn_with(self, learner: object) -> None:
        """Choose the learner. A name goes into the settings; an object serves only this process."""
        is_name = isinstance(learner, str)
        unsaved = self._unsaved.overruled_by(Settings.parse({"learner": learner if is_name else None}))
        learner_named(learner)  # refuses now what would fail after the first answer
        classifier = None if is_name else learner
        before = self.config()
        after = replace(before, settings=before.settings.overruled_by(unsaved), classifier=classifier)
        self._unsaved, self._classifier = unsaved, classifier
        self._learner_changed |= after != before

    def _config(self, remembered: Settings, given: Settings | None = None) -> RunConfig:
        given = given or Settings()
        if given.taught_by:
            given = replace(given, taught_by=str(Path(given.taught_by).expanduser().absolute()))
        settings = remembered.overruled_by(self._unsaved).overruled_by(given)
        taught = None
        if origin := settings.taught_by:
            own = None if given.taught_by else self._taught
            taught = (
                self._up_to_date(own, remembered) if own and own.origin == origin else self._borrow(origin)
            )
        return RunConfig(settings, taught, None if given.learner else self._classifier)

    # Teaching one project by another

    def lend(self, origin: str) -> Transfer:
        """Return this project's answers and columns, for another project that knows it as `origin`."""
        run = self.current()
        if not run.resolution.examples and run.metadata.learner and (run.metadata.answers or run.taught):
            self._rebuild_cache()
        return Transfer.of(self.run, self.label_store.standing(), origin)

    def forget_taught(self, removed: Sequence[Source], ids: Sequence[str]) -> None:
        """Have the next run drop the copies of these rows that came from the teaching project."""
        self._taught = self._taught and self._taught.without(removed, set(ids))

    def _borrow(self, origin: str) -> Transfer:
        folder = (self.folder or Path()) / Path(origin).expanduser()
        if self.folder and folder.resolve() == self.folder.resolve():
            raise SamewiseError(f"{origin} cannot teach itself; write the new results to another folder")
        return ProjectState.opening(folder).lend(origin)

    def _up_to_date(self, taught: Transfer, settings: Settings) -> Transfer:
        """Compute the borrowed examples again if the model has changed, or the cache has lost them."""
        if taught.examples is None and taught.pairs:
            sources, answers = taught.among(self.run.sources)
            run = whole_run(sources, self.run.link, RunConfig(settings, taught), answers, silent)
            taught = replace(taught, examples=run.resolution.examples)
        elif taught.pairs is None:
            with suppress(SamewiseError):  # the run's notes say that the teaching folder is needed
                taught = self._borrow(taught.origin)
        self._taught = taught
        return taught

    # New runs

    def match(
        self,
        read: Callable[[], Sequence[Source]],
        paths: Sequence[Path | None],
        link: bool,
        given: Settings,
        progress: Progress,
        replace: bool = False,
        afresh: bool = False,
    ) -> None:
        """Make a whole run of the sources that `read` gives. The folder is checked before they are read.

        They continue the project's sources, and must have most of their rows unless `replace`. With `afresh`,
        the settings and the added rows are dropped too, while removals and answers stay.
        """
        if given.learner:
            learner_named(given.learner)
        with self.writing():
            destination = Destination(self.folder, link, paths) if self.folder else None
            with spooling_under(given.memory_limit):
                remarks = self._reload_or_salvage() if destination and destination.previous else []
            before = self.run.sources if self._has_run else ()
            remembered = destination.settings_file.settings if destination and not afresh else Settings()
            config = self._config(remembered, given)
            progress("Reading")
            start_loading_kernels()
            with spooling_under(config.settings.memory_limit):
                filed = tuple(read())
            sources = continued(filed, self.run, replace or afresh, afresh) if before else filed
            config = _renaming(config, {new.name: old.name for new, old in zip(filed, sources, strict=True)})
            label_store = LabelStore(self._log, sources)
            try:
                run = whole_run(sources, link, config, label_store.standing(), progress)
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
        self,
        given: Settings,
        progress: Progress,
        reread: Callable[[Source], Source] | None = None,
        replace: bool = False,
    ) -> None:
        """Make a whole run of the project's own sources, as they are once no other writer has the folder."""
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
                replace,
            )

    def decide(self, given: Settings, progress: Progress) -> None:
        """Apply and keep new targets."""
        with self.writing():
            self.update(progress)
            destination, config = self._plan(given)
            run = self.trial(given, progress)
            self._keep(run, config, self.label_store, destination, progress, patching=True)

    def trial(self, given: Settings, progress: Progress = silent) -> Run:
        """Return the run that new targets would give. Only a change in other settings needs new scores."""
        config = self._config(self.settings, given)
        if self.unseen_answers or not self.can_resume(self.config()):
            return whole_run(self.run.sources, self.run.link, config, self.label_store.standing(), progress)
        from samewise.pipeline.incremental.rescoring import redecide

        progress("Forming entities")
        with self.holding():
            matcher = self.matcher()
        return self._with_results(redecide(self._job(config), matcher, self.run.resolution))

    def can_resume(self, config: RunConfig) -> bool:
        """Whether the run was made with these settings, and its matcher can be worked on in memory."""
        has_learner = self.run.metadata.learner is not None or self._classifier is not None
        is_as_set = has_learner and config.digest == self.run.metadata.settings
        has_been_added_to = self.run.metadata.unfitted > 0  # which shows that it fits
        return is_as_set and (has_been_added_to or not self.spills)

    def _job(self, config: RunConfig) -> Job:
        """Return the job of the run's own rows, without their cleaned values."""
        job = job_for(self.run.sources, self.run.link, config, self.run.schema)
        return replace(job, answers=self.label_store.standing())

    def _with_results(self, resolution: Resolution) -> Run:
        return Run(self.run.sources, self.run.link, self.run.schema, resolution, self.run.metadata)

    def rework(self, sources: tuple[Source, ...], moves: Moves, work: Work, progress: Progress) -> None:
        """Replace the run with one that `work` makes of these rows, or else a whole one. Hold `writing`."""
        destination, config = self._plan()
        label_store = LabelStore(self._log, sources)
        run = work(config, label_store)
        patching = run is not None
        run = run or whole_run(sources, self.run.link, config, label_store.standing(), progress)
        self._keep(run, config, label_store, destination, progress, moves, patching)
        self._background_learner = None

    def adopt(self, run: Run, config: RunConfig) -> None:
        """Start a project with a run that was worked out elsewhere."""
        destination = Destination(self.folder, run.link) if self.folder else None
        self._keep(run, config, LabelStore(self._log, run.sources), destination, silent)

    # Answers

    @property
    def unseen_answers(self) -> int:
        return self.label_store.changes_since(self.run.metadata.last_answer)

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Within this, nothing takes new answers into the run but `update`."""
        was_held, self.held = self.held, True
        try:
            yield
        finally:
            self.held = was_held

    def update(self, progress: Progress = silent) -> Run:
        """Take in the unseen answers, and return the run."""
        if self.folder and not (self.folder / MANIFEST).exists():
            return self.run  # results in memory outlive their folder
        if self._is_behind():
            with self.writing():
                if self._is_behind():
                    self._learn(progress)
        return self.run

    @property
    def spills(self) -> bool:
        """Whether the rows are too many for a whole run in memory."""
        return not fits_whole(self.run.sources, self.settings.memory_limit)

    def background_learner(self, options: QuestionOptions | None = None) -> BackgroundLearner:
        """Return the cached learner if its options match, or if none are given. Otherwise build one."""
        config = self.config()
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

    def _is_behind(self) -> bool:
        self.reload()
        return self._learner_changed or self.unseen_answers > 0

    def _learn(self, progress: Progress) -> None:
        destination, config = self._plan()
        progress("Learning from the answers")
        sources, link, learner = self.run.sources, self.run.link, self._background_learner
        is_started = learner and learner[0] == config and learner[1].is_started
        if (run := self._relearned(config)) is None and is_started:
            started = self.background_learner()
            run = Run(sources, link, started.schema, started.active_learner().conclude())
        run = run or whole_run(sources, link, config, self.label_store.standing(), progress)
        before = self.run
        self._keep(run, config, self.label_store, destination, progress, patching=True)
        save_side_effects(before, self.run, self.label_store)

    def _relearned(self, config: RunConfig) -> Run | None:
        """Return the run that the answers give, or None if the model itself must score the pairs again."""
        if self._learner_changed or not self.can_resume(config):
            return None
        from samewise.pipeline.incremental.rescoring import relearn

        with self.holding():
            matcher = self.matcher()
        resolution = relearn(self._job(config), matcher, self.run.resolution)
        return None if resolution is None else self._with_results(resolution)

    # The cache

    def matcher(self) -> "Matcher":
        """Return the run's fitted model. Read `run` afterwards, since rebuilding the cache replaces it."""
        return self.view(self._load_matcher)

    def _load_matcher(self, run: Run) -> "Matcher":
        from samewise.pipeline.matcher import Matcher

        if matcher := run.resolution.matcher or (self._saved and self._saved.matcher):
            return matcher
        learner = run.metadata.learner or self._classifier
        if learner is None:
            raise SamewiseError("the scores come from a classifier object, which is not saved; run again")
        if self._saved and (arrays := self._saved.matcher_arrays()):
            with suppress(KeyError):  # the cache is of a Matcher that had other attributes
                self._saved.matcher = Matcher.from_arrays(arrays, learner, run.resolution.examples)
                return self._saved.matcher
        if self.folder and (self.folder / MANIFEST).exists():
            self.reload()
            if self.run is not run:  # another process has just replaced the files
                return self._load_matcher(self.run)
        self._rebuild_cache()
        return cast("Matcher", self.run.resolution.matcher)

    def _rebuild_cache(self) -> None:
        """Infer the columns and fit the model again. The entities, ids and pairs stay as they are."""
        from samewise.pipeline.incremental.rescoring import with_saved_scores

        run, config, rules = self.run, self.config(), self.run.resolution.policy.rules
        # The settings may have been edited since the run, and the matcher must suit the results.
        settings = replace(
            config.settings,
            model=run.metadata.model,
            learner=run.metadata.learner,
            never_merge=list(rules.never),
            always_merge=list(map(list, rules.always)),
        )
        config = RunConfig(
            settings, run.taught and config.taught, None if settings.learner else self._classifier
        )
        fresh = whole_run(run.sources, run.link, config, self.label_store.standing(), silent)
        resolution = with_saved_scores(
            fresh.resolution, cast("Matcher", fresh.resolution.matcher), run.resolution
        )
        run = replace(run, schema=fresh.schema, resolution=resolution, taught=config.taught)
        self._take(run, self.label_store)
        if self.folder and (self.folder / MANIFEST).exists():
            # A reader must not wait or fail, so the cache of a busy or read-only folder stays in memory.
            with suppress(SamewiseError), locked(self.folder, wait=0):
                if self._is_as_saved((destination := Destination(self.folder, run.link)).previous):
                    self._saved, _ = destination.save(run, None, self._saved)

    # Saving

    def _plan(self, given: Settings | None = None) -> tuple[Destination | None, RunConfig]:
        destination = Destination(self.folder, self.run.link) if self.folder else None
        return destination, self._config(
            destination.settings_file.settings if destination else Settings(), given
        )

    def _is_as_saved(self, manifest: Manifest | None) -> bool:
        return self._saved is not None and self._saved.manifest.has_the_run_of(manifest)

    def _reload_or_salvage(self) -> list[str]:
        """Take up the run that a new one will replace. If it is damaged, return a note on what is lost."""
        try:
            self.reload()
            return []
        except DamagedError:
            run, lost = SavedRun.of_project(cast(Path, self.folder)).salvaged()
        self._has_run, self._saved = False, None
        if run:
            self._take(run, LabelStore(self._log, run.sources))
        return [f"the earlier run was damaged, which cost {' and '.join(dict.fromkeys(lost)) or 'nothing'}"]

    def _keep(
        self,
        run: Run,
        config: RunConfig,
        label_store: LabelStore,
        destination: Destination | None,
        progress: Progress,
        moves: Moves | None = None,
        patching: bool = False,
    ) -> None:
        """Make this the project's run, with the entity ids of the last one, and save it."""
        metadata = replace(
            run.metadata,
            model=config.model,
            learner=config.learner if isinstance(config.learner, str) else None,
            last_answer=label_store.read_up_to,
            answers=len(label_store),
            answers_gone=label_store.gone,
            settings=config.digest,
        )
        run = replace(run, metadata=metadata, taught=config.taught)
        if self._has_run:
            run = succeeding(self.run, run, moves)
        self.remarks = []
        if destination:
            progress("Writing the results")
            later = self.outputs_wait and moves is not None and len(moves.moved_to) >= ROWS_FOR_LATER_OUTPUTS
            base = self._saved if patching else None
            self._saved, self.remarks = destination.save(run, config.settings, base, later)
        self._unsaved = Settings() if self.folder else config.settings
        self._classifier, self._learner_changed = config.classifier, False
        self._take(run, label_store)

    def _take(self, run: Run, label_store: LabelStore) -> None:
        self.run, self.label_store, self._views, self._has_run = run, label_store, {}, True
        self._taught = run.taught
        if self._saved:
            self._latest.found = self._saved, run


def _unbound(function: object) -> object:
    """Return the function behind a method. Holding the method would make a cycle, which keeps a run alive."""
    return getattr(function, "__func__", function)


def _renaming(config: RunConfig, names: dict[str, str]) -> RunConfig:
    """A setting may call a source by the name of the file that continues it."""

    def renamed(by_source: dict[str, T]) -> dict[str, T]:
        return {names.get(name, name): value for name, value in by_source.items()}

    free, pairings = renamed(config.settings.duplicate_free), list(map(renamed, config.settings.pairings))
    return replace(config, settings=replace(config.settings, duplicate_free=free, pairings=pairings))


def _read_run(folder: Path) -> tuple[SavedRun, Run]:
    saved = SavedRun.of_project(folder)
    limit = None
    with suppress(SamewiseError):  # a mistake in settings.toml is reported by whatever needs them
        limit = SettingsFile.read(folder, saved.manifest.inferred).settings.memory_limit
    with spooling_under(limit):
        return saved, saved.run()


def _read_settings(folder: Path) -> Settings:
    manifest = Manifest.read(folder)
    return SettingsFile.read(folder, manifest.inferred).settings if manifest else Settings()
