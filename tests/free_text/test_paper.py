"""Two-step matching, with a tagger that is told the names."""

import re

import polars as pl
import pytest

import samewise
from samewise.free_text.names.forms import four_parts
from samewise.free_text.taggers.protocol import Span
from samewise.free_text.two_step import alike, keywords

DIRECTORY = pl.DataFrame(
    [
        ("masks", "Borvik Safety", "Borvik", "safety", "mask valve filter"),
        ("phones", "Quillon", "Quillon", "phones", "phone camera"),
        ("milk", "杭州云杉乳业有限公司", None, None, "牛奶 酸奶"),
        ("air", "北京云杉航空有限公司", None, None, "航班 机票"),
    ],
    ["id", "name", "short_name", "industry", "description"],
    orient="row",
)


class Told:
    def names(self, texts):
        found = (re.finditer(r"Borv\w+|Quillon|云杉", text) for text in texts)
        return [[Span(*name.span(), "ORG") for name in each] for each in found]


def target(text, method="two-step", **options):
    return samewise.mentions([text], DIRECTORY, method=method, tagger=Told(), **options).table["target_id"][0]


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("杭州云杉网络科技有限公司", ("杭州", "云杉", "网络科技", "有限公司")),
        ("深圳市云杉达物流集团股份有限公司", ("深圳市", "云杉达", "物流", "集团股份有限公司")),
        ("云杉食品(上海)有限责任公司", ("上海", "云杉", "食品", "有限责任公司")),
        ("云杉", ("", "云杉", "", "")),
    ],
)
def test_a_chinese_name_has_four_parts(name, parts):
    assert four_parts(name) == parts


def test_keywords_are_the_top_twenty_and_common_words_come_last():
    many = " ".join(f"w{n}" for n in range(30))
    first, second = keywords(["the mask mask valve", f"the {many}"])
    assert first == ["mask", "valve", "the"]
    assert len(second) == 20
    assert "the" not in second


def test_the_winkler_prefix_stops_at_two_letters():
    jaro = 17 / 18
    assert alike("martha", ["other", "marhta"]) == {1: pytest.approx(jaro + 0.2 * (1 - jaro))}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Borvick is good", "masks"),
        ("Borvik mask valve by Quillon and Quillon", "phones"),
        ("On my Quillon phone: the Borvik mask has a good valve", "masks"),
        ("Quillon and Borvik were there", None),
        ("云杉航空送的牛奶", "air"),
        ("云杉的酸奶", "milk"),
    ],
)
def test_the_second_match_goes_by_counts_then_whole_names_then_industry_words(text, expected):
    assert target(text) == expected


def test_a_keyword_of_more_than_ten_comments_joins_the_dictionary():
    def train(times):
        return pl.DataFrame({"text": ["Borvik straps"] * times, "target_id": [""] * times})

    assert [target("Quillon or Borvik straps", train=train(times)) for times in (10, 11)] == [None, "masks"]


def test_the_baselines_take_the_first_name():
    text = "On my Quillon phone: the Borvik mask has a good valve"
    assert target(text, "first-match") == "phones"
    assert samewise.mentions([text], DIRECTORY, method="jaro-winkler").table["target_id"][0] == "phones"
