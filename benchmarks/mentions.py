"""Accuracy of `samewise mentions` on the test splits, beside the paper's method and the baselines."""

import argparse
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

import samewise
from benchmarks.harness import ROOT, Table
from samewise.free_text.names.forms import without_listing_marks
from samewise.free_text.taggers.named import load_tagger
from samewise.free_text.taggers.protocol import read_conll, span_f1
from samewise.free_text.words import has_chinese

STOCK_CODE = r"[(（]?\d{6}[)）]?"  # some equal the directory's ids
NETWORKS = {"bilstm-crf": {}, "crf": {"lstm": False, "epochs": 6}}  # a linear model settles sooner


@dataclass(frozen=True)
class Texts:
    name: str
    directory: str
    corpus: str  # that the taggers for its language are trained on
    target: float
    pretrained: str | None = None  # a stronger tagger, so that a weak one does not flatter the default


SETS = (
    Texts("comments_en", "sp500", "btc", 0.95, "dslim/bert-base-NER"),
    Texts("comments_zh", "ccks2019", "cluener", 0.93),
    Texts("sentfin", "sentfin", "btc", 0.93),
    Texts("ccks2019", "ccks2019", "cluener", 0.80),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared", help="holds text/")
    parser.add_argument("--taggers", type=Path, default=ROOT / "out/taggers", help="trained if not there")
    parser.add_argument("--no-taggers", action="store_true", help="only the methods that need no torch")
    options = parser.parse_args()
    data, taggers = options.shared / "text", None if options.no_taggers else options.taggers
    if taggers:
        report_taggers(data, taggers)
    for texts in SETS:
        print(f"\n{texts.name}: the default aims for an accuracy of {texts.target:.2f}\n")
        table = Table(
            "Method", "Accuracy", "Several named", "Associated rate", "Accuracy rate", "False links"
        )
        test = read(data / texts.name / "test.csv")
        for method, found in answers(texts, test, data, taggers):
            table.row(method, *scores(test.with_columns(found=found)))


def report_taggers(data: Path, taggers: Path) -> None:
    table = Table("Tagger", "Test F1")
    for corpus in sorted({texts.corpus for texts in SETS}):
        test = read_conll(data / corpus / "test.conll")
        for network, settings in NETWORKS.items():
            folder, files = taggers / f"{corpus}-{network}", data / corpus
            if not folder.exists():
                samewise.train_tagger(files / "train.conll", folder, dev=files / "dev.conll", **settings)
            found = load_tagger(folder).names([each.text for each in test])
            table.row(folder.name, f"{span_f1(found, [each.names for each in test]):.3f}")


def read(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, infer_schema=False).with_columns(
        pl.col("text").str.replace_all(STOCK_CODE, ""), pl.col("target_id").replace("", None)
    )


def answers(
    texts: Texts, test: pl.DataFrame, data: Path, taggers: Path | None
) -> Iterator[tuple[str, pl.Series]]:
    directory, labelled = data / texts.directory / "directory.csv", data / texts.name / "train.csv"
    train = read(labelled) if labelled.exists() else None

    def link(among: object = directory, **options: object) -> pl.Series:
        return samewise.mentions(test.select("id", "text"), among, **options).table["target_id"]

    entries = pl.read_csv(directory, infer_schema=False)
    yield "default", link(train=train)
    if train is None:
        yield "default, names only", link(entries.select("id", "name"))
    else:
        yield "default, no labels", link()
    if taggers:
        bilstm, crf = (taggers / f"{texts.corpus}-{network}" for network in NETWORKS)
        yield "two-step", link(method="two-step", tagger=bilstm, train=train)
        yield "first match only", link(method="first-match", tagger=bilstm)
        yield "CRF alone", link(method="first-match", tagger=crf)
        if texts.pretrained:
            yield "two-step, BERT", link(method="two-step", tagger=texts.pretrained, train=train)
            yield "first match, BERT", link(method="first-match", tagger=texts.pretrained)
    yield "Jaro-Winkler alone", link(method="jaro-winkler")
    yield "first name found", first_name_found(test["text"], entries)


def first_name_found(texts: pl.Series, entries: pl.DataFrame) -> pl.Series:
    """The leftmost short name that stands in the text, in any case; of several there, the longest."""
    ids = {}
    for key, name in entries.select("id", pl.coalesce("short_name", "name").str.to_lowercase()).iter_rows():
        ids[without_listing_marks(name) if has_chinese(name) else name] = key
    longest_first = sorted(ids, key=len, reverse=True)
    pattern = re.compile(
        "|".join(
            re.escape(name) if has_chinese(name) else rf"\b{re.escape(name)}\b" for name in longest_first
        )
    )
    found = (pattern.search(text.lower()) for text in texts)
    return pl.Series([each and ids[each[0]] for each in found], dtype=pl.String)


def scores(rows: pl.DataFrame) -> list[str]:
    """The paper's two rates are the share that is linked, and the share right of those that have a target."""
    right, linked = pl.col("found").eq_missing(pl.col("target_id")), pl.col("found").is_not_null()
    several = pl.col("kind") == "multi" if "kind" in rows.columns else pl.col("id").is_null()
    figures = rows.select(
        accuracy=right.mean(),
        several=right.filter(several).mean(),
        associated=linked.mean(),
        of_targets=right.filter(pl.col("target_id").is_not_null()).mean(),
        false=(linked & ~right).mean(),
    )
    return ["" if figure is None else f"{figure:.3f}" for figure in figures.row(0)]


if __name__ == "__main__":
    main()
