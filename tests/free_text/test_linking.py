"""The default method, through the library."""

import random
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samewise
from samewise.free_text.features import name_features, target_features
from samewise.free_text.model import WEIGHTS
from samewise.free_text.topics import MOST_PAIRS
from samewise.free_text.words import folded

NAMED = {
    "Quillon Appliances Ltd replied": ("quillon", "name"),
    "I called Velmora twice": ("velmora", "opening"),
    "VELMORA AIRWAYS IS THE WORST": ("velmora", "name"),
    "velmora lost my bag": ("velmora", "opening"),
    "Flew with Big Blue Bird today": ("velmora", "name"),
    "Zentrix Pharma raised its prices": ("zentrix", "clipped"),
    "NCBT closed my account": ("bank", "initials"),
    "Ask H&B about it": ("hb", "initials"),
    "halvor and brandt replied": ("hb", "name"),
    "I banked with Dravik Savings for years": ("bank", "former name"),
    "My Frostique freezer leaks": ("quillon", "brand"),
    "Quilon never answers": ("quillon", "misspelt"),
    "I called Velmroa Airways": ("velmora", "misspelt"),
    "İİ ß 🙂 Ostrava Muller replied": ("optics", "name"),
    "云杉电器的售后不行": ("007", "clipped"),
    "云杉的空调不制冷": ("007", "opening"),
    "云杉达把东西弄丢了": ("008", "opening"),
    "澜行的信用卡被冻结了": ("009", "abbreviation"),
    "云山达的快递太慢": ("008", "misspelt"),
}
ABOUT = {
    "The Quillon I bought at Anchor leaks and the compressor rattles": "quillon",
    "Went for a Quillon, but the Anchor cashier was rude and the shelves were bare": "anchor",
    "Quillon is fine, I like Quillon. Velmora lost my luggage and the flight was delayed": "velmora",
    "Zentrix left my package at the wrong door": "parcels",
    "The Zentrix pills gave me a headache": "zentrix",
    "Ostrava Müller or Halvor & Brandt? The sextants settle it": "hb",
    "anchor had one cashier and a long checkout queue": "anchor",
    "用澜沧银行的卡买的云杉空调，一点都不制冷": "007",
    "云杉电器倒是没问题，云杉达的快递员把包裹扔在门口": "008",
    "希望的牛奶过期了": "010",
    "We dropped the anchor in the bay": None,
    "Paid with my Northern Credit card, and the waiter brought cold soup and stale pizza": None,
    "我希望明天不要下雨": None,
    "Nothing to see here": None,
    "": None,
}


def targets(texts, directory, **options):
    return samewise.mentions(list(texts), directory, **options).table["target_id"].to_list()


def test_a_name_is_found_in_each_of_its_forms(firms):
    table = samewise.mentions(list(NAMED), firms).table
    found = [(row["target_id"], *(m["form"] for m in row["mentions"])) for row in table.iter_rows(named=True)]
    assert dict(zip(NAMED, found, strict=True)) == NAMED


def test_the_target_is_what_the_text_is_about_or_none(firms):
    assert dict(zip(ABOUT, targets(ABOUT, firms), strict=True)) == ABOUT


INSTITUTIONS = {
    "Saint Brannoc's Hospital kept us waiting": "St. Brannoc's Hospital",
    "Mass General saved my dad": "Massachusetts General Hospital",
    "Texas Children's Hospital was wonderful": None,
    "Tarvia University is dear": "University of Tarvia",
    "Univ. of Tarvia is dear": "University of Tarvia",
    "Man Utd lost": "Manchester United",
    "Newcastle United won": None,
    "Strasse Bau never came": "Straße Bau AG",
    "AB&amp;Q never came": "AB&Q",
    "云杉医院挂号太难": "澜沧大学附属云杉医院",
    "上海交大很好": "上海交通大学",
    "武汉第一人民医院很差": "武汉市第一人民医院",
    "上海市第一人民医院很差": None,
}


def test_hospitals_universities_and_clubs_are_told_from_their_likes_in_other_towns():
    rivals = ["Tarvia State University", "Children's Hospital of Velmora"]
    directory = pl.DataFrame({"name": [*{*INSTITUTIONS.values()} - {None}, *rivals]}).sort("name")
    found = samewise.mentions(list(INSTITUTIONS), directory).table["target"]
    assert dict(zip(INSTITUTIONS, found, strict=True)) == INSTITUTIONS


def test_a_legal_form_in_single_letters_may_be_left_out_or_not():
    directory = pl.DataFrame({"name": ["Velmora S.A.", "Velmora Airways"]})
    table = samewise.mentions(["Velmora is late", "Velmora S.A. is late"], directory).table
    found = table["mentions"].explode().struct.unnest().select("text", "id", "form")
    assert found.rows() == [("Velmora", "1", "name"), ("Velmora S.A", "1", "name")]


@pytest.mark.parametrize("form", ["Sdn Bhd", "sp. z o.o.", "GmbH & Co. KG", "S.A.R.L.", "SE", "L.L.C."])
def test_a_legal_form_that_tables_know_is_no_part_of_the_name(form):
    table = samewise.mentions(["Velmora is late"], pl.DataFrame({"name": [f"Velmora {form}"]})).table
    assert [each["form"] for each in table["mentions"][0]] == ["name"]


def test_entries_with_one_name_share_the_score_and_do_not_lose_the_text():
    directory = pl.DataFrame({"name": ["Velmora"] * 4 + ["Quillon"]})
    texts = ["Velmora is bad", "Velmora lost my bag, sent by Quillon", "I bought this Quillon at Velmora"]
    found = samewise.mentions(texts, directory)
    assert found.table["target_id"].to_list() == ["1", "1", "5"]
    assert found.table["score"][0] == pytest.approx(0.25, abs=0.01)
    assert found.table["mentions"].list.len().to_list() == [1, 2, 2]
    assert "3 of the directory's names repeat another" in " ".join(found.notes)


def test_a_placeholder_is_no_alias():
    directory = pl.DataFrame({"name": ["Velmora"], "aliases": ["N/A"], "short_name": ["Unknown"]})
    assert targets(["N/A", "Unknown charge from Unknown"], directory) == [None, None]


def test_the_texts_and_the_directory_may_each_have_their_own_id_header():
    texts = pl.DataFrame({"post": ["p9"], "text": ["I called Velmora"]})
    directory = pl.DataFrame({"firm": ["f7"], "name": ["Velmora"]})
    found = samewise.mentions(texts, directory, columns={"id": "post", "directory_id": "firm"})
    assert found.table.select("id", "target_id").rows() == [("p9", "f7")]


def test_a_text_cut_in_the_middle_of_an_emoji_is_read(firms):
    assert targets(["I called Velmora \ud83d"], firms) == ["velmora"]


def test_a_long_text_is_read_for_trade_words_only_so_far(firms):
    waiting = "Velmora and Quillon. " + "The kettle, " * MOST_PAIRS
    texts = [f"The compressor. {waiting}", f"{waiting} the compressor."]
    words = samewise.mentions(texts, firms).table["words"]
    assert words.list.contains("compressor").to_list() == [True, False]


def test_a_name_far_into_a_text_is_read_with_the_words_beside_it(firms):
    text = "é " * 5000 + "The Quillon I bought at Anchor leaks and the compressor rattles"
    [found] = samewise.mentions([text], firms).table["mentions"].to_list()
    assert [(text[m["start"] : m["end"]], m["text"], m["aside"]) for m in found] == [
        ("Quillon", "Quillon", None),
        ("Anchor", "Anchor", "bought at"),
    ]


def test_chinese_names_keep_their_places_and_never_span_two_texts(firms):
    texts = ["云杉", "电器", "好" * 3 + "云杉电器", ""] * 3
    found = samewise.mentions(texts, firms).table["mentions"].to_list()
    assert [(m["start"], m["end"]) for m in found[2]] == [(3, 7)]
    assert found == found[:4] * 3


def test_a_result_gives_spans_the_deciding_words_and_counts(firms):
    text = "İ 🙂 bought it at Anchor, and the Quillon compressor rattles"
    found = samewise.mentions([text, "Quillon again", None], firms)
    row = found.table.row(0, named=True)
    assert [text[m["start"] : m["end"]] for m in row["mentions"]] == ["Anchor", "Quillon"]
    assert [m["aside"] for m in row["mentions"]] == ["bought it at", None]
    assert row["words"][0] == "Quillon"
    assert "compressor" in row["words"]
    assert 0.5 < row["score"] < 1
    assert found.summary.drop("target").rows() == [("quillon", 2, 0), ("anchor", 0, 1)]
    assert found.associated_rate == pytest.approx(2 / 3)


def test_a_directory_of_names_alone_works_and_says_what_it_lacks(firms):
    found = samewise.mentions(["I called Velmora"], firms.select("name"))
    assert found.table["target"].to_list() == ["Velmora Airways Inc."]
    assert "no industry or description" in " ".join(found.notes)


@pytest.mark.parametrize("texts", [[None], ["", " "], ["nothing here"], ["没有"], ["Velmora"]])
def test_texts_with_little_in_them_are_no_error(firms, texts):
    train = pl.DataFrame({"text": ["nothing"], "target_id": ["bank"]})
    assert targets(texts, firms, train=train) == ["velmora" if text == "Velmora" else None for text in texts]


def test_a_text_gets_the_same_answer_in_any_company_and_order(firms):
    texts = [*NAMED, *ABOUT]
    whole = samewise.mentions(texts, firms).table.drop("id")
    assert samewise.mentions(texts[::-2], firms.reverse()).table.drop("id").equals(whole.reverse()[::2])


def test_labels_teach_a_nickname_and_which_name_counts(firms):
    dice, names = random.Random(0), {"velmora": "Velmora", "quillon": "Quillon", "anchor": "Anchor Corp"}
    rows = [("Zebu posts a loss", "bank"), ("Why Zebu fell", "bank"), ("Markets fell", None)]
    for _ in range(40):
        other, target = dice.sample(sorted(names), 2)
        rows.append((f"{names[other]} sells shares; {names[target]} audited", target))
    train = pl.DataFrame(rows, ["text", "target_id"], orient="row")
    texts = ["Zebu gains", "Zentrix Pharma sells shares; Halvor audited"]
    assert targets(texts, firms) == [None, "zentrix"]
    assert targets(texts, firms, train=train) == ["bank", "hb"]


def test_texts_may_be_in_a_database(firms, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("create table said as select 5 as id, 'I called Velmora' as text")
    found = samewise.mentions(f"sqlite:///{tmp_path}/shop.db?table=said", firms)
    assert found.table.select("id", "target_id").rows() == [("5", "velmora")]


def test_columns_may_have_any_name(firms):
    texts = pl.DataFrame({"^.*$": ["I called Velmora"], "row": ["x"], "ID": ["a1"]})
    found = samewise.mentions(texts, firms.rename({"name": "*"}), columns={"text": "^.*$", "name": "*"})
    assert found.table.select("id", "target_id").rows() == [("a1", "velmora")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"texts": pl.DataFrame({"id": ["1"], "remark": ["x"]})}, "--column text=COL"),
        ({"texts": pl.DataFrame({"id": ["1", "1"], "text": ["x", "y"]})}, "repeated.*remove the column"),
        ({"directory": pl.DataFrame({"id": ["1"], "name": [""]})}, "every name is empty"),
        ({"columns": {"industri": "x"}}, "did you mean 'industry'"),
        ({"columns": {"industry": "trade"}}, "no table has a column 'trade'"),
        ({"train": pl.DataFrame({"text": ["x"], "target_id": ["77"]})}, "'77' of record 1 is not in the dir"),
        ({"method": "twostep"}, "did you mean 'two-step'"),
        ({"method": "two-step"}, "needs --tagger"),
        ({"method": "first-match", "tagger": SimpleNamespace(names=lambda _: [])}, "0 lists of names for 1"),
        ({"tagger": "folder"}, "uses no tagger"),
        ({"output": "sqlite:///out.db?table=linked"}, "a database URL cannot stand for this file"),
        ({"output": "no/such/out.csv"}, "there is no folder"),
    ],
)
def test_a_mistake_is_named(firms, options, message):
    with pytest.raises(samewise.SamewiseError, match=message):
        samewise.mentions(**{"texts": ["x"], "directory": firms} | options)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("aZ İßẞǅﬁé\u0301Ａ，。云🙂½™\u200b\n^]\\´\u3000"), max_size=3))
def test_folding_keeps_every_letter_in_its_place(texts):
    assert list(map(len, folded(texts))) == list(map(len, texts))


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("Velmora was on time as always, and the Quillon never heated up", "quillon"),
        ("My wife has a Quillon and it's fine. Why does Halvor & Brandt charge so much?", "hb"),
        ("The dentist next to Anchor Corp kept me waiting for an hour", None),
        ("云杉达送得挺快，希望乳业这东西实在不行", "010"),
        ("澜沧银行旁边那家面馆的菜太咸了", None),
    ],
)
def test_a_company_that_is_excused_or_is_only_a_landmark_is_not_the_target(firms, text, target):
    assert targets([text], firms) == [target]


def test_a_short_name_is_found_without_its_generic_ending():
    directory = pl.DataFrame(
        {"name": ["QX Group plc", "四川航空股份有限公司"], "industry": ["Telecoms", "航空运输"]}
    )
    assert targets(["QX doubled my bill", "川航的航班又延误了"], directory) == ["1", "2"]


def test_every_feature_has_a_shipped_weight():
    assert {name: list(weights) for name, weights in WEIGHTS.items()} == {
        "name": list(name_features()),
        "target": list(target_features()),
    }
