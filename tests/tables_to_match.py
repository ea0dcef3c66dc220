"""Three kinds of job, and a way to compare what two engines make of them."""

from random import Random

import polars as pl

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


JOBS = {"people": people, "two registers": two_registers, "two catalogues": two_catalogues}


def members(entities):
    grouped = entities.group_by("_entity").agg(pl.col("_source") + ":" + pl.col("_id"))
    return set(map(frozenset, grouped["_source"].to_list()))


def decisions(pairs):
    return {(frozenset((row[:2], row[2:4])), row[5]) for row in pairs.iter_rows()}
