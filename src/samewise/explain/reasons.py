"""Say in sentences why two rows are together or apart. What takes precedence comes first."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from samewise.clustering.policy import EVEN, NATIONAL_IDS
from samewise.compare.differences import (
    ADJACENT,
    DISTANT,
    EXTRA_MARKER,
    KNOWN_NAMES,
    OPPOSITE,
    OTHER_NUMBER,
    OTHER_QUALIFIER,
)
from samewise.compare.levels import DIFFERENT, MISSING
from samewise.explain.inquiry import Inquiry, between
from samewise.wording import percent

NOTABLE = 1.0  # log-odds: less is shown among the figures, but gets no sentence
NAMED = 3  # fields or partners in one sentence


def influences(pair: Inquiry) -> Iterator[tuple[str, str]]:
    if pair.is_identical or pair.blank_rows:
        return
    yield "evidence", _fields(pair)
    if pair.model_score < EVEN and (clashes := _clashes(pair)):
        yield "look-alike", f"They differ as look-alikes do: in {' and '.join(clashes)}."
    context = pair.parts.context[0]
    if context > NOTABLE and (shared := sorted(set.intersection(*_matched(pair)))):
        yield "partners", f"Both also match {_listed(list(map(pair.name, shared)))}, which speaks for them."
    if context < -NOTABLE:
        for text in list(_rivals(pair)) or ["How they compare with their nearest rivals lowers this score."]:
            yield "rival", text


def _rivals(pair: Inquiry) -> Iterator[str]:
    matched = _matched(pair)
    for side, (row, partners) in enumerate(zip(pair.rows, pair.partners, strict=True)):
        if not partners:
            continue
        best, lone = partners[0], sorted(matched[side] - matched[1 - side])
        if best.score > pair.model_score and not (pair.together and best.right in pair.members[0]):
            rival = f"{pair.name(best.right)}, at {percent(best.score)}"
            yield f"{pair.name(row)} has a better partner in {rival}, which lowers this score."
        elif lone:
            names = _listed(list(map(pair.name, lone)))
            yield f"{pair.name(row)} also matches {names}, and the other does not, which lowers this score."


def _fields(pair: Inquiry) -> str:
    weights, levels = pair.parts.fields[0], pair.evidence.level[0]
    names = [
        name
        + " (missing)" * bool(level == MISSING and weight < 0)
        + " (different, but better than missing)" * bool(level == DIFFERENT and weight > 0)
        for name, level, weight in zip(pair.run.schema.kinds, levels, weights, strict=True)
    ]
    said = []
    for sign, word in ((1, "For"), (-1, "Against")):
        strongest = [names[at] for at in np.argsort(-sign * weights)[:NAMED] if sign * weights[at] >= NOTABLE]
        said += [f"{word} a match: {', '.join(strongest)}."] if strongest else []
    return " ".join(said) or "No field says much either way."


def _matched(pair: Inquiry) -> list[set[int]]:
    return [{each.right for each in side if each.score > EVEN} for side in pair.partners]


def _listed(names: list[str]) -> str:
    *first, last = [*names[:NAMED], f"{len(names) - NAMED:,} more"] if len(names) > NAMED else names
    return f"{', '.join(first)} and {last}" if first else last


def _clashes(pair: Inquiry) -> list[str]:
    """Return the fields that count against a match, and differ in a way that a typo seldom does."""
    telling = OTHER_NUMBER | OTHER_QUALIFIER | OPPOSITE | EXTRA_MARKER | ADJACENT | DISTANT | KNOWN_NAMES
    fields = zip(pair.run.schema.kinds, pair.evidence.differences[0], pair.parts.fields[0], strict=True)
    return [name for name, found, weight in fields if found & telling and weight < NOTABLE]


@dataclass(frozen=True)
class Reason:
    kind: str
    text: str


def reasons(pair: Inquiry) -> list[Reason]:
    steps = (_never_merge, _answers, _always_merge, _values, _search, _joining, _parting, influences, _review)
    return [Reason(kind, text) for step in steps for kind, text in step(pair)]


Vote = Iterator[tuple[str, str]]


def _never_merge(pair: Inquiry) -> Vote:
    if columns := pair.own_rules[0]:
        yield "rule", f"Your never-merge rule keeps them apart, whatever the score: they differ in {columns}."
    elif not pair.together and (columns := pair.rules(*pair.members)[0]):
        yield "rule", f"Your never-merge rule keeps their entities apart: those differ in {columns}."


def _answers(pair: Inquiry) -> Vote:
    provenance, (same, route) = pair.provenance, pair.answered
    own, model = provenance.quote(*pair.rows), f"The model alone gives {percent(pair.model_score)}."

    def about(one: int, other: int) -> str:
        return f"{provenance.quote(one, other)} about {pair.name(one)} and {pair.name(other)}"

    if len(route) == 1:
        yield "answer", f"{own}, which settles it. {model}"
    elif own and provenance.is_seen(*pair.rows):
        yield "answer", f"{own}, which {'did not decide it' if pair.together else 'did not join them'}."
    elif own:
        yield "answer", f"{own}. The results have not taken that in yet."
    if len(route) > 1:
        steps = "; ".join(about(*step) for step in route)
        yield (
            "answer",
            f"It follows from answers that they are {'the same' if same else 'different'}: {steps}.",
        )
    elif same is None and not pair.together:
        entity = pair.run.resolution.entity
        theirs = set(entity[list(pair.rows)])
        if refusal := next((no for no in provenance.constraints.no if set(entity[list(no)]) == theirs), None):
            yield "answer", f"An answer keeps their entities apart: {about(*refusal)}."


def _always_merge(pair: Inquiry) -> Vote:
    if columns := pair.own_rules[1]:
        outcome = "joins them, whatever the score" if pair.together else "had to give way"
        yield "rule", f"They agree in {columns}, and your always-merge rule {outcome}."


def _values(pair: Inquiry) -> Vote:
    if pair.is_identical:
        said = "They are identical in every column that is evidence, apart from case and format"
        if pair.together or pair.is_identifying:
            yield "identical", f"{said}."
        else:
            yield "identical", f"{said}, but they say too little to show that they are one and the same."
    elif pair.blank_rows and pair.answered[0] is None:
        name = pair.name(pair.blank_rows[0])
        yield (
            "too little",
            f"{name} holds at most traits that many share, so the model matches it to nothing.",
        )


def _search(pair: Inquiry) -> Vote:
    would = f"They would score {percent(pair.model_score)}."
    if not pair.is_comparable:
        yield "not compared", f"A link never compares two rows of one source. {would}"
    elif not (pair.was_compared or pair.is_identical):
        missed = pair.score > EVEN and not pair.together
        hint = ' If they are the same, a "yes" answer joins them.' * missed
        yield (
            "not compared",
            f"They were never compared: the search did not pick them as candidates. {would}{hint}",
        )


def _joining(pair: Inquiry) -> Vote:
    if pair.chain and not pair.answered[1]:
        through = " and then ".join(pair.name(link.right) for link in pair.chain[:-1])
        yield "chain", f"Their own values would not join them. They are joined through {through}."


def _parting(pair: Inquiry) -> Vote:
    """Why two rows that look the same are in different entities."""
    is_likely = pair.own_rules[1] or (pair.score > EVEN and (pair.was_compared or pair.is_identical))
    if pair.together or not is_likely or pair.rules(*pair.members)[0]:
        return
    if pair.listed and pair.listed.join_score:
        asked = "The best guess would join them, but you asked for entities that hold only matches"
        yield "threshold", f"{asked}, and {_shortfall(pair)}."
    elif taken := _place_taken(pair):
        yield "duplicate-free", taken
    elif across := between(pair.run, *pair.members):
        likely = sum(each.score > EVEN for each in across)
        sizes = " and ".join(f"{len(rows):,}" for rows in pair.members)
        found = f"Theirs hold {sizes} rows, and only {likely:,} of the pairs between them passed 50%."
        yield "entities", f"Two entities join only if their rows match on the whole. {found}"


def _place_taken(pair: Inquiry) -> str | None:
    run = pair.run
    for number, source in enumerate(run.sources):
        held = [rows[run.source_of_row[rows] == number] for rows in pair.members]
        if not (run.resolution.duplicate_free[source.name] and all(map(len, held))):
            continue
        said = f'The source "{source.name}" is taken to hold no duplicates, so an entity gets one of its rows'
        for row, frequencies, partners in zip(pair.rows, held, pair.partners, strict=True):
            rival = next((each for each in partners if each.right in frequencies), None)
            if rival and row not in frequencies:
                taken = f"{pair.name(rival.right)}, at {percent(rival.score)}"
                return f"{said}, and {pair.name(row)} already has {taken}."
        return f"{said}, and {pair.name(int(held[0][0]))} and {pair.name(int(held[1][0]))} would be two."
    return None


def _shortfall(pair: Inquiry) -> str:
    needed = pair.policy.thresholds.match_from
    if pair.listed and pair.listed.rule == NATIONAL_IDS:
        return "their national ids clearly differ"
    if np.float32(pair.score) < np.float32(needed):
        return f"they score under the {percent(needed)} that a match needs"
    return "it is not sure that the other rows that go with them all belong together"


def _review(pair: Inquiry) -> Vote:
    listed, thresholds = pair.listed, pair.policy.thresholds
    if not listed or listed.settled:
        return
    if listed.decision == "match" and EVEN < listed.score < np.float32(thresholds.match_from):
        needed = percent(thresholds.match_from)
        yield "entities", f"They score under {needed}, but the rest of their entity makes them a match."
    elif listed.decision == "review" and pair.together:
        yield "review", f"They are up for review, because {_shortfall(pair)}."
    elif listed.decision == "review" and listed.score <= EVEN:
        lowest = percent(thresholds.review_from)
        yield "review", f"They are up for review, because they score between {lowest} and 50%."
