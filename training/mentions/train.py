"""Fit src/samewise/free_text/weights.json, and print its cross-validated accuracy.

Each comment is a template. It is filled in many times, with other companies and against other directories, so
the weights learn from the wording and not from any name.
"""

import argparse
import json
import random
import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.free_text import features, model
from samewise.free_text.inputs import Directory
from samewise.free_text.linking import Linker
from samewise.free_text.words import STOP_WORDS, chinese_ordinariness, english_words, words_of

HERE = Path(__file__).parent
LANGUAGES = ("english", "chinese")
DIRECTORIES = 10  # for each language; the last has names alone
FOLDS = 5
DECOYS = 60  # entries of each directory that are named after an ordinary word of the comments
SHARED_BY = (1, 1, 2, 6)  # how many entries begin with one popular word
SIBLINGS = 12  # that begin as one of the companies does, and are in another trade
COINED = 2500  # Chinese entries with made-up names, whose short forms and homophones clash with words
STRAY_WORDS = 6  # from the comments, in each description, since real ones touch on many things
FILLERS = tomllib.loads((HERE / "fillers.toml").read_text(encoding="utf-8"))
LOWER_CASE = 0.1  # the share of texts that are written with no capitals
# How far a weight may stray from its prior. Made-up directories say less about names than about targets.
NAME_SPREAD, TARGET_SPREAD = 0.4, 0.7
LANGUAGE_SHARE = 0.5  # of that, for the difference between the languages
# The comments are rich in names that only stand in passing. In most texts, a lone name is the subject.
LONE_NAME_BONUS = 0.35
SLOT = re.compile(r"\[(\w+)\]|\{(\w+)\}")


# What fitting shrinks towards. Cues start at their weight in cues.toml, and other features at 0.
NAME_PRIORS = {"odds": 1.0, "behind the best meaning": 1.3, "support": 1.6, "no support": -1.5}
NAME_PRIORS |= {"product": 0.8}
TARGET_PRIORS = {"any": 1.0, "named": 2.0, "surely named": 0.7, "topic": 2.5}
TARGET_PRIORS |= {"share of a short form": 2.0, "share among namesakes": 1.0}
TARGET_PRIORS |= {"rival": 4.0, "by a brand": -1.0, "role": 1.0, "scope": 1.0, "off topic in passing": -1.5}
# The share of each fitted change that is kept. In Chinese, the whole of it did worse on texts by others.
KEPT = np.array([[1.0], [0.4]])


class Company(NamedTuple):
    kind: str
    name: str
    short_name: str
    industry: str
    description: str
    spellings: list[str]


def lines_of(name: str) -> list[str]:
    return [line for line in (HERE / name).read_text(encoding="utf-8").splitlines() if line[0] != "#"]


def companies_of(language: str) -> Iterator[Company]:
    for line in lines_of(f"{language}_companies.txt"):
        kind, industry, description, listed = line.split(" | ")
        for names, spellings in (each.split(" = ") for each in listed.split("; ")):
            name, _, short_name = names.partition("/") if language == "chinese" else (names, "", "")
            yield Company(kind, name, short_name, industry, description, spellings.split(", "))


def is_ordinary(word: str) -> bool:
    if word.isascii():
        return len(word) > 3 and english_words().get(word) in ("everyday", "familiar")
    return len(word) == 2 and chinese_ordinariness(word) > 0


def make_directory(
    language: str, companies: list[Company], words: list[str], dice: random.Random
) -> Directory:
    """Return the companies in order, followed by entries that no comment names."""
    fillers = {key: each.split() for key, each in FILLERS[language].items()}
    openings = [name for name in fillers["names"] for _ in range(dice.choice(SHARED_BY))]
    openings += dice.sample(list(filter(is_ordinary, words)), DECOYS)
    openings += [company.spellings[0].split()[0] for company in dice.sample(companies, SIBLINGS)]
    for characters in fillers.get("characters", ()):
        openings += ["".join(dice.sample(characters, 2)) for _ in range(COINED)]
    entries = list(companies)
    for opening in openings:
        ending, like = dice.choice(fillers["endings"]), dice.choice(companies)._replace(spellings=[])
        if language == "english":
            entries.append(like._replace(name=f"{opening.title()} {ending} Inc."))
        else:
            name = f"{dice.choice(fillers['places'])}{opening}{ending}股份有限公司"
            entries.append(like._replace(name=name, short_name=opening + ending))
    descriptions = []
    for entry in entries:
        padding = dice.sample(fillers["prose"], len(fillers["prose"]) // 4) + dice.sample(words, STRAY_WORDS)
        brands = [each for each in entry.spellings if each not in entry.name] + [dice.choice(words).title()]
        descriptions.append(f"{entry.description}, {', '.join(brands)} {' '.join(padding).lower()}")
    _, names, short_names, industries, *_ = map(list, zip(*entries, strict=True))
    return Directory(names, names, short_names, [[] for _ in names], industries, descriptions)


def fill(template: str, companies: list[Company], dice: random.Random) -> tuple[str, list[tuple], int | None]:
    """Return a text, the start, end and entry of each name in it, and the entry that it is about."""
    text, names, chosen, target, done = "", [], {}, None, 0
    for slot in SLOT.finditer(template):
        if slot[0] not in chosen:
            of_kind = [entry for entry, company in enumerate(companies) if company.kind == slot[0][1:-1]]
            chosen[slot[0]] = dice.choice([entry for entry in of_kind if entry not in chosen.values()])
        entry = chosen[slot[0]]
        text += template[done : slot.start()]
        written = dice.choice(companies[entry].spellings)
        names.append((len(text), len(text + written), entry))
        text, done, target = text + written, slot.end(), entry if slot[1] else target
    text += template[done:]
    return text.lower() if dice.random() < LOWER_CASE else text, names, target


def examples() -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the texts with their targets, and the possible names in them with `is_name`."""
    model.WEIGHTS["name"] = {"odds": [1.0, 1.0]}  # the saved weights may be for other features
    texts, mentions = [], []
    for language in LANGUAGES:
        companies, templates = list(companies_of(language)), lines_of(f"{language}.txt")
        words = sorted(
            {word for each in templates for word in words_of(SLOT.sub(" ", each).lower())} - STOP_WORDS
        )
        for number in range(1, DIRECTORIES + 1):
            dice = random.Random(number)
            directory = make_directory(language, companies, words, dice)
            if number == DIRECTORIES:
                blank = [""] * len(directory.ids)
                directory = replace(directory, short_names=blank, industries=blank, descriptions=blank)
            linker = Linker(directory)
            written, names, targets = zip(*(fill(each, companies, dice) for each in templates), strict=True)
            found = pl.concat(linker.mentions(written))
            is_name = [
                any(entry == meant and start < last and end > first for first, last, meant in names[row])
                for row, entry, start, end in found.select("row", "entry", "start", "end").iter_rows()
            ]
            mentions.append(found.with_columns(pl.col("row") + len(texts), is_name=pl.Series(is_name)))
            texts += [(language, at, *each) for at, each in enumerate(zip(written, targets, strict=True))]
    frame = pl.DataFrame(texts, ["language", "template", "text", "target"], orient="row").with_row_index(
        "row"
    )
    return frame, pl.concat(mentions).join(
        frame.select("row", "template", "target"), "row", maintain_order="left"
    )


def fit_weights(
    rows: pl.DataFrame, named: dict[str, pl.Expr], priors: dict[str, float], spread: float
) -> model.Weights:
    """Fit a weight for each feature, and a correction for each language. `rows` has group and right."""
    values = rows.select(each.cast(pl.Float64).alias(name) for name, each in named.items()).to_numpy()
    start = np.array([priors.get(name, 0.0) for name in named])
    chinese, groups, right = (rows[name].to_numpy() for name in ("is_chinese", "group", "right"))
    columns = np.hstack([values, *(LANGUAGE_SHARE * values * each[:, None] for each in (~chinese, chinese))])
    # The fillings of one template are nearly the same evidence, so together they count about once.
    fitted = model.fit_logit(columns, values @ start, groups, right, spread / DIRECTORIES**0.5)
    shared, *corrections = fitted.reshape(3, -1)
    weights = start + KEPT * (shared + LANGUAGE_SHARE * np.array(corrections))
    return dict(zip(named, weights.T.round(2).tolist(), strict=True))


def fit(mentions: pl.DataFrame) -> None:
    """Replace the weights of both models, in this process."""
    spans = mentions.with_columns(group=pl.struct("row", "start").rank("dense"), right="is_name")
    priors = NAME_PRIORS | features.NAMING | features.LONGER
    model.WEIGHTS["name"] = fit_weights(spans, features.name_features(), priors, NAME_SPREAD)
    candidates = (
        features.candidates_of(model.with_named(mentions))
        .join(mentions.select("row", "target").unique(), "row", maintain_order="left")
        .with_columns(group="row", right=pl.col("entry").eq_missing(pl.col("target")))
        .filter(pl.col("right").any().over("row") | pl.col("target").is_null())
    )
    weights = fit_weights(
        candidates, features.target_features(), TARGET_PRIORS | features.SCOPE, TARGET_SPREAD
    )
    weights["surely named"] = [round(each + LONE_NAME_BONUS, 2) for each in weights["surely named"]]
    model.WEIGHTS["target"] = weights


def cross_validate(texts: pl.DataFrame, mentions: pl.DataFrame) -> pl.DataFrame:
    """Add `entry`, the answer of weights that were fitted without the text's template."""
    answers = []
    for fold in range(FOLDS):
        is_held_out = pl.col("template") % FOLDS == fold
        fit(mentions.filter(~is_held_out))
        candidates = model.scored_candidates(model.with_named(mentions.filter(is_held_out)))
        best = candidates.filter(pl.col("odds") > 0).sort("odds").unique("row", keep="last")
        answers.append(best.select("row", "entry", "written"))
    answered = texts.join(pl.concat(answers), "row", how="left", maintain_order="left")
    return answered.with_columns(right=pl.col("entry").eq_missing(pl.col("target")))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    texts, mentions = examples()
    print(cross_validate(texts, mentions).group_by("language", maintain_order=True).agg(pl.mean("right")))
    fit(mentions)
    written = re.sub(r"\[\s+(\S+)\s+(\S+)\s+\]", r"[\1 \2]", json.dumps(model.WEIGHTS, indent=2))
    Path(model.__file__).with_name("weights.json").write_text(written + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
