"""An audit, step by step. All that it knows is in the store, so any process can take the next step."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import replace
from hashlib import blake2b
from itertools import groupby
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from samewise.errors import SamewiseError, whole_number
from samewise.evaluation.audit.certificate import Certificate, certify
from samewise.evaluation.audit.plan import Plan
from samewise.evaluation.audit.snapshot import MOST_QUESTIONS, Names, freeze
from samewise.evaluation.audit.store import Audits, Question, Sheet
from samewise.evaluation.audit.strata import Sample
from samewise.learning.answer_log import Verdict, reviewer
from samewise.learning.identity import DIGEST_BYTES, Identities
from samewise.learning.label_store import MEANINGS, LabelStore, Rows, verdict_of
from samewise.pipeline.results.pair import Pair, placed
from samewise.pipeline.results.run import Run

if TYPE_CHECKING:
    from samewise.pipeline.matcher import Matcher


class Setting(NamedTuple):
    """The project as it is now, which may no longer be the snapshot."""

    run: Run
    label_store: LabelStore
    identities: Identities


class Audit:
    def __init__(
        self, audits: Audits, number: int, setting: Callable[[], Setting], current: Callable[[], str]
    ) -> None:
        self._audits, self._number, self._setting, self._current = audits, number, setting, current

    @property
    def run(self) -> Run:
        return self._setting().run

    @property
    def plan(self) -> Plan:
        with self._audits.sheet(self._number) as sheet:
            return Plan.from_json(sheet.saved.plan)

    @property
    def budget(self) -> int:
        with self._audits.sheet(self._number) as sheet:
            return sheet.saved.budget

    @property
    def answered(self) -> int:
        with self._audits.sheet(self._number) as sheet:
            return sheet.counts()[1]

    @property
    def is_stale(self) -> bool:
        """The project's entities have changed since the audit froze them."""
        return self.plan.place_of(self._current()) is None

    @property
    def bounds(self) -> Certificate:
        """From the answers so far. Looking does not void them."""
        with self._audits.sheet(self._number) as sheet:
            saved = sheet.saved
            plan = Plan.from_json(saved.plan)
            sample = _answered(sheet, plan)
        return certify(plan, sample, self._current(), saved.is_open, saved.when)

    def ask(self, who: str | None = None) -> Pair | None:
        """This reviewer's question, until they answer it. None once the budget is answered."""
        name, setting = reviewer(who), self._setting()
        with self._audits.sheet(self._number, writing=True) as sheet:
            _check_is_open(sheet)
            # At the very end, a question that another reviewer sits on is better shared than left open.
            while waiting := sheet.free_for(name) or _draw(sheet, name) or sheet.unanswered():
                if rows := _rows(waiting, setting)[0]:
                    sheet.hold(waiting[0].number, name)
                    return Pair.of(setting.run, *rows)
                sheet.answer(waiting[0].number, Verdict.UNSURE, None, None)  # a record is gone
        return None

    def answer(self, pair: Pair | tuple[object, object], same: bool | None, who: str | None = None) -> None:
        """It is on the disk when this returns. If two reviewers answer one question, the first counts."""
        verdict, setting = verdict_of(same), self._setting()
        rows = placed(pair, setting.run)
        ends = set(setting.identities.of(rows))
        with self._audits.sheet(self._number, writing=True) as sheet:
            _check_is_open(sheet)
            if question := next(
                (each for each in sheet.unanswered() if {each.left, each.right} == ends), None
            ):
                sheet.answer(question.number, verdict, reviewer(who), _seen(setting, rows))
            elif not any({each.left, each.right} == ends for each in sheet.unlogged()):
                raise SamewiseError("the audit has not asked about this pair; answer the one that it gave")

    def put_to(self, answer: Callable[[Pair], bool | None], most: int, who: str | None) -> None:
        for _ in range(most):
            if (pair := self.ask(who)) is None:
                return
            self.answer(pair, answer(pair), who)

    def undo(self, who: str | None = None) -> Pair | None:
        """Take back this reviewer's last answer. Its pair is their next question, and is returned."""
        name, setting = reviewer(who), self._setting()
        with self._audits.sheet(self._number, writing=True) as sheet:
            _check_is_open(sheet)
            last = [each for each in sheet.unlogged() if (each.who or "").casefold() == name.casefold()][-1:]
            if not last or not (rows := _rows(last, setting)[0]):
                return None
            sheet.answer(last[0].number, None, name, None)
            sheet.hold(last[0].number, name)
        return Pair.of(setting.run, *rows)

    def close(self) -> Certificate:
        """End the audit, however far it got, and give its answers to the project."""
        self.end()
        return self.bounds

    def end(self) -> None:
        setting = self._setting()
        with self._audits.sheet(self._number, writing=True) as sheet:
            answers = sheet.unlogged()
            _log(zip(answers, _rows(answers, setting), strict=True), setting)
            for question in answers:
                sheet.mark_logged(question.number)
            sheet.save(sheet.saved.plan, sheet.saved.budget, is_open=False)


def _check_is_open(sheet: Sheet) -> None:
    if not sheet.saved.is_open:
        raise SamewiseError("this audit has been closed; open another")


def _sample(sheet: Sheet, plan: Plan) -> tuple[Sample, int]:
    """Every question drawn, and how many of the first have all been answered."""
    drawn = sheet.drawn()
    stratum, weights, budget, verdicts = zip(*drawn, strict=True) if drawn else ((),) * 4
    sample = Sample(
        plan.strata,
        np.array(stratum, np.int64),
        np.array(weights, np.float64).reshape(len(drawn), len(plan.strata.size)),
        np.array(budget, np.int64),
        np.array([MEANINGS.get(verdict) for verdict in verdicts], np.float64),
    )
    return sample, [*verdicts, None].index(None)


def _answered(sheet: Sheet, plan: Plan) -> Sample:
    """Answers count only up to the first gap, since the questions left for later are the hard ones."""
    sample, answered = _sample(sheet, plan)
    return sample.first(answered)


def _draw(sheet: Sheet, who: str) -> list[Question]:
    saved = sheet.saved
    if sheet.counts()[0] >= saved.budget:
        return []
    plan = Plan.from_json(saved.plan)
    strata, weights = plan.next_questions(*_sample(sheet, plan), saved.budget)
    sheet.draw(strata.tolist(), weights.tolist(), saved.budget)
    return sheet.free_for(who)


def _rows(questions: list[Question], setting: Setting) -> list[Rows | None]:
    row_of = setting.identities.rows({end for each in questions for end in (each.left, each.right) if end[0]})
    return [
        (row_of[each.left], row_of[each.right]) if each.left in row_of and each.right in row_of else None
        for each in questions
    ]


def _seen(setting: Setting, rows: Rows) -> str:
    hashes = sorted(seen.hash for seen in setting.identities.seen(rows, None))
    return blake2b("".join(hashes).encode(), digest_size=DIGEST_BYTES).hexdigest()


def _log(answers: Iterable[tuple[Question, Rows | None]], setting: Setting) -> None:
    """Left out are answers about records that have changed or gone, and "unsure" where more is known."""
    setting.label_store.standing()
    kept = [
        (each.who, rows, each.verdict)
        for each, rows in answers
        if rows and each.verdict and each.seen == _seen(setting, rows)
        if each.verdict is not Verdict.UNSURE or setting.label_store.verdict(*rows) is Verdict.WITHDRAWN
    ]
    for who, theirs in groupby(sorted(kept, key=lambda each: each[0]), lambda each: each[0]):
        setting.label_store.record(
            [(Pair.of(setting.run, *rows).rows, said) for _, rows, said in theirs], who, setting.run.schema
        )


class Request(NamedTuple):
    budget: int
    precision: float | None
    seed: int | None

    @classmethod
    def checked(cls, budget: object, precision: object, seed: object) -> "Request":
        if precision is not None and not (isinstance(precision, Real) and 0 < float(precision) < 1):
            raise SamewiseError(f"precision must be above 0 and below 1, such as 0.99, not {precision!r}")
        return cls(
            whole_number("budget", budget, 1, MOST_QUESTIONS),
            None if precision is None else float(precision),
            None if seed is None else whole_number("seed", seed),
        )


class Auditor:
    """A project's audits. `names` and `matcher` are of its results, brought up to date."""

    def __init__(
        self,
        audits: Audits,
        setting: Callable[[], Setting],
        names: Callable[[], Names],
        matcher: Callable[[], "Matcher"],
    ) -> None:
        self._audits, self._setting, self._names, self._matcher = audits, setting, names, matcher

    def certificates(self) -> list[Certificate]:
        audits = (self._audit(saved.number) for saved in self._audits.all())
        return [audit.bounds for audit in audits if audit.answered]

    def in_progress(self) -> Audit | None:
        return next((self._audit(saved.number) for saved in self._audits.all() if saved.is_open), None)

    def ready(self, request: Request) -> Audit:
        """An audit with questions to ask, or only its closing left: the open one, if it serves."""
        if audit := self.in_progress():
            aim = audit.plan.target and audit.plan.target.precision
            needs_more = aim and audit.answered >= audit.budget
            if request.precision not in (None, aim) or (
                audit.is_stale and (needs_more or not audit.answered)
            ):
                audit.end()
            elif not needs_more:
                return audit
        return self.open(request)

    def open(self, request: Request) -> Audit:
        """A snapshot that has had an audit goes on with it, so that a second try gains no luck."""
        current = self._names().current
        for saved in sorted(self._audits.all(), key=lambda saved: not saved.is_open):
            if (rung := Plan.from_json(saved.plan).place_of(current)) is not None:
                self._extend(saved.number, rung, request)
                return self._audit(saved.number)
        return self._audit(self._start(request))

    def threshold_due(self, audit: Audit) -> float | None:
        """The `match_from` that would turn the results into the snapshot that was certified."""
        if audit.plan.target is None or audit.is_stale:
            return None
        certificate = audit.bounds
        goal = certificate.goal
        return goal.match_from if goal and goal.certified and not certificate.is_current else None

    def _start(self, request: Request) -> int:
        """Freeze the result, and draw every pair that may be asked about."""
        budget, precision, seed = request
        names, matcher, setting = self._names(), self._matcher(), self._setting()
        snapshot = freeze(setting.run, names, matcher, precision)
        plan, drawn = snapshot.planned(budget, precision, secrets.randbits(63) if seed is None else seed)
        pairs = [
            (stratum, left, right)
            for stratum, rows in enumerate(drawn)
            for left, right in zip(*(setting.identities.of(side.tolist()) for side in rows.T), strict=True)
        ]
        return self._audits.add(plan.to_json(), min(budget, plan.most), pairs)

    def _extend(self, number: int, rung: int, request: Request) -> None:
        with self._audits.sheet(number, writing=True) as sheet:
            plan, (drawn, answered) = replace(Plan.from_json(sheet.saved.plan), loosest=rung), sheet.counts()
            budget = min(max(answered + request.budget, drawn), plan.most)
            if request.precision and request.precision != (plan.target and plan.target.precision):
                plan = plan.aiming_at(request.precision, drawn, budget)
            sheet.save(plan.to_json(), budget, is_open=True)

    def _audit(self, number: int) -> Audit:
        return Audit(self._audits, number, self._setting, lambda: self._names().current)
