"""Score the names and the candidates of texts with two conditional logits, and learn from labelled texts.

The first chooses among the entries that a span may name, and the second among the entries that a text may be
about. In both, "none" has log-odds 0. `python -m training.mentions.train` fits the weights that ship.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
import polars as pl

from samewise.compiled import Doubles, Flags, Longs
from samewise.free_text.features import LONGER, ROLES, candidates_of, name_features, target_features
from samewise.free_text.words import HAN, UNIT, english_ordinariness, has_chinese

Weights = dict[str, list[float]]  # by feature: its weight in English, and in Chinese

WEIGHTS: dict[str, Weights] = json.loads(files(__package__).joinpath("weights.json").read_bytes())
MOST_ODDS = 300  # greater log-odds would overflow
SLOTS = 1 << 18  # that the features of labelled texts are hashed into
SPREAD = 0.5  # the standard deviation of a learnt weight; more lets rare words be learnt by heart
PURITY = 0.75  # of the texts that hold a new name, the share that must be about its entry
NEAR, FAR = 10, 26  # how many words, or Chinese characters, after a name count in full, and at all

_CAPITALISED = re.compile(r"\b(?=([A-Z]\w+)( [A-Z]\w+)?)")
_FOUR_CHARACTERS = re.compile(f"(?=([{HAN}]{{4}}|ST[{HAN}]{{2}}))")


def with_named(mentions: pl.DataFrame) -> pl.DataFrame:
    """Add `named`, the probability that a span names its entry, and `pooled`, that it names any."""
    odds = pl.col("named").exp()
    scored = mentions.with_columns(named=_log_odds(name_features(), WEIGHTS["name"]))
    total = odds.sum().over("row", "start")
    return scored.with_columns(named=odds / (1 + total), pooled=total / (1 + total))


def scored_candidates(mentions: pl.DataFrame, learnt: Doubles | None = None) -> pl.DataFrame:
    """Return a row for each text and entry, with `odds`. `learnt` holds the weights from `learn`."""
    candidates = candidates_of(mentions).with_columns(odds=_log_odds(target_features(), WEIGHTS["target"]))
    if learnt is not None and candidates.height:
        candidates = candidates.with_columns(pl.col("odds") + pl.Series(_hashed(candidates) @ learnt))
    return candidates


def _log_odds(features: dict[str, pl.Expr], weights: Weights) -> pl.Expr:
    return pl.sum_horizontal(
        features[name] * pl.when("is_chinese").then(chinese).otherwise(english)
        for name, (english, chinese) in weights.items()
    )


def fit_logit(features: Any, prior: Doubles, groups: Longs, right: Flags, spread: float) -> Doubles:
    """Fit a conditional logit that adds to `prior`. Each group of rows has one right row, or none."""
    from scipy.optimize import minimize

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        odds = np.minimum(prior + features @ weights, MOST_ODDS)
        totals = 1 + np.bincount(groups, np.exp(odds))
        value = np.log(totals).sum() - odds[right].sum() + weights @ weights / (2 * spread**2)
        return value, features.T @ (np.exp(odds) / totals[groups] - right) + weights / spread**2

    return np.asarray(minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x)


def learn(candidates: pl.DataFrame, targets: Sequence[int | None]) -> Doubles | None:
    """Fit weights for the words around names. They add to the shipped odds, so few labels change little."""
    target = pl.lit(pl.Series(targets, dtype=pl.UInt32)).gather("row")
    # A text whose target was not found says nothing about choosing.
    usable = candidates.with_columns(right=target.eq_missing(pl.col("entry"))).filter(
        pl.col("right").any().over("row") | target.is_null()
    )
    if usable.is_empty():
        return None
    features, weights = _hashed(usable), np.zeros(SLOTS)
    prior, rows, right = (usable[name].to_numpy() for name in ("odds", "row", "right"))
    used = np.unique(features.indices)
    weights[used] = fit_logit(features[:, used], prior, rows, right, SPREAD)
    return weights


def new_names(
    texts: Sequence[str], targets: Sequence[int | None], missed: set[int]
) -> Iterator[tuple[int, str]]:
    """Yield phrases that mark the texts whose target was not found, and hardly any other entry's texts."""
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
    """Whether the phrase may be ordinary words, and so must be seen twice to count as a name."""
    return has_chinese(phrase) or english_ordinariness(phrase.lower().split()) > 0


def _hashed(candidates: pl.DataFrame) -> Any:
    from sklearn.feature_extraction import FeatureHasher

    return FeatureHasher(SLOTS).transform(map(_word_features, candidates.iter_rows(named=True)))


def _word_features(candidate: dict[str, Any]) -> dict[str, float]:
    features = {
        "any": 4.0,
        "named": np.log(candidate["named"]),
        "topic": 2 * np.log1p(candidate["topic"]),
        "times": np.log1p(candidate["times"]),
        "scope": 2 * np.log(0.15 + candidate["scope"]),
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
