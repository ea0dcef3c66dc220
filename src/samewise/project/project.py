"""The Project object: a run's results, and the ways to improve, check and use them."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import cached_property
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar, Unpack, cast

import polars as pl

from samewise.clustering.decisions import Preview, ScoredPairs
from samewise.clustering.policy import HOPELESS, Targets, Thresholds
from samewise.errors import SamewiseError, whole_number
from samewise.evaluation.scores import Evaluation, evaluate, read_truth
from samewise.learning.answer_log import ActionKind, reviewer
from samewise.learning.label_store import LabelStore, Status
from samewise.pipeline.prepare import Progress
from samewise.pipeline.results import decisions, frames
from samewise.pipeline.results.decisions import sure_groups
from samewise.pipeline.results.frames import Directory, joined, unmatched
from samewise.pipeline.results.pair import Pair, placed
from samewise.pipeline.results.references import blaming, read_pairs, read_table
from samewise.pipeline.results.run import Run, Update
from samewise.pipeline.results.summary import SourceOutline, Summary, notes, outline, summarise
from samewise.pipeline.settings import Choices, Settings
from samewise.project.amending import REPORT, Amended, add, remove
from samewise.project.catalogue import Catalogue
from samewise.project.folder.destination import LINK_OUTPUTS, OUTPUTS
from samewise.project.labelling import actions
from samewise.project.labelling import tables as listing
from samewise.project.labelling.actions import Edit, SideEffects
from samewise.project.labelling.differences import Line, lines
from samewise.project.labelling.questions import QuestionOptions, ReviewQueue
from samewise.project.labelling.session import LabellingSession, Tally
from samewise.project.labelling.tables import Imported, export_labels, import_labels
from samewise.project.state import ProjectState, silent
from samewise.tables.columns import unknown_name
from samewise.tables.disk import check_is_spare
from samewise.tables.inputs import ReadOptions
from samewise.tables.places import check_is_no_url, place_of
from samewise.tables.source import reread
from samewise.wording import counted, notebook_html

if TYPE_CHECKING:
    from samewise.evaluation.audit.audit import Audit, Auditor
    from samewise.evaluation.audit.certificate import Certificate
    from samewise.explain.descriptions.description import Description
    from samewise.explain.descriptions.partitions import Level
    from samewise.explain.explanation import Explanation
    from samewise.explain.suspicious import Ranking
    from samewise.pipeline.lookup import Lookups, Match
    from samewise.project.exports import Output, Written
    from samewise.project.merging.table import Merged

Answerer = Callable[[Pair], bool | None]
Frame = TypeVar("Frame")


class Project:
    """The results of a run, and the ways to improve, check and use them. See `dedupe`, `link` and `open`."""

    def __init__(self, state: ProjectState) -> None:
        self._state = state
        self.folder = state.folder
        self._sessions: dict[tuple[str, str], LabellingSession] = {}

    def __repr__(self) -> str:
        rows, entities = sum(self.summary.rows.values()), self.summary.entities
        return f"<Project: {counted(rows, 'row')}, {counted(entities, 'entity', 'entities')}>"

    def _repr_html_(self) -> str:
        summary = self.summary
        columns = [(source, *each) for source in summary.rows for each in summary.columns(source).items()]
        sentences = ["Samewise project", *summary.sentences(), *(f"Note: {note}" for note in self.notes)]
        return notebook_html(sentences, [("source", "column", "holds"), *columns])

    # Results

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
            *listing.notes(self._state.run, self._state.label_store),
            *self._state.remarks,
        ]

    def evaluate(self, truth: object) -> Evaluation:
        """Score the entities against a path or table of `id,entity` or `left_id,right_id`."""
        run = self._state.current()
        return evaluate(run, read_truth(truth, run))

    def run(
        self,
        *,
        saved_rows: bool = False,
        replace: bool = False,
        progress: Progress | None = None,
        **choices: Unpack[Choices],
    ) -> Self:
        """Match again, from the files and settings as they are now, and return this project."""
        read = None if saved_rows else reread
        self._state.match_again(Settings.parse(choices), progress or silent, read, replace)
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

    # Answers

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
        return listing.escalated(*self._answered())

    @property
    def flagged(self) -> pl.DataFrame:
        """The answers about a record that has since changed or gone."""
        return listing.flagged(*self._answered())

    def session(self, kind: str = "train", who: str | None = None) -> LabellingSession:
        """One reviewer's "train", "review", "unsure", "contradiction" or "audit" questions, step by step."""
        key = kind, reviewer(who)
        if key not in self._sessions:
            self._sessions[key] = LabellingSession(self._state, lambda: self._auditor, kind, who)
        return self._sessions[key]

    def question(self, kind: str = "train", who: str | None = None) -> Pair | None:
        """A pair that no other reviewer has in hand, or None. It stays the same until it is answered."""
        question = self.session(kind, who).ask()
        return question.pair if question else None

    def tell(self, pair: Pair | tuple[object, object], same: bool | None, who: str | None = None) -> Status:
        """Answer for a pair or two ids; None is "unsure". Returns "settled", "waiting" or "escalated"."""
        asking = [each for each in self._sessions.values() if each.is_asking(pair)]
        own = [each for each in asking if each.who == reviewer(who)] or [self.session("train", who)]
        return own[0].answer(pair, same)

    def split(self, id: object, who: str | None = None) -> Status:
        """Take a record and its odd group, or a list of records, out of their entity."""
        run, label_store = self._answered()
        is_list = isinstance(id, list | tuple | set | pl.Series)
        rows = actions.rows_of_ids(run, list(cast(Iterable[object], id)) if is_list else [id])
        if not is_list and actions.may_have_odd_group(run, rows[0]):
            # The group is the one that `suspicious` showed. A run that kept no index has shown none.
            with self._state.holding(), suppress(SamewiseError):
                rows += self._state.view(self._rank).odd_group(rows[0])
        return self._act(ActionKind.SPLIT, actions.split(run, label_store.standing(), rows), who)

    def join(self, one: object, other: object, who: str | None = None) -> Status:
        """Say that the entities of these two records are one."""
        run, label_store = self._answered()
        edit = actions.join(run, label_store.standing(), *placed((one, other), run))
        return self._act(ActionKind.JOIN, edit, who)

    def confirm(self, id: object, who: str | None = None) -> Status:
        """Say that this record's entity is right."""
        run, label_store = self._answered()
        edit = actions.confirm(run, label_store.standing(), *actions.rows_of_ids(run, [id]))
        return self._act(ActionKind.CONFIRM, edit, who)

    def actions(self, who: str | None = None, entity: int | str | None = None) -> pl.DataFrame:
        """What can be undone, newest first."""
        run, label_store = self._answered()
        rows = None if entity is None else set(Directory(run).rows_of_id(entity).tolist())
        return listing.actions(run, label_store, who, rows)

    def undo(self, who: str | None = None, action: int | None = None) -> Pair | None:
        """Take back one of this reviewer's `actions`, by default their last, and return its first pair."""
        run, label_store = self._answered()
        entry = label_store.undo(reviewer(who), action)
        left, right = label_store.rows(entry) if entry else (None, None)
        return None if left is None or right is None else Pair.of(run, left, right)

    @property
    def side_effects(self) -> SideEffects | None:
        """Which other entities changed when the results last took in answers."""
        return actions.side_effects(self._state.current(), self._state.label_store)

    def undo_update(self, who: str | None = None) -> int:
        """Take back and count the actions that the results last took in."""
        effects = self.side_effects
        for action in (numbers := effects.actions if effects else ()):
            self._state.label_store.cancel(action, reviewer(who))
        return len(numbers)

    def _act(self, kind: ActionKind, edit: Edit, who: str | None) -> Status:
        self._state.label_store.append(edit, reviewer(who), self._state.run.schema, kind)
        return self._state.label_store.case(*edit[0][0]).status

    def _answered(self) -> tuple[Run, LabelStore]:
        """Return the run as it was last saved, and the answers, without taking new ones in."""
        self._state.reload()
        return self._state.run, self._state.label_store

    @property
    def answers(self) -> pl.DataFrame:
        """The answers that stand, oldest first, with who gave each and when."""
        run, label_store = self._answered()
        return listing.answers(run, label_store, label_store.standing())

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
        budget: int | None = 100,
        among: object = None,
        *,
        review: bool = False,
        unsure: bool = False,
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
        if (review or unsure) and (among is not None or strategy is not None or (review and unsure)):
            raise SamewiseError(
                "review and unsure each choose the questions; give one, and no among or strategy"
            )
        state, progress = self._state, progress or silent
        state.reload()
        rows = None if among is None else read_pairs(among, state.run, "among")[1]
        options = QuestionOptions.checked(strategy, seed, rows)
        if learner is not None:
            state.learn_with(learner)
        kind = "review" if review else "unsure" if unsure else "train"
        session = LabellingSession(state, lambda: self._auditor, kind, who, options, progress)
        try:
            _put(session, answer, inf if budget is None else whole_number("budget", budget))
        finally:
            session.close()
            state.current(progress)
        return session.tally

    def score(self, pairs: object) -> pl.DataFrame:
        """These `left_id,right_id` rows, candidates or not, with `score` and the best guess, `match`."""
        given, rows = read_pairs(pairs, self._state.run, "pairs")
        if not len(rows):
            return given.with_columns(score=pl.Series(dtype=pl.Float64), match=pl.Series(dtype=pl.Boolean))
        from samewise.pipeline.lookup import RowPairs

        matcher = self._state.matcher()
        scores, _, match = RowPairs(self._state.run, matcher, self._state.label_store.standing()).decide(
            *rows.T
        )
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
            self._state.learn_with(learner)
        imported = import_labels(table, self._state.run, self._state.label_store, who)
        self._state.current(progress or silent)
        return imported

    def export_labels(self, path: str | os.PathLike[str]) -> int:
        """Write the answers that stand as a CSV file of `left_id,right_id,label`, and count them."""
        file, answers = Path(path).expanduser(), self.answers
        check_is_spare(file, self.folder, [source.origin.path for source in self._state.run.sources])
        export_labels(self._state.label_store, self._state.run, file)
        return answers.height

    def oracle(self, truth: object) -> Answerer:
        """A function for `label` that answers from a known truth, given as to `evaluate`."""
        self._state.reload()
        run = self._state.run
        known = read_truth(truth, run)
        return lambda pair: known.says(*placed(pair, run))

    # Thresholds

    @property
    def thresholds(self) -> Thresholds:
        """The scores from which a pair is up for review, and from which it is a match."""
        return self._state.current().resolution.policy.thresholds

    @property
    def review_queue(self) -> pl.DataFrame:
        """One pair for each question that the review must answer, the most useful first."""
        return decisions.with_ids(self._state.current(), self._review_questions(), "settles")

    def _review_questions(self) -> pl.DataFrame:
        return self._state.view(ReviewQueue).questions(self._state.label_store)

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
        self._state.update()  # even if answers are held back, since applying the thresholds takes them in
        thresholds = replace(self.thresholds, **changes)
        is_listed = thresholds.review_from >= min(HOPELESS, self.thresholds.review_from)
        return self._state.view(decisions.scored if is_listed else self._every_pair).preview(thresholds)

    def _every_pair(self, run: Run) -> ScoredPairs:
        """Decide the pairs again with all up for review, since a run lists no hopeless ones."""
        return decisions.scored(self._state.trial(_only(Targets(review_from=0))))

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
        targets = Targets(precision, recall, review_budget, match_from, review_from, error_budget)
        self._state.decide(_only(targets), progress or silent)
        return self

    # Audits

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
        _put(LabellingSession(self._state, lambda: self._auditor, "audit", who), answer, request.budget)
        if match_from := self._auditor.threshold_due(audit):
            self._state.decide(Settings.parse({"match_from": match_from}), progress)
        if audit.answered >= audit.budget and audit.plan.target is None:
            audit.end()
            self._state.current(progress)
        return audit.bounds

    @cached_property
    def _auditor(self) -> "Auditor":
        # Imported late, since the engine would slow the start of every other command.
        from samewise.evaluation.audit.audit import Auditor

        return Auditor(self._state)

    # Lookups, and changes to the rows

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

        matcher = self._state.matcher()
        return Lookups(self._state.run, matcher)

    def add(
        self,
        table: object,
        source: str | None = None,
        *,
        replace: bool = True,
        progress: Progress | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Amended:
        """Take in new and changed rows: a path, a table, or a list of mappings from column to value."""
        return add(self._state, table, source, reading, replace, progress or silent)

    def remove(self, ids: object, source: str | None = None, *, progress: Progress | None = None) -> Amended:
        """Take out the rows with these ids, and with them every trace of their values in the folder."""
        return remove(self._state, ids, source, progress or silent)

    @property
    def changes(self) -> pl.DataFrame:
        """What has happened to the entities since the first run, oldest first, as in changes.csv."""
        return self._state.current().changes

    @property
    def last_update(self) -> Update:
        """The rows `added`, `changed` and `removed` by the last update, and its lines of `changes`."""
        return self._state.current().last_update

    def entity(self, id: int | str) -> pl.DataFrame:
        """An entity's rows, as in `entities`. A retired id gives the entity that its rows are in now."""
        rows = self._state.view(Directory).rows_of_id(id)
        return self._state.view(frames.entities)[rows]

    # Exports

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
        return dataclasses.replace(
            merged, notes=merged.notes + output.write(merged.table, merged.dtypes).notes
        )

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
        from samewise.project.exports import input_types, review_sheet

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
        if what == "review":
            sheet, form = review_sheet(run, self._review_questions())
            return output.write(sheet, form=form)
        table = tables[what](run)
        return output.write(table, input_types(run, what, table))

    def attach(self, frame: Frame, source: str | None = None) -> Frame:
        """A copy of your pandas, polars or Arrow table, with each row's `_entity` and `_confidence`."""
        from samewise.project.exports import attach

        return cast(Frame, attach(self._state.current(), frame, source))

    def _output(self, path: str | os.PathLike[str], replace: bool) -> "Output":
        from samewise.project.exports import Output

        self._state.reload()
        return Output(path, replace, self.folder, self._state.run.sources)

    # Explanations

    def explain(self, left: str | int, right: str | int) -> "Explanation":
        """Why two records, each an id or `source:id`, are together or apart, and what made their score."""
        from samewise.explain.explanation import explain

        matcher = self._state.matcher()
        return explain(self._state.run, matcher, self._state.label_store, left, right)

    def report(self, path: str | os.PathLike[str] | None = None, *, values: bool = True) -> Path:
        """Write one HTML file, by default report.html in the folder. Without `values` it is safe to share."""
        from samewise.explain.report import SUSPECTS, Findings, write_report

        file, run = self._report_file(path), self._state.current()
        check_is_spare(file, self.folder, [source.origin.path for source in run.sources])
        matcher = None
        with suppress(SamewiseError):  # the scores came from a classifier object, and the rest can be told
            matcher = self._state.matcher()
        suspicious = self.suspicious(SUSPECTS) if matcher else None
        found = Findings(
            self._state.run,
            self._state.label_store,
            self._state.remarks,
            self.certificates,
            matcher,
            suspicious,
        )
        write_report(found, file, values)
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
        """Replace each retired id with that of the entity that its rows are in now."""
        run = self._state.current()
        retired, rows_of = set(map(str, run.ids.retired.tolist())), Directory(run).rows_of_id
        return [run.entity_ids[rows_of(str(id))[0]] if str(id) in retired else id for id in entities]

    def _rank(self, run: Run, by: str | None = None) -> "Ranking":
        from samewise.explain.descriptions.subjects import Subject
        from samewise.explain.suspicious import rank

        keys = None if by is None else self._state.view(Subject.of_run).keys(by)
        matcher = self._state.matcher()
        return rank(self._state.run, matcher, self._state.label_store.standing(), keys)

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


@contextmanager
def handing_over(reader: Project, writer: Project, take: Callable[[Project], None]) -> Iterator[None]:
    """Keep a reader's lookups from waiting while a writer, in another thread, changes their folder.

    The reader answers from the old results until `take` is given a project with the new ones and their index.
    """
    reader._state.pinned = looks_up = reader._state.has_view(reader._lookups)
    try:
        yield
        if looks_up:
            successor = Project(writer._state.twin())
            successor._state.view(successor._lookups)
            take(successor)
    except BaseException:
        reader._state.pinned = False
        raise


def _only(targets: Targets) -> Settings:
    """Return settings that state these targets, and take back all others."""
    return Settings.parse({key: False if value is None else value for key, value in asdict(targets).items()})


def _put(session: LabellingSession, answer: Answerer | None, budget: float) -> None:
    """Put a session's questions to a function or, if there is none, to the person at the terminal."""
    if answer is not None:
        return session.answer_with(answer, budget)
    from samewise.project.labelling.terminal import interview

    interview(session, budget)
