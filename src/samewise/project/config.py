"""How a project's rows are to be matched: its settings file, what was given since, and what it was taught."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from samewise.errors import SamewiseError
from samewise.learning.named import learner_named
from samewise.pipeline.prepare import RunConfig
from samewise.pipeline.results.run import Run, Transfer
from samewise.pipeline.settings import Settings
from samewise.project.folder.manifest import Manifest
from samewise.project.folder.settings_file import SettingsFile
from samewise.project.folder.transaction import undisturbed
from samewise.tables.disk import MANIFEST


class ConfigStore:
    def __init__(self, folder: Path | None, run_in: Callable[[Path], Run]) -> None:
        """`run_in` gives another project's current run."""
        self.taught: Transfer | None = None  # the project's own copy, so that the other folder may go
        self.classifier: object = None
        self.learner_changed = False  # since the last run
        self._folder, self._run_in = folder, run_in
        self._unsaved = Settings()  # what settings.toml does not hold yet; with no folder, everything

    def current(self) -> RunConfig:
        if self._folder is None:
            return self.made_of(Settings())
        return self.made_of(undisturbed(self._folder / MANIFEST, partial(_saved_settings, self._folder)))

    def made_of(self, remembered: Settings, given: Settings | None = None) -> RunConfig:
        given = given or Settings()
        if given.taught_by:
            given = replace(given, taught_by=str(Path(given.taught_by).expanduser().absolute()))
        settings = remembered.overruled_by(self._unsaved).overruled_by(given)
        taught = self._transfer(settings.taught_by, bool(given.taught_by)) if settings.taught_by else None
        return RunConfig(settings, taught, None if given.learner else self.classifier)

    def learn_with(self, learner: object) -> None:
        """A name goes into the settings. An object serves for as long as this one lives."""
        is_name = isinstance(learner, str)
        unsaved = self._unsaved.overruled_by(Settings.parse({"learner": learner if is_name else None}))
        learner_named(learner)  # refuses now what would fail after the first answer
        classifier = None if is_name else learner
        before = self.current()
        after = replace(before, settings=before.settings.overruled_by(unsaved), classifier=classifier)
        self._unsaved, self.classifier = unsaved, classifier
        self.learner_changed |= after != before

    def followed(self, config: RunConfig) -> None:
        """A run by this recipe has been kept."""
        self._unsaved = Settings() if self._folder else config.settings
        self.classifier, self.learner_changed = config.classifier, False

    def _transfer(self, origin: str, afresh: bool) -> Transfer:
        if self.taught and self.taught.origin == origin and not afresh:
            return self.taught
        folder = (self._folder or Path()) / Path(origin).expanduser()
        if self._folder and folder.resolve() == self._folder.resolve():
            raise SamewiseError(f"{origin} cannot teach itself; write the new results to another folder")
        return transfer_from(self._run_in(folder), origin)


def transfer_from(run: Run, origin: str) -> Transfer:
    if not run.resolution.examples:
        raise SamewiseError(f"{origin} has no answers to learn from; give it some with samewise label")
    if run.metadata.learner is None:
        raise SamewiseError(
            f"{origin} was last taught with a classifier object, which is not saved; run it again first"
        )
    names = [source.name for source in run.sources]
    return Transfer(
        origin, names, run.schema, run.metadata.model, run.metadata.learner, run.resolution.examples
    )


def _saved_settings(folder: Path) -> Settings:
    manifest = Manifest.read(folder)
    return SettingsFile.read(folder, manifest.inferred).settings if manifest else Settings()
