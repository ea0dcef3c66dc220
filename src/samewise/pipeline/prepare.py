"""Turn sources and settings into a job: infer the schema, clean the values and key the rules."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from hashlib import blake2b
from importlib import import_module
from threading import Thread
from typing import TypeVar

import numpy as np
import polars as pl

from samewise.blocking.named import DEFAULT_BLOCKING
from samewise.clustering.policy import RuleKeys, Rules
from samewise.errors import SamewiseError
from samewise.fields.clean import clean
from samewise.fields.id_column import id_is_evidence
from samewise.fields.infer import infer_schema
from samewise.fields.schema import Overrides, Schema
from samewise.model.named import DEFAULT_MODEL
from samewise.pipeline.job import Job, Table
from samewise.pipeline.results.frames import SIDES
from samewise.pipeline.results.run import DEFAULT_LEARNER, Transfer
from samewise.pipeline.settings import Settings
from samewise.tables.columns import unknown_name
from samewise.tables.source import Source

Progress = Callable[[str], None]
T = TypeVar("T")

COLUMNS_NAMED = 5  # in an error


@dataclass(frozen=True)
class RunConfig:
    """How rows are to be matched."""

    settings: Settings
    taught: Transfer | None = None
    classifier: object = None  # the user's own, in place of a named learner

    def __post_init__(self) -> None:
        if self.taught and self.learner != self.taught.learner:
            raise SamewiseError(
                f"{self.taught.origin} was taught with the learner {self.taught.learner!r}, "
                "and its lessons fit no other; use that one, or leave out taught_by"
            )

    @property
    def digest(self) -> str:
        """A hash that tells whether the settings have changed. A setting that is not stated is left out."""
        stated = {name: value for name, value in asdict(self.settings).items() if value or value == 0}
        text = json.dumps(stated, sort_keys=True, default=sorted)
        return blake2b(text.encode(), digest_size=12).hexdigest()

    @property
    def model(self) -> str:
        return self.settings.model or (self.taught.model if self.taught else DEFAULT_MODEL)

    @property
    def learner(self) -> object:
        if self.classifier is not None:
            return self.classifier
        return self.settings.learner or (self.taught.learner if self.taught else DEFAULT_LEARNER)


@cache
def start_loading_kernels() -> None:
    """Import the compiled stages in the background, since reading a table leaves Python mostly idle."""

    def load() -> None:
        with suppress(Exception):  # the run will meet the same error, and report it
            import_module("samewise.pipeline.run").load_early()

    Thread(target=load).start()


def prepare(
    sources: Sequence[Source], link: bool, config: RunConfig, progress: Progress
) -> tuple[Schema, Job]:
    schema = schema_for(sources, link, config, progress)
    progress("Cleaning values")
    job = job_for(sources, link, config, schema)
    values = (clean(source.rows, source.name, schema) for source in sources)
    tables = tuple(replace(table, values=next(values)) for table in job.tables)
    return schema, replace(job, tables=tables, disposable=True)


def schema_for(sources: Sequence[Source], link: bool, config: RunConfig, progress: Progress) -> Schema:
    settings, taught = config.settings, config.taught
    frames = {source.name: _columns_to_infer(source, sources, settings) for source in sources}
    progress("Working out what the columns hold")
    _check_columns(settings.rules, sources)
    overrides = _overrides(settings, sources, frames, link)
    schema = infer_schema(frames, overrides, link)
    if taught:
        schema = taught.schema_for({name: frame.columns for name, frame in frames.items()}, schema, overrides)
    if not schema.fields:
        raise _nothing_to_compare(schema)
    return schema


def job_for(sources: Sequence[Source], link: bool, config: RunConfig, schema: Schema) -> Job:
    """Return the job, with all but the cleaned values."""
    settings, taught = config.settings, config.taught
    return Job(
        tuple(Table(source.name, source.ids, pl.DataFrame()) for source in sources),
        schema.kinds,
        link,
        _by_source(settings.duplicate_free, [source.name for source in sources], link),
        config.model,
        settings.pair_budget,
        settings.blocking or DEFAULT_BLOCKING,
        learner=config.learner,
        examples=taught.examples if taught else None,
        targets=settings.targets,
        rules=settings.rules,
        rule_keys=_rule_keys(settings.rules, sources, schema) if settings.rules else None,
    )


def _check_columns(rules: Rules, sources: Sequence[Source]) -> None:
    known = list(dict.fromkeys(column for source in sources for column in source.rows.columns))
    for name, columns in zip(rules.names, rules.columns, strict=True):
        for column in columns:
            if column not in known:
                raise unknown_name(f"{name.partition(':')[0]}: there is no column", column, known)


def _rule_keys(rules: Rules, sources: Sequence[Source], schema: Schema) -> RuleKeys:
    from samewise.clustering.rule_keys import rule_keys_of

    return np.concatenate([rule_keys_of(rules, source.rows, source.name, schema) for source in sources])


def _nothing_to_compare(schema: Schema) -> SamewiseError:
    reasons = {column: why for columns in schema.set_aside.values() for column, why in columns.items()}
    shown = ", ".join(f"{column!r} ({why})" for column, why in list(reasons.items())[:COLUMNS_NAMED])
    more = f" and {len(reasons) - COLUMNS_NAMED} more" if len(reasons) > COLUMNS_NAMED else ""
    return SamewiseError(f"there is nothing to compare, as every column is set aside: {shown}{more}")


def _columns_to_infer(source: Source, sources: Sequence[Source], settings: Settings) -> pl.DataFrame:
    """Return the source's columns, with its id only if that is evidence or the settings ask to compare it."""
    paired = [column for pairing in settings.pairings for side in pairing.values() for column in side]
    is_asked_for = source.origin.id in (*settings.use, *settings.on, *settings.kinds, *paired)
    return source.rows if is_asked_for or id_is_evidence(source, sources) else source.evidence


def _overrides(
    settings: Settings, sources: Sequence[Source], frames: Mapping[str, pl.DataFrame], link: bool
) -> Overrides:
    names = [source.name for source in sources]
    # Inference does not see an id that is no evidence, and would call that column unknown.
    only_ids = {source.origin.id for source in sources}.difference(*(f.columns for f in frames.values()))
    headers = {header for frame in frames.values() for header in frame.columns}
    return Overrides(
        on=tuple(part for name in settings.on for part in ([name] if name in headers else name.split(","))),
        aliases=settings.aliases,
        placeholders=tuple(settings.placeholders),
        kinds=settings.kinds,
        ignore=tuple(column for column in settings.ignore if column not in only_ids),
        use=tuple(settings.use),
        pairings=tuple(
            {source: tuple(columns) for source, columns in _by_source(pairing, names, link).items()}
            for pairing in settings.pairings
        ),
    )


def _by_source(given: Mapping[str, T], names: Sequence[str], link: bool) -> dict[str, T]:
    """Check the user's source names. In a link, "left" and "right" serve too."""
    meanings = (dict(zip(SIDES, names, strict=True)) if link else {}) | {name: name for name in names}
    for name in given:
        if name not in meanings:
            raise unknown_name("there is no source", name, names)
    return {meanings[name]: value for name, value in given.items()}
