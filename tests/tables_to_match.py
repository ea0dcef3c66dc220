"""Three kinds of job, and a way to compare what two engines make of them."""

from random import Random

import polars as pl

import samewise
from samewise.evaluation.synthetic.corruptions import typo
from samewise.evaluation.synthetic.people import make_people


def people():
    rows = make_people(1500, seed=5).records
    return [pl.concat([rows, rows.head(20).with_columns(id="copy" + pl.col("id"))])]


def two_registers():
    rows = make_people(1500, seed=6).records
    return [rows.head(700), rows.slice(680).rename({"last_name": "surname"})]


def two_catalogues():
    random = Random(0)
    words = ["".join(random.choices("bcdfglmnprstaeiou", k=7)) for _ in range(400)]
    titles = [
        [*random.choices(words[:30]), *random.sample(words, 4), f"x{random.randrange(9999)}"]
        for _ in range(600)
    ]
    copies = [
        [typo(word, random) if random.random() < 0.2 else word for word in title[:-1]]
        for title in titles[200:]
    ]
    return [
        pl.DataFrame(
            {"id": [f"{side}{n}" for n in range(len(rows))], "title": [" ".join(row) for row in rows]}
        )
        for side, rows in (("a", titles[:500]), ("b", copies))
    ]


def answered_under_rules(seed, **options):
    """Rows, their project under both kinds of rule, and answers that fight the rules and the model."""
    random = Random(seed)
    rows = make_people(400, duplicate_rate=0.5, seed=seed).records
    rows = pl.concat([rows, rows.head(10).with_columns(id="copy" + pl.col("id"))])
    rows = rows.with_columns(
        ward=pl.Series([random.choice(["north", "south", None, None, None]) for _ in range(rows.height)]),
        card=pl.Series(
            [random.choice([f"c{random.randrange(30)}", *[None] * 8]) for _ in range(rows.height)]
        ),
    )
    rules = {"never_merge": "ward", "always_merge": "card", "ignore": ["ward", "card"]}
    project = samewise.dedupe(rows, id="id", **rules, **options)
    listed = sorted(tuple(sorted(pair)) for pair in project.pairs.select("left_id", "right_id").rows())
    pairs = random.sample(listed, 24) + [random.sample(rows["id"].to_list(), 2) for _ in range(6)]
    answers = [(*pair, random.choice(["yes", "no"])) for pair in pairs]
    return rows, project, answers


JOBS = {"people": people, "two registers": two_registers, "two catalogues": two_catalogues}


def members(entities):
    grouped = entities.group_by("_entity").agg(pl.col("_source") + ":" + pl.col("_id"))
    return set(map(frozenset, grouped["_source"].to_list()))


def decisions(pairs):
    return {(frozenset((row[:2], row[2:4])), row[5]) for row in pairs.iter_rows()}
