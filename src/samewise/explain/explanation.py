"""Explain why two records are together or apart: the verdict, the reasons, and each field's evidence."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from samewise.compare import differences, overlap
from samewise.compare.evidence import FULL
from samewise.compare.levels import EXACT, LEVELS, MISSING, PART, SIMILAR
from samewise.compare.overlap import RARE_CODE
from samewise.compare.records import WORDS
from samewise.errors import SamewiseError
from samewise.explain.inquiry import Inquiry, LabelProvenance, Listed
from samewise.explain.reasons import Reason, reasons
from samewise.fields.schema import Field
from samewise.learning.label_store import LabelStore
from samewise.pipeline.matcher import Matcher
from samewise.pipeline.results.frames import Directory, rounded
from samewise.pipeline.results.references import rows_of
from samewise.pipeline.results.run import Run
from samewise.wording import notebook_html, percent, points

SOME, MOST = 0.2, 0.6  # shares of a value's words, weighted by rarity, that the other record holds anywhere
LONGEST_VALUE = 200  # characters shown in a table; `fields` has the whole value
# A field's points compare its two values with two empty cells, which may count against a pair even more.
IN_FAVOUR = "in favour only because the model scores empty cells here lower still"
SCALE = "Points add up: 0 is a score of 50%, +2.2 is 90%, +4.6 is 99%, and -2.2 is 10%."


@dataclass(frozen=True)
class Member:
    source: str
    id: str
    entity: int

    def __str__(self) -> str:
        return f"{self.source}:{self.id}"


@dataclass(frozen=True)
class FieldEvidence:
    field: str
    kind: str
    left: str  # as the user wrote it; several columns are joined by spaces
    right: str
    agreement: str
    note: str  # what else affected the weight, such as how common the value is; often empty
    weight: float  # log-odds


@dataclass(frozen=True)
class Share:
    """Something other than a field that moved the score."""

    name: str
    weight: float  # log-odds


@dataclass(frozen=True)
class Link:
    """One step in the chain of matches that joins two records."""

    left: Member
    right: Member
    score: float
    why: str


@dataclass(frozen=True)
class Explanation:
    left: Member
    right: Member
    together: bool  # in one entity
    score: float  # as in pairs.csv, or as it would be there
    decision: str | None  # None if pairs.csv does not list the pair
    verdict: str
    reasons: list[Reason]
    fields: list[FieldEvidence]
    others: list[Share]  # what else moved the score; the starting point comes first
    odds: float  # log-odds: the weights of `fields` and `others`, added up
    model_score: float  # `odds` as a probability; it equals `score` unless a reason says otherwise
    chain: list[Link]  # empty unless they are joined only through other rows

    def sentences(self) -> Iterator[str]:
        """Yield each reason, and after a chain its links."""
        for reason in self.reasons:
            yield reason.text
            if reason.kind == "chain":
                yield from (f"{link.left} with {link.right}: {link.why}" for link in self.chain)

    def table(self) -> list[tuple[str, ...]]:
        """Return the points as text: a header, a row for each thing that counted, and the totals."""
        start, *others = self.others
        lines = [((start.name, "", "", ""), start.weight)]
        for each in self.fields:
            agreement = "; ".join(filter(None, (each.agreement, each.note)))
            if each.left or each.right:
                lines.append(((each.field, _short(each.left), _short(each.right), agreement), each.weight))
        lines += [((each.name, "", "", ""), each.weight) for each in others]
        # Each figure is the step between two rounded running totals, so that the printed ones add up too.
        totals = [round(total, 1) for total in accumulate((weight for _, weight in lines), initial=0.0)]
        scores = {"model's score": self.model_score} if self.score != self.model_score else {}
        return [
            ("", str(self.left), str(self.right), "agreement", "points"),
            *((*cells, points(b - a)) for (cells, _), (a, b) in zip(lines, pairwise(totals), strict=True)),
            ("total", "", "", "", points(totals[-1])),
            *((name, "", "", "", f"{score:.2%}") for name, score in (scores | {"score": self.score}).items()),
        ]

    def _repr_html_(self) -> str:
        return notebook_html([self.verdict, *self.sentences(), SCALE], self.table())


def _short(value: str) -> str:
    value = " ".join(value.split())
    return value[:LONGEST_VALUE] + "..." * (len(value) > LONGEST_VALUE)


def explain(run: Run, matcher: Matcher, label_store: LabelStore, one: object, other: object) -> Explanation:
    pair = Inquiry(run, matcher, LabelProvenance(run, matcher, label_store), _rows(run, one, other))
    parts = pair.parts
    further = {
        "other records": parts.context[0],
        "what answers taught": parts.drift[0],
        "rows since changed": pair.odds - parts.total[0],
    }
    others = [Share("starting point", float(parts.start[0]))]
    others += [Share(name, float(weight)) for name, weight in further.items() if weight]
    score, model_score = rounded([pair.score, pair.model_score])
    return Explanation(
        left=_member(run, pair.rows[0]),
        right=_member(run, pair.rows[1]),
        together=pair.together,
        score=score,
        decision=pair.listed.decision if pair.listed else None,
        verdict=_verdict(pair),
        reasons=reasons(pair),
        fields=list(_field_evidence(pair)),
        others=others,
        odds=pair.odds,
        model_score=model_score,
        chain=[_link(pair, link) for link in pair.chain],
    )


def _rows(run: Run, one: object, other: object) -> tuple[int, int]:
    """Find the two rows. In a link, an id that both sources have is the left's only if it comes first."""

    def find(id: str, side: int) -> int:
        ids = pl.Series([id])
        is_ambiguous = run.link and (run.records["id"] == id).sum() == 2
        return int(rows_of(ids, None, run, side if is_ambiguous else None)[0])

    left, right = (find(str(id).strip(), side) for side, id in enumerate((one, other)))
    if left == right:
        raise SamewiseError(f"{str(one)!r} and {str(other)!r} are the same row; name two")
    return left, right


def _member(run: Run, row: int) -> Member:
    source, id = run.records.row(row)
    return Member(source, id, int(run.entity_ids[row]))


def _verdict(pair: Inquiry) -> str:
    left, right = (_member(pair.run, row) for row in pair.rows)
    where = f"together, in entity {left.entity}" if pair.together else "apart"
    doubt = ", and up for review" if pair.listed and pair.listed.decision == "review" else ""
    return f"{left} and {right} are {where}{doubt}."


def _link(pair: Inquiry, link: Listed) -> Link:
    record = pair.run.resolution.record
    if link.settled > 0:
        why = pair.provenance.quote(link.left, link.right) or link.rule or "follows from answers"
    else:
        why = "identical" if record[link.left] == record[link.right] else f"scores {percent(link.score)}"
    return Link(_member(pair.run, link.left), _member(pair.run, link.right), rounded([link.score])[0], why)


def _field_evidence(pair: Inquiry) -> Iterator[FieldEvidence]:
    corpus, rows = pair.matcher.context.corpus, [Directory(pair.run).row(row) for row in pair.rows]
    held = corpus.records.hashes[pair.records].astype(np.bool_).sum(axis=0)
    for at, field in enumerate(pair.run.schema.fields):
        left, right = (_as_written(field, source, values, bool(held[at])) for source, _, values in rows)
        level, weight = pair.evidence.level[0, at], float(pair.parts.fields[0, at])
        is_whole = not any(reading.full_name for reading in field.readings.values())
        if is_whole and bool(left.strip()) + bool(right.strip()) > held[at]:
            note = "a placeholder, or unreadable"
        else:
            note = _note(pair, at)
        if not note and MISSING < level < SIMILAR and round(weight, 1) > 0:
            note = IN_FAVOUR
        yield FieldEvidence(field.name, field.kind.value, left, right, LEVELS[level], note, weight)


def _as_written(field: Field, source: str, row: Mapping[str, str | None], is_held: bool) -> str:
    reading = field.readings.get(source)
    if reading and reading.full_name and not is_held:  # neither name has this part, such as a middle name
        return ""
    return " ".join(value for column in field.columns.get(source, ()) if (value := row.get(column)))


_DIFFERENCES = {
    differences.OTHER_COLUMN: "found in another column",
    differences.OTHER_QUALIFIER: "another flat, legal form or time of day",
    differences.OPPOSITE: "they exclude each other",
    differences.ADJACENT: "close in sequence",
    differences.SHORT_FORM: "one is abbreviated",
}


def _note(inquiry: Inquiry, field: int) -> str:
    """Say what affected a field's weight besides its level of agreement, if anything did."""
    corpus, pair = inquiry.matcher.context.corpus, inquiry.evidence
    layout, level = corpus.layout, pair.level[0, field]
    found = pair.similarity[0, field, 1] / FULL
    if pair.swapped[0] and field in (layout.given, layout.family):
        return "given and family name swapped"
    if level == EXACT:
        # The model's own term frequencies count identical rows once, but the user counts rows.
        hashes = corpus.records.hashes[:, field]
        others = int((hashes == hashes[pair.left[0]])[inquiry.run.resolution.record].sum()) - 2
        return f"{others:,} more {'has' if others == 1 else 'have'} it" if others > 0 else "no other has it"
    if note := next((text for bit, text in _DIFFERENCES.items() if pair.differences[0, field] & bit), ""):
        return note
    if level == MISSING:
        return "found in another column" if found >= MOST else ""
    codes = pair.wording[0, overlap.FIRST_SIDE + overlap.RAREST_CODE :: overlap.SIDE]
    if field == layout.title and codes.max() >= RARE_CODE:
        return "a rare code in common"
    if field == layout.title and pair.wording[0, [overlap.NUMBER_CLASH, overlap.UNIT_CLASH]].any():
        return "their numbers differ"
    has_words = any(" " in corpus.records.value(side[0], field) for side in (pair.left, pair.right))
    if level >= PART or layout.style[field] != WORDS or found < SOME or not has_words:
        return ""
    return f"{'most' if found >= MOST else 'some'} words in common"
