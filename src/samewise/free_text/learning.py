"""What labelled texts teach: other names for the entries, and which candidate a text is about."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import optimize, sparse
from sklearn.feature_extraction import FeatureHasher

from samewise.compiled import Doubles, Flags, Longs
from samewise.free_text.cue_weights import LONGER, ROLES
from samewise.free_text.weighing import CANDIDATE, Weighed
from samewise.free_text.words import HAN, UNIT, english_ordinariness, has_chinese

SLOTS = 1 << 18
SPREAD = 0.5  # of a word's weight, in log-odds; more lets rare words be learnt by heart
PURITY = 0.75  # of the texts that hold a new name, the share that must be about its entry
NEAR, FAR = 10, 26  # characters of Chinese, or words

_CAPITALISED = re.compile(r"\b(?=([A-Z]\w+)( [A-Z]\w+)?)")
_FOUR_CHARACTERS = re.compile(f"(?=([{HAN}]{{4}}|ST[{HAN}]{{2}}))")


def new_names(
    texts: Sequence[str], targets: Sequence[int | None], missed: set[int]
) -> Iterator[tuple[int, str]]:
    """Phrases that mark the texts in which the target was not found, and hardly any other entry's."""
    phrases = list(map(_phrases, texts))
    about: defaultdict[str, Counter[int | None]] = defaultdict(Counter)
    for each, target in zip(phrases, targets, strict=True):
        for phrase in each:
            about[phrase][target] += 1
    for row in sorted(missed):
        target = targets[row]
        sure = [
            phrase
            for phrase in phrases[row]
            if about[phrase][target] >= max(PURITY * about[phrase].total(), 1 + _is_wording(phrase))
        ]
        if sure and target is not None:
            yield target, max(sure, key=lambda phrase: about[phrase][target])


def _phrases(text: str) -> list[str]:
    capitalised = (phrase for one, two in _CAPITALISED.findall(text) for phrase in (one + two, one))
    return list(dict.fromkeys(_FOUR_CHARACTERS.findall(text) if has_chinese(text) else capitalised))


def _is_wording(phrase: str) -> bool:
    """Whether it may be no name at all, and so must be seen twice."""
    return has_chinese(phrase) or english_ordinariness(phrase.lower().split()) > 0


@dataclass(frozen=True)
class Lesson:
    weights: Doubles

    def odds(self, weighed: Weighed) -> Doubles:
        return np.asarray(weighed.candidates["odds"].to_numpy() + _features(weighed) @ self.weights)


def learn(weighed: Weighed, targets: Sequence[int | None]) -> Lesson:
    """A conditional logit that starts from the unlabelled odds, so a few labels move them only a little."""
    candidates = weighed.candidates
    rows: Longs = candidates["row"].to_numpy().astype(np.int64)
    truth = np.array([-1 if target is None else target for target in targets])
    right: Flags = candidates["entry"].to_numpy() == truth[rows]
    # A text whose target was not found says nothing about choosing.
    usable = ((np.bincount(rows, right, len(truth)) > 0) | (truth < 0))[rows]
    features, prior = _features(weighed)[usable], candidates["odds"].to_numpy()[usable]
    rows, right = rows[usable], right[usable]
    used = np.unique(features.indices)
    features = features[:, used]

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        odds = np.minimum(prior + features @ weights, 300)
        totals = 1 + np.bincount(rows, np.exp(odds), len(truth))
        value = np.log(totals).sum() - odds[right].sum() + weights @ weights / (2 * SPREAD**2)
        return value, features.T @ (np.exp(odds) / totals[rows] - right) + weights / SPREAD**2

    weights = np.zeros(SLOTS)
    if len(used):
        weights[used] = optimize.minimize(loss, np.zeros(len(used)), jac=True, method="L-BFGS-B").x
    return Lesson(weights)


def _features(weighed: Weighed) -> sparse.csr_array:
    if weighed.candidates.is_empty():
        return sparse.csr_array((0, SLOTS))
    own = pl.col("after").str.head(pl.col("stretch"))
    grouped = weighed.mentions.group_by(CANDIDATE).agg("before", own, pl.col(*ROLES, *LONGER).any())
    candidates = weighed.candidates.join(grouped, CANDIDATE, maintain_order="left")
    hashed = FeatureHasher(SLOTS).transform(map(_of_candidate, candidates.iter_rows(named=True)))
    return sparse.csr_array(hashed)


def _of_candidate(candidate: dict[str, Any]) -> dict[str, float]:
    features = {
        "any": 4.0,
        "named": np.log(candidate["named"]),
        "topic": 2 * np.log1p(candidate["topic"]),
        "times": np.log1p(candidate["times"]),
        "stretch": 2 * np.log(0.15 + candidate["stretch"]),
        "role": candidate["role"],
        "first": 2.0 * candidate["is_first"],
        "opens": 2.0 * (candidate["start"] < 4),
        f"form {candidate['form']}": 2.0,
        f"entry {candidate['entry']}": 1.0,
        f"name {candidate['key']}": 1.0,
        f"means {candidate['key']} {candidate['entry']}": 2.0,
    }
    features |= {name: 2.0 for name in (*ROLES, *LONGER) if candidate[name]}
    for before, after in zip(candidate["before"], candidate["after"], strict=True):
        earlier, later = UNIT.findall(before)[-3:], UNIT.findall(after)[:FAR]
        features |= {f"before {earlier[-size:]}": 1.0 for size in (1, 2)}
        features |= {f"next {later[:size]}": 1.0 for size in (1, 2)}
        for at, unit in enumerate(later):
            near = 1.0 if at < NEAR else 0.6
            for key in (unit, " ".join(later[at : at + 2])):
                features[f"after {key}"] = max(near, features.get(f"after {key}", 0))
    return features
