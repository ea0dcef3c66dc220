"""The Project object: a run's results, and the ways to improve, check and use them."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar, Unpack, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.clustering.decisions import Preview
from samewise.clustering.thresholds import Targets, Thresholds
from samewise.errors import SamewiseError
from samewise.evaluation.audit.store import Audits
from samewise.evaluation.scores import Evaluation, evaluate, read_truth
from samewise.learning.answer_log import reviewer
from samewise.learning.identity import Identities
from samewise.learning.label_store import Status, verdict_of
from samewise.pipeline.prepare import Progress
from samewise.pipeline.results import decisions, frames
from samewise.pipeline.results.decisions import sure_groups
from samewise.pipeline.results.frames import Directory, joined, unmatched
from samewise.pipeline.results.outline import SourceOutline, outline
from samewise.pipeline.results.pair import Pair, placed
from samewise.pipeline.results.references import blaming, read_pairs, read_table, rows_of
from samewise.pipeline.results.run import Run
from samewise.pipeline.results.summary import Summary, counted, notes, summarise
from samewise.pipeline.settings import Choices, Settings
from samewise.project.amending import Amended, add, remove
from samewise.project.catalogue import Catalogue
from samewise.project.folder.destination import LINK_OUTPUTS, OUTPUTS
from samewise.project.labelling import edits
from samewise.project.labelling import tables as listing
from samewise.project.labelling.differences import Line, lines
from samewise.project.labelling.session import Approach, Desk, LabellingSession, Tally, to_review
from samewise.project.labelling.tables import Imported, escalated, export_labels, flagged, import_labels
from samewise.project.state import ProjectState, silent
from samewise.tables.columns import unknown_name
from samewise.tables.disk import check_is_spare
from samewise.tables.export import replacing
from samewise.tables.inputs import ReadOptions
from samewise.tables.places import check_is_no_url, place_of
from samewise.tables.source import reread

if TYPE_CHECKING:
    from samewise.evaluation.audit.audit import Audit, Auditor
    from samewise.evaluation.audit.certificate import Certificate
    from samewise.explain.descriptions.description import Description
    from samewise.explain.descriptions.partitions import Level
    from samewise.explain.explanation import Explanation
    from samewise.explain.suspicious.ranking import Ranking
    from samewise.pipeline.lookup import Lookups, Match
    from samewise.project.exports import Output, Written
    from samewise.project.merging.table import Merged

KINDS = ("train", "review")
Answerer = Callable[[Pair], bool | None]
REPORT = "report.html"
Frame = TypeVar("Frame")


class Project:
    """The results of a run, and the ways to improve, check and use them. See `dedupe`, `link` and `open`."""

    def __init__(self, state: ProjectState) -> None:
        self._state = state
        self.folder = state.folder

    def __repr__(self) -> str:
        rows, entities = sum(self.summary.rows.values()), self.summary.entities
        return f"<Project: {counted(rows, 'row')}, {counted(entities, 'entity', 'entities')}>"

    @property
    def entities(self) -> pl.DataFrame:
        """Every input row once, with its entity, as in entities.csv."""
        return self._state.view(frames.entities)

    @property
    def pairs(self) -> pl.DataFrame:
        """The pairs worth a look, with their scores and decisions, as in pairs.csv."""
        return self._state.view(frames.pairs)

    @property
    def joined(self) -> pl.DataFrame:
        """After a link, each left row beside each right row that it matches, as in joined.csv."""
        return joined(self._linked_run)

    @property
    def unmatched_left(self) -> pl.DataFrame:
        """After a link, the left rows that match nothing on the right."""
        return unmatched(self._linked_run, 0)

    @property
    def unmatched_right(self) -> pl.DataFrame:
        """After a link, the right rows that match nothing on the left."""
        return unmatched(self._linked_run, 1)

    @property
    def summary(self) -> Summary:
        """The counts, and what was decided about the columns and sources."""
        return self._state.view(summarise)

    @property
    def notes(self) -> list[str]:
        """What was skipped or guessed in reading the files and saving the results."""
        return [
            *notes(self._state.current()),
            *listing.notes(self._state.label_store),
            *self._state.remarks,
        ]

    def evaluate(self, truth: object) -> Evaluation:
        """Score the entities against a path or table of `id,entity` or `left_id,right_id`."""
        run = self._state.current()
        return evaluate(run, read_truth(truth, run))

    def run(
        self, *, saved_rows: bool = False, progress: Progress | None = None, **choices: Unpack[Choices]
    ) -> Self:
        """Match again, from the files and settings as they are now, and return this project."""
        read = None if saved_rows else reread
        self._state.match_again(Settings.parse(choices), progress or silent, read)
        return self

    @property
    def unseen_answers(self) -> int:
        """How many answers were given, changed or withdrawn since the results were worked out."""
        self._state.reload()
        return self._state.unseen_answers

    def update(self, progress: Progress | None = None) -> Self:
        """Take the unseen answers into the results, and return this project."""
        self._state.update(progress or silent)
        return self

    @property
    def _linked_run(self) -> Run:
        if not self._state.run.link:
            raise SamewiseError("only a project made by link has joined and unmatched rows; see entities")
        return self._state.current()

    _queued: tuple[Run, NDArray[np.integer]] | None = None

    @property
    def reviewers(self) -> int:
        """How many people must give the same answer before it counts: 1 or 2. It can be set."""
        return self._state.label_store.log.reviewers

    @reviewers.setter
    def reviewers(self, count: int) -> None:
        self._state.label_store.log.reviewers = count

    @property
    def escalated(self) -> pl.DataFrame:
        """The pairs that two reviewers could not settle, with what each said. They wait for a third."""
        desk = self._desk()
        return escalated(desk.run, desk.label_store)

    @property
    def flagged(self) -> pl.DataFrame:
        """The answers about a record that has since changed or gone."""
        desk = self._desk()
        return flagged(desk.run, desk.label_store)

    def question(self, kind: str = "train", who: str | None = None) -> Pair | None:
        """A pair that no other reviewer has in hand, or None. It stays the same until it is answered."""
        if kind not in KINDS:
            raise unknown_name("there is no kind of question", str(kind), KINDS)
        desk = self._desk(who)
        pair = self._asked.get((kind, desk.who))
        if not (pair and pair.is_at_its_rows(desk.run) and desk.keep(pair.rows)):
            if kind == "review":
                rows = desk.take(desk.from_list(self._queue(desk.run)))
            else:
                background_learner = self._state.background_learner(Approach())
                rows = desk.take(desk.training(background_learner, patient=False))
            pair = self._asked[kind, desk.who] = Pair.of(desk.run, *rows) if rows else None
        return pair

    def tell(self, pair: Pair | tuple[object, object], same: bool | None, who: str | None = None) -> Status:
        """Answer for a pair or two ids; None is "unsure". Returns "settled", "waiting" or "escalated"."""
        desk = self._desk(who)
        # A page sends back only the ids, and row numbers may have passed to other rows since it was drawn.
        theirs = (each for (_, name), each in self._asked.items() if each and name == desk.who)
        pair = next((each for each in theirs if each.references == pair), pair)
        return desk.give([(placed(pair, desk.run), verdict_of(same))])

    def undo(self, who: str | None = None) -> Pair | None:
        """Take back this reviewer's last answer, split, join or import, and return its first pair."""
        return self._desk(who).undo()

    def split(self, id: object, who: str | None = None) -> Status:
        """Say that a record is none of the others in its entity."""
        desk = self._desk(who)
        [row] = rows_of(pl.Series([str(id).strip()]), None, desk.run).tolist()
        return desk.give(edits.split(desk.run, desk.label_store.standing(), row))

    def join(self, one: object, other: object, who: str | None = None) -> Status:
        """Say that the entities of these two records are one."""
        desk = self._desk(who)
        return desk.give(edits.join(desk.run, desk.label_store.standing(), *placed((one, other), desk.run)))

    def _desk(self, who: str | None = None) -> Desk:
        self._state.reload()
        return Desk(self._state.run, self._state.label_store, reviewer(who))

    @cached_property
    def _asked(self) -> dict[tuple[str, str], Pair | None]:
        return {}

    def _queue(self, run: Run) -> NDArray[np.integer]:
        if self._queued is None or self._queued[0] is not run:
            self._queued = run, to_review(run)
        return self._queued[1]

    @property
    def answers(self) -> pl.DataFrame:
        """The answers that stand, oldest first, with who gave each and when."""
        self._state.reload()
        label_store = self._state.label_store
        return listing.answers(self._state.run, label_store, label_store.standing())

    @property
    def contradictions(self) -> pl.DataFrame:
        """Answers that cannot all be right: under each number, a "no" and then a chain of "yes"."""
        return listing.contradictions(self._state.update(), self._state.label_store)

    @property
    def importance(self) -> dict[str, float]:
        """How much each field matters to the scores, the most important first."""
        by_field = self._state.background_learner().active_learner().importance()
        return dict(sorted(by_field.items(), key=lambda item: -item[1]))

    def label(
        self,
        answer: Answerer | None = None,
        budget: int = 100,
        among: object = None,
        *,
        review: bool = False,
        strategy: object = None,
        learner: object = None,
        seed: int = 0,
        who: str | None = None,
        progress: Progress | None = None,
    ) -> Tally:
        """Call `answer(pair)` at most `budget` times, or ask the person, and learn from what is said."""
        if answer is not None and not callable(answer):
            raise SamewiseError(
                "answer must be a function of a pair; a table of labels goes to import_labels"
            )
        if review and (among is not None or strategy is not None):
            raise SamewiseError(
                "review takes its questions from the review queue; leave out among and strategy"
            )
        state = self._state
        state.reload()
        rows = None if among is None else read_pairs(among, state.run, "among")[1]
        approach = Approach.checked(strategy, seed, rows)
        if learner is not None:
            state.configs.learn_with(learner)
        queue = to_review(state.run) if review else None
        session = LabellingSession(
            state.run, state.label_store, state.background_learner(approach), budget, who, queue
        )
        try:
            if answer is None:
                from samewise.project.labelling.interview import interview

                interview(session)
            else:
                session.put_to(answer)
        finally:
            session.close()
            state.current(progress or silent)
        return session.tally

    def score(self, pairs: object) -> pl.DataFrame:
        """These `left_id,right_id` rows, candidates or not, with `score` and the best guess, `match`."""
        given, rows = read_pairs(pairs, self._state.run, "pairs")
        if not len(rows):
            return given.with_columns(score=pl.Series(dtype=pl.Float64), match=pl.Series(dtype=pl.Boolean))
        scores, match = self._state.background_learner().active_learner().score(rows)
        return given.with_columns(score=frames.rounded(scores), match=pl.Series(match, dtype=pl.Boolean))

    def import_labels(
        self,
        table: object,
        *,
        learner: object = None,
        who: str | None = None,
        progress: Progress | None = None,
    ) -> Imported:
        """Take `left_id,right_id,label` rows as answers, all of them or none, and learn from them."""
        self._state.reload()
        if learner is not None:
            self._state.configs.learn_with(learner)
        imported = import_labels(table, self._state.run, self._state.label_store, who)
        self._state.current(progress or silent)
        return imported

    def export_labels(self, path: str | os.PathLike[str]) -> int:
        """Write the answers that stand as a CSV file of `left_id,right_id,label`, and count them."""
        file, answers = Path(path).expanduser(), self.answers
        check_is_spare(file, self.folder, [source.origin.path for source in self._state.run.sources])
        export_labels(answers, self._state.run, file)
        return answers.height

    def oracle(self, truth: object) -> Answerer:
        """A function for `label` that answers from a known truth, given as to `evaluate`."""
        self._state.reload()
        run = self._state.run
        known = read_truth(truth, run)
        return lambda pair: known.says(*placed(pair, run))

    @property
    def thresholds(self) -> Thresholds:
        """The scores from which a pair is up for review, and from which it is a match."""
        return self._state.view(decisions.ruling).thresholds

    @property
    def review_queue(self) -> pl.DataFrame:
        """One pair for each question that the review must answer, the most useful first."""
        return self._state.view(decisions.review_queue)

    @property
    def conflicts(self) -> pl.DataFrame:
        """The pairs in which a rule overruled the model, an answer or another rule, or gave way."""
        return self._state.view(decisions.conflicts)

    def tradeoff(self) -> pl.DataFrame:
        """The review work and the expected errors, for ever wider bands of review."""
        return self._state.view(decisions.tradeoff)

    def preview(self, review_from: float | None = None, match_from: float | None = None) -> Preview:
        """The review work and expected errors with these thresholds, or the present ones. Nothing changes."""
        given = Settings.parse({"review_from": review_from, "match_from": match_from}).targets
        changes = {key: value for key, value in asdict(given).items() if value is not None}
        return self._state.view(decisions.scored).preview(replace(self.thresholds, **changes))

    def decide(
        self,
        *,
        precision: float | None = None,
        recall: float | None = None,
        review_budget: int | None = None,
        error_budget: float | None = None,
        match_from: float | None = None,
        review_from: float | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Apply these needs in place of any stated before, and keep them. With none, the default applies."""
        targets = asdict(Targets(precision, recall, review_budget, match_from, review_from, error_budget))
        given = Settings.parse({key: False if value is None else value for key, value in targets.items()})
        self._state.match_again(given, progress or silent)
        return self

    @property
    def certificates(self) -> list["Certificate"]:
        """What every audit found, oldest first. Each says whether it is about the results as they are."""
        return self._auditor.certificates()

    @property
    def audit_in_progress(self) -> "Audit | None":
        """The audit that is open, if one is."""
        return self._auditor.in_progress()

    def open_audit(self, budget: int = 300, *, seed: int | None = None) -> "Audit":
        """The open audit, or else a new one, to be taken step by step: `ask`, `answer`, `undo`, `close`."""
        from samewise.evaluation.audit.audit import Request

        request = Request.checked(budget, None, seed)
        return self.audit_in_progress or self._auditor.open(request)

    def audit(
        self,
        answer: Callable[[Pair], bool | None] | None = None,
        budget: int = 300,
        precision: float | None = None,
        *,
        seed: int | None = None,
        who: str | None = None,
        progress: Progress | None = None,
    ) -> "Certificate":
        """Call `answer(pair)` on at most `budget` random pairs, or ask the person, and bound the error.

        With a `precision`, also raise the threshold as far as it takes to certify that. Such an audit stays
        open, since its answers would change the entities that it is about.
        """
        from samewise.evaluation.audit.audit import Request

        if answer is not None and not callable(answer):
            raise SamewiseError(f"answer must be a function of a pair, not {type(answer).__name__}")
        request, progress = Request.checked(budget, precision, seed), progress or silent
        self._state.current(progress)
        audit = self._auditor.ready(request)
        if answer is None:
            from samewise.project.labelling.interview import audit_interview

            audit_interview(audit, request.budget, who)
        else:
            audit.put_to(answer, request.budget, who)
        if match_from := self._auditor.threshold_due(audit):
            self._state.match_again(Settings.parse({"match_from": match_from}), progress)
        if audit.answered >= audit.budget and audit.plan.target is None:
            audit.end()
            self._state.current(progress)
        return audit.bounds

    @cached_property
    def _auditor(self) -> "Auditor":
        # Imported late, since the engine would slow the start of every other command.
        from samewise.evaluation.audit.audit import Auditor, Setting
        from samewise.evaluation.audit.snapshot import Names

        state = self._state
        last: Setting | None = None

        def setting() -> Setting:
            nonlocal last
            state.reload()
            if last is None or last.run is not state.run:
                last = Setting(state.run, state.label_store, Identities(state.run.sources))
            return last

        return Auditor(Audits(self.folder), setting, lambda: state.view(Names), state.matcher)

    def lookup(
        self, record: Mapping[str, object] | str, limit: int = 5, source: str | None = None
    ) -> "list[Match]":
        """The entities that a whole or partial record may belong to, best first. There may be none."""
        return self.lookup_many([record], limit, source)[0]

    def lookup_many(self, records: object, limit: int = 5, source: str | None = None) -> "list[list[Match]]":
        """`lookup` for each of a list of records, or each row of a table or file."""
        if place_of(records) or hasattr(records, "columns"):
            with blaming(records, "the records"):
                listed = read_table(records).to_dicts()
        elif isinstance(records, Iterable) and not isinstance(records, Mapping):
            listed = list(records)
        else:
            raise SamewiseError("give a list of records, a table or a path; one record goes to lookup")
        return self._state.view(self._lookups)(listed, limit, source)

    def _lookups(self, run: Run) -> "Lookups":
        from samewise.pipeline.lookup import Lookups

        return Lookups(run, self._state.matcher())

    def add(
        self,
        table: object,
        source: str | None = None,
        *,
        progress: Progress | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Amended:
        """Take in new and changed rows: a path, a table, or a list of mappings from column to value."""
        return add(self._state, table, source, reading, progress or silent)

    def remove(self, ids: object, source: str | None = None, *, progress: Progress | None = None) -> Amended:
        """Take out the rows with these ids, and with them every trace of their values in the folder."""
        return remove(self._state, ids, source, progress or silent)

    @property
    def changes(self) -> pl.DataFrame:
        """What has happened to the entities since the first run, oldest first, as in changes.csv."""
        return self._state.current().changes

    def entity(self, id: int | str) -> pl.DataFrame:
        """An entity's rows, as in `entities`. A retired id gives the entity that its rows are in now."""
        rows = self._state.view(Directory).rows_of_id(id)
        return self._state.view(frames.entities)[rows]

    def merge(
        self,
        path: str | os.PathLike[str] | None = None,
        rules: Mapping[str, str] | None = None,
        best_guess: bool = False,
        *,
        default: str = "common",
        origins: bool = True,
        replace: bool = False,
        progress: Progress | None = None,
    ) -> "Merged":
        """Fuse each entity's rows into one, and write them to a file or a database URL if one is named.

        `rules` maps columns to rules. Rows under review stay apart, unless `best_guess`.
        """
        from samewise.project.merging.table import merge

        output, report = None if path is None else self._output(path, replace), progress or silent
        run = self._state.update(report)
        report("Merging")
        merged = merge(run, run.entity_ids if best_guess else sure_groups(run), rules or {}, default, origins)
        if output is None:
            return merged
        report(f"Writing {output.place.name}")
        return dataclasses.replace(merged, notes=merged.notes + output.write(merged.table).notes)

    def survivors(self, rules: str | Sequence[str] = (), best_guess: bool = False) -> pl.DataFrame:
        """For every row, the row to fold it into, chosen by these rules in turn and then by completeness."""
        from samewise.project.merging.table import survivors

        run = self._state.update()
        return survivors(run, run.entity_ids if best_guess else sure_groups(run), rules)

    def export(
        self,
        path: str | os.PathLike[str],
        what: str = "entities",
        *,
        survivor: str | Sequence[str] = (),
        best_guess: bool = False,
        replace: bool = False,
        progress: Progress | None = None,
    ) -> "Written":
        """Write "entities", "pairs", "survivors", "review" or another result to a file or a database URL."""
        from samewise.project.exports import review_sheet

        outputs = LINK_OUTPUTS if self._state.run.link else OUTPUTS
        tables = {name.removesuffix(".csv"): make for name, make in outputs.items()}
        tables["survivors"] = lambda _: self.survivors(survivor, best_guess)
        if what not in (known := [*tables, "review"]):
            raise unknown_name("this project has no table", what, known)
        if what != "survivors" and (survivor or best_guess):
            raise SamewiseError("--survivor and --best-guess are only for survivors; add --what survivors")
        output, report = self._output(path, replace), progress or silent
        run = self._state.update(report)
        report(f"Writing {output.place.name}")
        return output.write(*review_sheet(run)) if what == "review" else output.write(tables[what](run))

    def attach(self, frame: Frame, source: str | None = None) -> Frame:
        """A copy of your pandas, polars or Arrow table, with each row's `_entity` and `_confidence`."""
        from samewise.project.exports import attach

        return cast(Frame, attach(self._state.current(), frame, source))

    def _output(self, path: str | os.PathLike[str], replace: bool) -> "Output":
        from samewise.project.exports import Output

        self._state.reload()
        return Output(path, replace, self.folder, self._state.run.sources)

    def explain(self, left: str | int, right: str | int) -> "Explanation":
        """Why two records, each an id or `source:id`, are together or apart, and what made their score."""
        from samewise.explain.explanation import explain

        matcher = self._state.matcher()
        return explain(self._state.run, matcher, self._state.label_store, left, right)

    def report(self, path: str | os.PathLike[str] | None = None, *, values: bool = True) -> Path:
        """Write one HTML file, by default report.html in the folder. Without `values` it is safe to share."""
        from samewise.explain.report.page import SUSPECTS, Findings, page

        file, run = self._report_file(path), self._state.current()
        check_is_spare(file, self.folder, [source.origin.path for source in run.sources])
        matcher = None
        with suppress(SamewiseError):  # the scores came from a classifier object, and the rest can be told
            matcher = self._state.matcher()
        suspicious = self.suspicious(SUSPECTS) if matcher else None
        found = Findings(
            run, self._state.label_store, self._state.remarks, self.certificates, matcher, suspicious
        )
        with replacing(file) as draft:
            draft.write(page(found, values).encode(errors="replace"))
        return file

    def _report_file(self, path: str | os.PathLike[str] | None) -> Path:
        if path is None:
            if self.folder is None:
                raise SamewiseError("this project has no folder; give the report a path")
            return self.folder / REPORT
        file = Path(path).expanduser()
        check_is_no_url(file)  # before the next error can quote it
        if file.suffix.lower() not in (".html", ".htm"):
            raise SamewiseError(f"the report is a web page; end the name {file} in .html")
        return file

    def describe(
        self,
        coverage: float = 1.0,
        degree: "Level" = "low",
        diversity: "Level" = "low",
        *,
        top: int = 1,
        strict: bool = False,
        columns: Sequence[str] | None = None,
        by: str | None = None,
        entities: Sequence[object] | None = None,
    ) -> "list[Description]":
        """The best descriptions: at high coverage what each entity is, and under 0.5 what is odd in it."""
        from samewise.explain.descriptions.partitions import Preferences
        from samewise.explain.descriptions.subjects import Subject

        preferences = Preferences(coverage, degree, diversity, top, strict)
        subject = self._state.view(Subject.of_run)
        if by is None and entities is not None:
            entities = self._present([entities] if isinstance(entities, str | int) else entities)
        return subject.describe(preferences, by, columns, entities)

    def suspicious(self, limit: int | None = None, *, by: str | None = None) -> pl.DataFrame:
        """The entities that may hold two different things, worst first, each with its odd row and why."""
        ranking = self._state.view(self._rank) if by is None else self._rank(self._state.current(), by)
        return ranking.frame(limit)

    def _present(self, entities: Sequence[object]) -> list[object]:
        """A retired id stands for the entity that its rows are in now."""
        run = self._state.current()
        retired, rows_of = set(map(str, run.ids.retired.tolist())), Directory(run).rows_of_id
        return [run.entity_ids[rows_of(str(id))[0]] if str(id) in retired else id for id in entities]

    def _rank(self, run: Run, by: str | None = None) -> "Ranking":
        from samewise.explain.descriptions.subjects import Subject
        from samewise.explain.suspicious.ranking import rank

        keys = None if by is None else self._state.view(Subject.of_run).keys(by)
        return rank(run, self._state.matcher(), self._state.label_store.standing(), keys)

    @property
    def catalogue(self) -> Catalogue:
        """The entities, to search by any words of their records."""
        return self._state.view(Catalogue)

    @property
    def outline(self) -> list[SourceOutline]:
        """Each source's columns, with examples and what they were taken to hold."""
        run = self._state.current()
        return outline(run.sources, run.schema)

    def differences(self, pair: Pair) -> list[Line]:
        """A pair's values side by side, with the words and letters that differ marked."""
        return list(lines(pair, self._state.run))
