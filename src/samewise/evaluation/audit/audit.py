"""Opening an audit, asking its questions and closing it.

An audit's plan and answers are all in the store, so any process can take the next step.
"""

import secrets
from collections.abc import Callable
from dataclasses import replace
from hashlib import blake2b
from itertools import groupby
from numbers import Real
from pathlib import Path
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from samewise.errors import SamewiseError, whole_number
from samewise.evaluation.audit.certificate import Certificate, Provenance, certify
from samewise.evaluation.audit.intervals import Sample
from samewise.evaluation.audit.plan import Plan
from samewise.evaluation.audit.snapshot import MOST_QUESTIONS, Fingerprints, freeze
from samewise.evaluation.audit.store import AuditStore, AuditTransaction, Draw
from samewise.learning.answer_log import ActionKind, Verdict, reviewer
from samewise.learning.identity import DIGEST_BYTES
from samewise.learning.label_store import MEANINGS, LabelStore, Rows, Status, verdict_of
from samewise.pipeline.matcher import Matcher
from samewise.pipeline.results.pair import Pair, placed
from samewise.pipeline.results.run import Run

View = TypeVar("View")


class AuditedProject(Protocol):
    """What an audit needs of a project. Its run may no longer be the snapshot that the audit is about."""

    folder: Path | None
    run: Run
    label_store: LabelStore

    def reload(self) -> None: ...

    def view(self, make: Callable[[Run], View]) -> View: ...

    def matcher(self) -> Matcher: ...


class Audit:
    """A random sample of pairs from one snapshot of the entities, and the answers about it."""

    def __init__(self, store: AuditStore, number: int, project: AuditedProject) -> None:
        self._store, self.number, self._project = store, number, project

    def _repr_html_(self) -> str:
        return self.bounds._repr_html_()

    @property
    def plan(self) -> Plan:
        with self._store.transaction(self.number) as audit:
            return Plan.from_json(audit.saved.plan)

    @property
    def budget(self) -> int:
        with self._store.transaction(self.number) as audit:
            return audit.saved.budget

    @property
    def answered(self) -> int:
        with self._store.transaction(self.number) as audit:
            return audit.counts()[1]

    @property
    def is_stale(self) -> bool:
        """Whether the project's entities have changed since the audit froze them."""
        return self.plan.level_of(self._project.view(Fingerprints).current) is None

    @property
    def bounds(self) -> Certificate:
        """The certificate for the answers so far. Looking at it does not make it any less valid."""
        current = self._project.view(Fingerprints).current
        with self._store.transaction(self.number) as audit:
            saved, answers = audit.saved, audit.answers()
            plan = Plan.from_json(saved.plan)
            sample, first_gap = _sample(audit, plan)
        # The questions that are left for later tend to be the hard ones, so a gap cannot just be dropped.
        # While it may still be filled the sample ends there, and after that it counts as "unsure".
        size = first_gap if saved.is_open else max((each.number + 1 for each in answers), default=0)
        counted = [each for each in answers if each.number < size]
        auditors = tuple(dict.fromkeys(each.who for each in counted if each.who))
        provenance = Provenance(
            saved.is_open, saved.when, auditors, size - len(counted), self._waiting(counted)
        )
        return certify(plan, sample.first(size), current, provenance)

    def ask(self, who: str | None = None) -> Pair | None:
        """Return this reviewer's question, until they answer it, or None once the budget is answered."""
        name = reviewer(who)
        self._project.reload()
        with self._store.transaction(self.number, writing=True) as audit:
            _check_is_open(audit)
            # At the very end, a question that another reviewer holds is better shared than left open.
            while waiting := audit.free_for(name) or _draw(audit, name) or audit.unanswered():
                if rows := self._rows(waiting)[0]:
                    audit.hold(waiting[0].number, name)
                    return Pair.of(self._project.run, *rows)
                audit.answer(waiting[0].number, Verdict.UNSURE, None, None)  # a record is gone
        return None

    def answer(self, pair: Pair | tuple[object, object], same: bool | None, who: str | None = None) -> None:
        """Save an answer to the disk. If two reviewers answer one question, the first counts."""
        self._project.reload()
        verdict, rows = verdict_of(same), placed(pair, self._project.run)
        ends = set(self._project.label_store.identities.of(rows))
        with self._store.transaction(self.number, writing=True) as audit:
            _check_is_open(audit)
            if asked := [each for each in audit.unanswered() if {each.left, each.right} == ends]:
                audit.answer(asked[0].number, verdict, reviewer(who), self._hash(rows))
            elif not any({each.left, each.right} == ends for each in audit.unlogged()):
                raise SamewiseError("the audit has not asked about this pair; answer the one that it gave")

    def undo(self, who: str | None = None) -> Pair | None:
        """Take back this reviewer's last answer. Its pair is their next question, and is returned."""
        name = reviewer(who)
        self._project.reload()
        with self._store.transaction(self.number, writing=True) as audit:
            _check_is_open(audit)
            last = [each for each in audit.unlogged() if (each.who or "").casefold() == name.casefold()][-1:]
            if not last or not (rows := self._rows(last)[0]):
                return None
            audit.answer(last[0].number, None, name, None)
            audit.hold(last[0].number, name)
        return Pair.of(self._project.run, *rows)

    def close(self) -> Certificate:
        """End the audit, however far it got, give its answers to the project, and return its certificate."""
        self.end()
        return self.bounds

    def end(self) -> None:
        """Close the audit, and leave it to the caller to update the results."""
        self._project.reload()
        with self._store.transaction(self.number, writing=True) as audit:
            answers = audit.unlogged()
            self._log(answers)
            for answer in answers:
                audit.mark_logged(answer.number)
            audit.save(audit.saved.plan, audit.saved.budget, is_open=False)

    def _log(self, answers: list[Draw]) -> None:
        """Add answers to the project's, except about changed records, or "unsure" where more is known."""
        run, label_store = self._project.run, self._project.label_store
        label_store.standing()  # reads what others have added to the log
        kept = [
            (each.who, Pair.of(run, *rows).rows, each.verdict)
            for each, rows in zip(answers, self._rows(answers), strict=True)
            if rows and each.verdict and each.seen == self._hash(rows)
            if each.verdict is not Verdict.UNSURE or label_store.verdict(*rows) is Verdict.WITHDRAWN
        ]
        for who, theirs in groupby(sorted(kept, key=lambda each: each[0]), lambda each: each[0]):
            label_store.record([answer[1:] for answer in theirs], who, run.schema, ActionKind.AUDIT)

    def _waiting(self, answers: list[Draw]) -> int:
        """Count the answers that went to the project and wait there for another reviewer."""
        label_store = self._project.label_store
        logged = [each for each in answers if each.is_logged] if label_store.unfinished() else []
        return sum(
            label_store.case(*rows).status is not Status.SETTLED for rows in self._rows(logged) if rows
        )

    def _rows(self, draws: list[Draw]) -> list[Rows | None]:
        """Return the present rows of each pair, or None where a record is gone."""
        ends = {end for each in draws for end in (each.left, each.right) if end[0]}
        row_of = self._project.label_store.identities.rows(ends)
        return [
            (row_of[each.left], row_of[each.right]) if each.left in row_of and each.right in row_of else None
            for each in draws
        ]

    def _hash(self, rows: Rows) -> str:
        hashes = sorted(seen.hash for seen in self._project.label_store.identities.seen(rows, None))
        return blake2b("".join(hashes).encode(), digest_size=DIGEST_BYTES).hexdigest()


def _check_is_open(audit: AuditTransaction) -> None:
    if not audit.saved.is_open:
        raise SamewiseError("this audit has been closed; open another")


def _sample(audit: AuditTransaction, plan: Plan) -> tuple[Sample, int]:
    """Return every question drawn, and the place of the first that has no answer."""
    drawn = audit.drawn()
    stratum, weights, budget, verdicts = zip(*drawn, strict=True) if drawn else ((),) * 4
    sample = Sample(
        plan.strata,
        np.array(stratum, np.int64),
        np.array(weights, np.float64).reshape(len(drawn), len(plan.strata.size)),
        np.array(budget, np.int64),
        np.array([MEANINGS.get(verdict) for verdict in verdicts], np.float64),
    )
    return sample, [*verdicts, None].index(None)


def _draw(audit: AuditTransaction, who: str) -> list[Draw]:
    """Draw the next batch of questions, if the budget allows, and return them."""
    saved = audit.saved
    if audit.counts()[0] >= saved.budget:
        return []
    plan = Plan.from_json(saved.plan)
    strata, weights = plan.next_questions(*_sample(audit, plan), saved.budget)
    audit.draw(strata.tolist(), weights.tolist(), saved.budget)
    return audit.free_for(who)


class Request(NamedTuple):
    """The arguments of an audit."""

    budget: int
    precision: float | None
    seed: int | None

    @classmethod
    def checked(cls, budget: object, precision: object, seed: object) -> Self:
        if precision is not None and not (isinstance(precision, Real) and 0 < float(precision) < 1):
            raise SamewiseError(f"precision must be above 0 and below 1, such as 0.99, not {precision!r}")
        return cls(
            whole_number("budget", budget, 1, MOST_QUESTIONS),
            None if precision is None else float(precision),
            None if seed is None else whole_number("seed", seed),
        )


class Auditor:
    """All the audits of a project. At most one is open."""

    def __init__(self, project: AuditedProject) -> None:
        self._project, self._store = project, AuditStore(project.folder)

    def certificates(self) -> list[Certificate]:
        audits = (self._audit(saved.number) for saved in self._store.all())
        return [audit.bounds for audit in audits if audit.answered]

    def in_progress(self) -> Audit | None:
        return next((self._audit(saved.number) for saved in self._store.all() if saved.is_open), None)

    def ready(self, request: Request) -> Audit:
        """Return the open audit if it suits the request. Otherwise extend it, or replace it."""
        if audit := self.in_progress():
            aim = audit.plan.target and audit.plan.target.precision
            needs_more = aim and audit.answered >= audit.budget
            is_useless = audit.is_stale and (needs_more or not audit.answered)
            if request.precision not in (None, aim) or is_useless:
                audit.end()
            elif not needs_more:
                return audit
        return self.open(request)

    def open(self, request: Request) -> Audit:
        """Open an audit. One of the same snapshot is extended, so that a second try gains no luck."""
        current = self._project.view(Fingerprints).current
        for saved in sorted(self._store.all(), key=lambda saved: not saved.is_open):
            if (level := Plan.from_json(saved.plan).level_of(current)) is not None:
                self._extend(saved.number, level, request)
                return self._audit(saved.number)
        return self._audit(self._start(request))

    def threshold_due(self, audit: Audit) -> float | None:
        """Return the `match_from` that would turn the results into the snapshot that was certified."""
        if audit.plan.target is None or audit.is_stale:
            return None
        certificate = audit.bounds
        goal = certificate.goal
        return goal.match_from if goal and goal.certified and not certificate.is_current else None

    def _start(self, request: Request) -> int:
        """Freeze the result, draw every pair that may be asked about, and return the audit's number."""
        budget, precision, seed = request
        matcher, fingerprints = self._project.matcher(), self._project.view(Fingerprints)
        snapshot = freeze(self._project.run, fingerprints, matcher, precision)
        plan, drawn = snapshot.planned(budget, precision, secrets.randbits(63) if seed is None else seed)
        identities = self._project.label_store.identities
        pairs = [
            (stratum, left, right)
            for stratum, rows in enumerate(drawn)
            for left, right in zip(*(identities.of(side.tolist()) for side in rows.T), strict=True)
        ]
        return self._store.add(plan.to_json(), min(budget, plan.most), pairs)

    def _extend(self, number: int, level: int, request: Request) -> None:
        with self._store.transaction(number, writing=True) as audit:
            plan, (drawn, answered) = replace(Plan.from_json(audit.saved.plan), loosest=level), audit.counts()
            budget = min(max(answered + request.budget, drawn), plan.most)
            if request.precision and request.precision != (plan.target and plan.target.precision):
                plan = plan.aiming_at(request.precision, drawn, budget)
            audit.save(plan.to_json(), budget, is_open=True)

    def _audit(self, number: int) -> Audit:
        return Audit(self._store, number, self._project)
