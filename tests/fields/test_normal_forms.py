"""Every spelling of a value comes out the same, and different values stay different."""

import polars as pl
import pytest

from samewise.fields.clean import normal_form
from samewise.fields.kinds import Kind
from samewise.fields.schema import Reading

USUAL = Reading()

SPELLINGS = [
    (Kind.GIVEN_NAME, "mary ann", ["Mary-Ann", " MARY  ANN ", "Mrs. Mary Ann"]),
    (Kind.GIVEN_NAME, "na", ["Na"]),
    (Kind.GIVEN_NAME, None, ["NA", "n/a", "Unknown", "UNK", "Mr", "-", "", "123"]),
    (Kind.FAMILY_NAME, "obrien", ["O'Brien", "O’BRIEN", "O Brien", "O'Brien Jr."]),
    (Kind.FAMILY_NAME, "strass", ["Straß", "STRÀSS"]),
    (Kind.FAMILY_NAME, "null", ["Null"]),
    (Kind.GENERATION, "jr", ["Jr.", "JUNIOR"]),
    (Kind.SEX, "f", ["Female", "F", "weiblich", "女"]),
    (
        Kind.DATE,
        "19760214",
        [
            *["1976-02-14", "2/14/76", "14/02/1976", "14 Feb 1976", "February 14th , 1976", "14-Feb-76"],
            *[
                "19760214",
                "19760214.0",
                "1976-02-14T00:00:00+01:00",
                "2/14/1976 12:00 AM",
                "27804",
                "27804.5",
            ],
            *["1976年2月14日", "14. Februar 1976", "14 de febrero de 1976", "mardi 14 février 1976"],
        ],
    ),
    (Kind.DATE, "19760214#2030", ["1976-02-14T20:30:00+01:00", "2/14/1976 8:30 PM"]),
    (Kind.DATE, "197602??", ["1976-02", "Feb 1976", "02/1976", "1976-02-00"]),
    (Kind.DATE, "1976????", ["1976", "1976.0"]),
    (Kind.DATE, "18531814", ["1853-18-14"]),
    (Kind.DATE, None, ["1900-01-01", "1/1/1900", "0000-00-00", "9999-12-31", "soon", "N/A", "0"]),
    (Kind.YEAR, "2005", ["2005", "'05", "(2005).", "2005.0", "May 2005"]),
    (Kind.ADDRESS, "12 n high st#4", ["12 North High Street, Apartment 4", "12 N. HIGH ST. APT #4"]),
    (Kind.ADDRESS, "5 haupt st", ["Hauptstraße 5", "Hauptstr. 5", "Haupt Strasse 5"]),
    (Kind.ADDRESS, "66c kerklaan", ["Kerklaan 66C", "Kerklaan 66 c", "Kerklaan 66-C"]),
    (Kind.ADDRESS, "66 c st", ["66 C Street"]),
    (Kind.POSTCODE, "sw395ax", ["SW39 5AX", "sw39-5ax"]),
    (Kind.PLACE, "st louis", ["Saint Louis", "ST. LOUIS"]),
    (Kind.COORDINATES, "51.5 -0.25", ["51.500001, -0.25", "(51.5 -0.25)", "51°30'0\"N 0°15'0\"W"]),
    (Kind.COORDINATES, None, ["0, 0", "nowhere"]),
    (Kind.PHONE, "2079460123", ["+44 20 7946 0123", "020 7946 0123", "0044 (0)20 7946-0123 ext. 4"]),
    (Kind.PHONE, None, ["000-000-0000", "999-999-9999", "123-456-7890", "none"]),
    (Kind.EMAIL, "ann.lee@example.org", [" Ann.Lee@Example.ORG", "Ann Lee <ann.lee@example.org>"]),
    (Kind.EMAIL, "ann.leeexample.org", ["ann.leeexample.org"]),
    (Kind.EMAIL, None, ["noemail@example.org", "none@none.com", "N/A"]),
    (Kind.NATIONAL_ID, "ab123456c", ["AB 12 34 56 C"]),
    (Kind.NATIONAL_ID, None, ["000-00-0000", "123456789", "111-11-1111", "XXX-XX-XXXX"]),
    (Kind.CODE, "kdl40v", ["KDL-40V", "kdl 40v", "ＫＤＬ４０Ｖ"]),
    (Kind.NUMBER, "7", ["007", "7.0", " 7", "vol. 7,"]),
    (Kind.AMOUNT, "187", ["3:07", "3m 7sec", "187 s", "0:03:07", "187"]),
    (Kind.AMOUNT, "1500", ["1.5 kg", "1,500 g", "1,5kg"]),
    (Kind.PRICE, "1299.5", ["$1,299.50", "1.299,50 €", "USD 1299.5", "1 299,50"]),
    (Kind.PRICE, None, ["0", "$0.00", "call"]),
    (Kind.COMPANY, "smith and sons", ["The Smith and Sons Co", "SMITH &amp; SONS"]),
    (Kind.COMPANY, "smith and sons#ltd", ["Smith & Sons, Ltd.", "Smith and Sons Co., Limited"]),
    (Kind.COMPANY, "华为技术#ltd", ["华为技术有限公司"]),
    (Kind.GIVEN_NAME, "#a", ["Baby Girl A", "TWIN A"]),
    (Kind.TITLE, "c plusplus and c sharp 🍕", ["C++ & C# 🍕"]),
    (Kind.TITLE, "cola 1l 6pk", ["Cola 1,000 ml, 6-pack", "COLA 1 litre (pack of 6)", "Cola 100cl 6 ct"]),
    (Kind.TITLE, "sony kdl-40v 16gb 1.5l", ["Sony™ KDL-40V, 16 GB, 1.5 L.", "sony kdl/40v 16gb 1500ml"]),
    (Kind.TITLE, "15.6in laptop", ['15.6" Laptop', "15.6-inch laptop", "15.6 in. laptop"]),
    (Kind.TITLE, "apollo 13 in 2 parts", ['"Apollo 13" in 2 parts']),
    (Kind.TEXT, "joes cafe", ["Joe's Café", "Joe&#39;s caf&eacute;", "joe 's cafe"]),
    (Kind.TEXT, "हिन्दी ガイド แข็ง", ["हिन्दी ｶﾞｲﾄﾞ แข็ง"]),
]


def cleaned(values: list[str], kind: Kind, reading: Reading = USUAL) -> list[str | None]:
    return normal_form([pl.Series(values, dtype=pl.String)], kind, reading).to_list()


@pytest.mark.parametrize(("kind", "expected", "spellings"), SPELLINGS)
def test_spellings_share_a_normal_form(kind: Kind, expected: str | None, spellings: list[str]) -> None:
    reading = Reading(duration=True) if expected == "187" else USUAL
    assert cleaned(spellings, kind, reading) == [expected] * len(spellings)


@pytest.mark.parametrize("kind", Kind)
def test_a_value_cleans_the_same_alone_as_in_any_company(kind: Kind) -> None:
    values = [spellings[-1] for _, _, spellings in SPELLINGS] + ["99999999999999999999999", "\x01", "1e999"]
    together = cleaned(values, kind)
    assert together[::4] == [cleaned([value], kind)[0] for value in values[::4]]
    assert cleaned(values * 80, kind) == together * 80
    assert "" not in together


@pytest.mark.parametrize("kind", Kind)
def test_nothing_cleans_to_nothing(kind: Kind) -> None:
    assert cleaned([], kind) == []
    assert normal_form([pl.Series([None, "", " ", "N/A", "null"])], kind, USUAL).to_list() == [None] * 5


def test_barcodes_of_every_length_agree() -> None:
    barcode = Reading(scheme="barcode")
    assert len(set(cleaned(["036000291452", "36000291452", "0 036000 291452"], Kind.CODE, barcode))) == 1
    assert cleaned(["0-306-40615-2", "ISBN 978-0-306-40615-7"], Kind.CODE, barcode) == ["9780306406157"] * 2


def test_numbers_never_issued_are_missing_only_among_social_security_numbers() -> None:
    values = ["666-12-3456", "912-34-5678", "512-00-5678", "512-34-567"]
    assert cleaned(values, Kind.NATIONAL_ID, Reading(scheme="ssn")) == [None, None, None, "51234567"]
    assert None not in cleaned(values, Kind.NATIONAL_ID)
