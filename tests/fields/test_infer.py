"""What is inferred from small invented tables, seen through the cleaned rows."""

import random
from collections.abc import Sequence

import msgspec
import polars as pl
import pytest

from samewise.errors import SamewiseError
from samewise.fields.clean import clean
from samewise.fields.infer import infer_schema
from samewise.fields.kinds import Kind
from samewise.fields.schema import Overrides, Schema

GIVEN = ["Anna", "David", "Maria", "Peter", "Susan", "Thomas", "Priya", "Omar", "Lucy", "Kevin", "Zdenka"]
FAMILY = [
    "Smith",
    "Garcia",
    "Patel",
    "Nguyen",
    "Weber",
    "Rossi",
    "Khan",
    "Jones",
    "Silva",
    "Oyelaran",
    "Chen",
]


def people(rows: int = 200) -> pl.DataFrame:
    pick = random.Random(1)
    names = [(pick.choice(GIVEN), pick.choice(FAMILY)) for _ in range(rows)]
    return pl.DataFrame(
        {
            "first": [given for given, _ in names],
            "last": [family for _, family in names],
            "born": [
                f"{pick.randint(1, 28)}/{pick.randint(1, 12)}/{pick.randint(1940, 2005)}" for _ in names
            ],
            "street": [f"{pick.randint(1, 300)} {pick.choice(['Oak', 'Mill', 'Elm'])} Road" for _ in names],
            "city": [pick.choice(["London", "Leeds", "Bath", "York"]) for _ in names],
            "phone": [f"(415) 555-{pick.randint(1000, 9999)}" for _ in names],
            "email": [f"{given}.{family}{pick.randint(1, 999)}@example.org" for given, family in names],
        }
    )


def table(**columns: Sequence[str | None]) -> pl.DataFrame:
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def infer(frame: pl.DataFrame, overrides: Overrides | None = None) -> Schema:
    return infer_schema({"t": frame}, overrides or Overrides())


def kinds(frame: pl.DataFrame) -> list[Kind]:
    return list(infer(frame).kinds.values())


def cleaned(frame: pl.DataFrame) -> pl.DataFrame:
    return clean(frame, "t", infer(frame))


def unlabelled(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.rename({name: f"col{place}" for place, name in enumerate(frame.columns)})


def test_values_alone_say_what_columns_hold() -> None:
    expected = ["given name", "family name", "date", "address", "place", "phone", "email"]
    assert kinds(people()) == kinds(unlabelled(people())) == expected


def test_a_header_yields_to_the_values() -> None:
    frame = people().select("first", "last", address=pl.col("email"), phone_type=pl.col("first").str.head(1))
    assert kinds(frame)[2] is Kind.EMAIL
    assert kinds(frame)[3] is not Kind.PHONE


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["Anna Smith", "David Okafor", "Zdenka Weber"], Kind.GIVEN_NAME),
        (["王小明", "李娜", "张伟"], Kind.GIVEN_NAME),
        (["Acme Ltd", "Smith & Sons Inc", "Globex"], Kind.COMPANY),
        (["Anna's Kitchen", "Peter Luger Grill", "Golden Dragon"], Kind.TITLE),
        (["Sony KDL-40V television", "USB cable 2 m", "Steel kettle"], Kind.TITLE),
    ],
)
def test_the_values_say_what_a_name_names(values: list[str], kind: Kind) -> None:
    assert kinds(table(name=values))[0] is kind


def test_a_full_name_is_cut_into_its_parts() -> None:
    names = {
        "Smith, John A. Jr": ("john", "a", "smith", "jr"),
        "John Smith, Sr.": ("john", None, "smith", "sr"),
        "Smith Jr., John": ("john", None, "smith", "jr"),
        "Dr John van der Berg": ("john", None, "van der berg", None),
        "Mary-Ann Lee O'Brien, PhD": ("mary ann", "lee", "obrien", None),
        'Robert "Bob" Lloyd-Webber III': ("robert", None, "lloyd webber", "iii"),
        "Jones, M. D.": ("m", "d", "jones", None),
        "王小明": ("xiaoming#小明", None, "wang#王", None),
        "欧阳娜娜": ("nana#娜娜", None, "ouyang#欧阳", None),
        "Mr Patel": (None, None, "patel", None),
        "John Doe": (None, None, None, None),
        "N/A": (None, None, None, None),
    }
    assert cleaned(table(full_name=list(names))).rows() == list(names.values())


def test_a_column_that_puts_the_family_name_first_is_noticed() -> None:
    frame = people().select(name=pl.col("last") + " " + pl.col("first"))
    assert cleaned(frame).rows() == cleaned(people()["first", "last"]).rows()


def test_beside_first_and_last_a_full_name_only_adds_and_fills() -> None:
    frame = table(
        name=["Anna B Smith", "David Weber", "Lucy Khan"],
        first=["Ann", "David", None],
        last=["Smith", None, "Khan"],
    )
    assert cleaned(frame).rows() == [("ann", "b", "smith"), ("david", None, "weber"), ("lucy", None, "khan")]


def test_the_main_family_name_comes_first() -> None:
    schema = infer(table(maiden_name=["Jones", "Khan"], first=["Ann", "Lucy"], surname=["Lee", "Cox"]))
    assert list(schema.kinds) == ["first", "surname", "maiden_name"]


def test_people_who_are_not_the_subject_are_not_split() -> None:
    persons = ["Anna Smith", "David Weber", "Lucy Khan"]
    assert kinds(table(company=["Acme", "Globex", "Initech"], contact_name=persons)) == ["company", "people"]
    assert kinds(table(patient=persons[::-1], doctor=persons)) == ["given name", "family name", "people"]
    assert kinds(table(title=["Emma", "Dune", "Ulysses"], author=persons)) == ["title", "people"]


def test_a_persons_title_is_not_the_records_name() -> None:
    frame = people(4).select("first", "last", title=pl.Series(["Engineer", "Head of Sales", "Nurse", "Cook"]))
    assert Kind.TITLE not in kinds(frame)


def test_pieces_are_put_together() -> None:
    frame = table(
        Tag=["3", "14"],
        Monat=["Mai", "2"],
        Jahr=["1980", None],
        house_no=["12", "N/A"],
        address1=["High Street", "Mill Lane"],
        address2=["Flat 4", None],
        lng=["-0.14189", "2.5"],
        lat=["51.501351", None],
    )
    assert cleaned(frame).rows() == [
        ("19800503", "12 high st#4", "51.50135 -0.14189"),
        ("????0214", "mill ln", None),
    ]


def test_each_source_has_its_own_order_of_day_and_month() -> None:
    frames = {"uk": table(dob=["03/04/1980", "25/12/1990"]), "us": table(dob=["04/03/80", "12/25/90"])}
    schema = infer_schema(frames)
    for source, frame in frames.items():
        assert clean(frame, source, schema)["dob"].to_list() == ["19800403", "19901225"]


def test_a_bare_number_takes_the_likeliest_unit() -> None:
    lengths = ["3:20", "4m 10sec", "200", "200000", "3.5"]
    assert cleaned(table(length=lengths))["length"].to_list() == ["200", "250", "200", "200", "210"]


def test_calling_codes_and_lost_zeros_do_not_split_a_value() -> None:
    frame = table(phone=["415 555 0134", "1-415-555-0134", "2125550188"], zip=["02139-4307", "2139", "94110"])
    assert cleaned(frame).row(0) == cleaned(frame).row(1) == ("4155550134", "02139")


def test_useless_columns_are_set_aside_with_a_reason() -> None:
    frame = people().with_columns(
        line=pl.int_range(1, 201).shuffle(1).cast(pl.String),
        blank=pl.lit("N/A"),
        country=pl.lit("UK"),
        copy=pl.col("email").str.to_uppercase(),
        where=pl.col("street") + ", " + pl.col("city"),
        ssn=(pl.int_range(200) + 512_345_001).cast(pl.String),
    )
    assert infer(frame).set_aside["t"] == {
        "line": "numbers the rows",
        "blank": "empty",
        "country": "the same in every row",
        "copy": "repeats email",
        "where": "repeats street and city",
    }


def test_a_value_shared_by_strangers_is_missing_but_one_shared_by_copies_is_not() -> None:
    strangers = people(600).with_columns(
        phone=pl.when(pl.int_range(600) < 400).then(pl.lit("212-555-0147")).otherwise("phone")
    )
    frame = pl.concat([strangers, *[strangers.tail(1)] * 500])
    assert {field.name: field.suspicious for field in infer(frame).fields if field.suspicious} == {
        "phone": ("2125550147",)
    }
    assert cleaned(frame)["phone"].null_count() == 400


def test_sources_pair_up_across_headers_order_and_languages() -> None:
    left = people()
    right = left.select(
        Telefon="phone", Ort="city", Kunde=pl.col("last") + ", " + pl.col("first"), Geboren="born", x="street"
    )
    frames = {"left": left, "right": right, "third": unlabelled(left[left.columns[::-1]])}
    schema = infer_schema(frames)
    ours, theirs, third = (clean(frame, source, schema) for source, frame in frames.items())
    assert ours.drop("email").equals(theirs.drop("email"))
    assert theirs["email"].null_count() == len(theirs)
    assert ours.equals(third)


def test_the_user_overrules() -> None:
    frame = people().with_columns(country=pl.lit("UK"))
    schema = infer(frame, Overrides(kinds={"phone": "code"}, ignore=("email",), use=("country",)))
    assert schema.kinds["phone"] is Kind.CODE
    assert "country" in schema.kinds
    assert list(schema.set_aside["t"]) == ["email"]


def test_the_user_can_pair_columns() -> None:
    frames = {"a": table(p=["red", "blue"], q=["x1", "x2"]), "b": table(r=["7", "9"], p=["hot", "cold"])}
    schema = infer_schema(frames, Overrides(pairings=({"a": ("p", "q"), "b": ("r",)},)))
    assert {"a": ("p", "q"), "b": ("r",)} in [field.columns for field in schema.fields]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (Overrides(ignore=("emial",)), "column 'emial'.*email"),
        (Overrides(kinds={"city": "town"}), "kind 'town'.*place"),
        (Overrides(pairings=({"other": ("city",)},)), "source 'other'.*are t"),
    ],
)
def test_an_unknown_name_is_refused_with_the_choices(overrides: Overrides, message: str) -> None:
    with pytest.raises(SamewiseError, match=message):
        infer(people(5), overrides)


def test_row_order_does_not_matter() -> None:
    frame = people(12_000)
    assert infer(frame) == infer(frame.reverse())


def test_partitions_and_single_rows_clean_as_the_whole_does_from_a_saved_schema() -> None:
    frame = people(4000).with_columns(name=pl.col("first") + " J " + pl.col("last")).drop("first", "last")
    schema = msgspec.json.decode(msgspec.json.encode(infer(frame)), type=Schema)
    assert schema == infer(frame)
    parts = [clean(part, "t", schema) for part in (frame[:1], frame[1:900], frame[900:], frame[:0])]
    assert pl.concat(parts).equals(clean(frame, "t", schema))


def test_a_new_row_may_lack_columns() -> None:
    row = clean(table(last=["SMITH"]), "t", infer(people())).row(0)
    assert row == (None, "smith", None, None, None, None, None)


@pytest.mark.parametrize("header", ["", "*", "^a.*$", "value"])
@pytest.mark.parametrize("rows", [0, 1, 30])
def test_any_header_and_any_length_will_do(header: str, rows: int) -> None:
    frame = people(30).rename({"phone": header}).head(rows)
    assert cleaned(frame).height == rows


@pytest.mark.parametrize("numbers", [["\uff11", "\uff12", "\uff13"], ["1 ", "2 ", "3 "]])
def test_a_counter_in_wide_digits_or_with_padding_does_not_break_inference(numbers):
    frame = pl.DataFrame({"no": numbers, "name": ["Ann Lee", "Bob Ray", "Sue Kay"]})
    assert Kind.FAMILY_NAME in infer_schema({"people": frame}).kinds.values()


def test_firms_that_are_named_after_people_are_not_people():
    pick = random.Random(2)
    owners = [f"{pick.choice(GIVEN)} {pick.choice(FAMILY)}" for _ in range(200)]
    trades = [pick.choice(["Padaria", "Drogaria", "Oficina", "Mercado"]) for _ in owners]
    firms = pl.DataFrame(
        {
            "razao": [f"{owner} & Filhos Ltda - ME" for owner in owners],
            "nome_fantasia": [f"{trade} {owner}" for trade, owner in zip(trades, owners, strict=True)],
        }
    )
    assert kinds(firms) == [Kind.COMPANY, Kind.TITLE]


def test_a_header_that_names_both_parts_of_a_name_holds_a_full_name():
    names = ["Wawrzyniec Sroka", "Zbigniew Wilk", "Bronisław Czaja", "Kazimierz Gajda"]
    assert {"wawrzyniec", "sroka"} <= set(cleaned(pl.DataFrame({"Imię i nazwisko": names})).row(0))


@pytest.mark.parametrize(
    ("header", "write", "kind"),
    [
        ("VAT", lambda n: f"{n * 7.13:.2f}", Kind.AMOUNT),
        ("Cep Telefonu", lambda n: f"0544 881 {n % 90 + 10} {n % 77 + 10}", Kind.PHONE),
        ("MATNR", lambda n: f"{40_000_000 + n**2:018}", Kind.CODE),
        ("osoite", lambda n: f"{GIVEN[n % 11]}n{('tie', 'katu')[n % 2]} {n % 40 + 1}", Kind.ADDRESS),
    ],
)
def test_a_column_is_not_taken_for_what_it_only_resembles(header, write, kind):
    assert kinds(table(**{header: [write(n) for n in range(1, 200)]})) == [kind]


def test_doctors_are_not_taken_for_drives():
    frame = people().with_columns(provider="Dr. " + pl.col("last").reverse())
    assert [each.columns["t"] for each in infer(frame).fields if each.kind is Kind.ADDRESS] == [("street",)]


def test_a_list_of_properties_is_not_about_their_owners():
    homes = people().select(
        "street",
        "city",
        *(pl.int_range(200).mod(size).cast(pl.String).alias(f"m{size}") for size in (3, 5, 7)),
        eigenaar=pl.col("first") + " " + pl.col("last"),
    )
    assert infer(homes).subject == "addresses"


def test_a_unit_that_is_spelled_like_a_street_is_no_address():
    assert Kind.ADDRESS not in kinds(table(ME=["ST", "ST", "KG", "ST"] * 50))


@pytest.mark.parametrize("form", ["S.r.l.", "S.p.A.", "B.V.", "S.L."])
def test_a_legal_form_with_full_stops_marks_a_firm(form):
    names = [f"{given} {family} {form}" for given in GIVEN for family in FAMILY]
    assert kinds(table(x=names)) == [Kind.COMPANY]


def test_a_pupil_is_not_named_by_the_parents_columns():
    pupils = people().select(
        voornaam_ouder=pl.col("first").reverse(),
        achternaam_ouder=pl.col("last").reverse(),
        voornamen="first",
        achternaam="last",
        geboortedatum="born",
    )
    columns = {each.kind: each.columns["t"] for each in infer(pupils).fields}
    assert (columns[Kind.GIVEN_NAME], columns[Kind.FAMILY_NAME]) == (("voornamen",), ("achternaam",))
