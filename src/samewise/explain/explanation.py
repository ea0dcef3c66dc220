"""Why two records are together, or why not."""

from dataclasses import dataclass

import polars as pl

from samewise.errors import SamewiseError
from samewise.explain.evidence import FieldEvidence, field_evidence
from samewise.explain.inquiry import Inquiry, LabelProvenance, Listed
from samewise.explain.reasons import Reason, reasons
from samewise.learning.label_store import LabelStore
from samewise.pipeline.matcher import Matcher
from samewise.pipeline.results.frames import Directory, rounded
from samewise.pipeline.results.references import rows_of
from samewise.pipeline.results.run import Run
from samewise.pipeline.results.summary import percent


@dataclass(frozen=True)
class Member:
    source: str
    id: str
    entity: int

    def __str__(self) -> str:
        return f"{self.source}:{self.id}"


@dataclass(frozen=True)
class Share:
    name: str
    weight: float  # log-odds


@dataclass(frozen=True)
class Link:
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
    model_score: float  # `odds` as a chance. It is `score` unless an answer or one of the reasons set that
    chain: list[Link]  # empty unless they are joined only through other rows


def explain(run: Run, matcher: Matcher, label_store: LabelStore, one: object, other: object) -> Explanation:
    pair = Inquiry(run, matcher, LabelProvenance(run, matcher, label_store), _rows(run, one, other))
    parts, written = pair.parts, [Directory(run).row(row)[::2] for row in pair.rows]
    further = {
        "other records": parts.context[0],
        "look-alike guard": parts.guard[0],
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
        fields=field_evidence(run.schema, written, matcher.context.corpus, pair.evidence, parts.fields[0]),
        others=others,
        odds=pair.odds,
        model_score=model_score,
        chain=[_link(pair, link) for link in pair.chain],
    )


def _rows(run: Run, one: object, other: object) -> tuple[int, int]:
    """In a link, an id that both sources have is the left's if it comes first, and else the right's."""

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
