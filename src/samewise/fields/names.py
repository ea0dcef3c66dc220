"""The normal forms of a person's name and sex, and how a full name is cut into its parts."""

import polars as pl

from samewise.fields import placeholders
from samewise.fields.kinds import QUALIFIER, Kind
from samewise.fields.letters import fold, single_spaced, words
from samewise.tables.strings import (
    VALUE,
    blank,
    compute,
    holds,
    is_among,
    lowered,
    mend,
    spellings_of,
    swap,
    unless,
)

TITLES = (
    "mr|mrs|ms|miss|mx|dr|doctor|prof|professor|sir|dame|lady|lord|rev|revd|reverend|fr|hon|capt|col|lt|sgt|"
    "herr|frau|mme|mlle|monsieur|madame|sra|srta|dott|ing|dipl|pani|shri|smt"
)
GENERATIONS = spellings_of("jr: jr jnr junior; sr: sr snr senior; ii: ii 2nd; iii: iii 3rd; iv: iv 4th")
SEXES = spellings_of(
    """m: m male man men boy masculine masculino masculin homme hombre mannlich maennlich maschio м муж
    мужскои 男 男性; f: f female woman women girl w feminine femenino feminino feminin femme mujer weiblich
    femmina vrouw ж жен женскии 女 女性"""
)
_SUFFIXES = f"{'|'.join(GENERATIONS)}|phd|ph d|md|m d|dds|esq|cpa|rn|mba|obe|mbe|cbe"
_PARTICLES = (
    "van|von|der|den|de|del|della|di|da|das|dos|du|la|le|los|ter|ten|zu|bin|binti|ibn|al|el|st|mac|mc"
)
_HAN = r"\u3400-\u9fff"
_DOUBLE_FAMILY_NAMES = (
    "欧阳|歐陽|司马|司馬|上官|诸葛|諸葛|东方|皇甫|尉迟|公孙|慕容|令狐|司徒|夏侯|长孙|宇文|남궁|황보|제갈"
)
_UNSPACED = rf"^({_DOUBLE_FAMILY_NAMES}|[{_HAN}\uac00-\ud7a3]|[{_HAN}]{{2}})([{_HAN}\uac00-\ud7a3]{{1,2}})$"
_EAST_ASIAN = rf"^[{_HAN}\uac00-\ud7a3]"
# Hyphens and commas say where the parts of a full name end, so they outlast other punctuation.
_BREAKS = {**dict.fromkeys('!"#$%&()*+./:;<=>?@[\\]^_{|}~\t\n\r', " "), "'": "", "`": ""}
# Newborn twins have no names yet, but their letters tell them apart.
_NEWBORN = "^(?:baby ?(?:boy|girl)?|infant|twin|bb|bg) ([a-d1-4])$"
_NOT_NAMES = (placeholders.ANYWHERE | placeholders.IN_NAMES) - placeholders.NAMES_TOO


def name(values: pl.Series, kind: Kind) -> pl.Series:
    """Return the normal form of a given, middle or family name that has a column of its own."""

    def tidy(rest: pl.Series) -> pl.Series:
        bare = words(rest).str.replace(f"^(?:(?:{TITLES}) )+", "").str.replace(f"(?: (?:{_SUFFIXES}))+$", "")
        bare = bare.str.replace(_NEWBORN, f"{QUALIFIER}$1") if kind is Kind.GIVEN_NAME else bare
        bare = _join_prefixes(bare, "^(o|mc)") if kind is Kind.FAMILY_NAME else bare
        return blank(bare, holds(bare, "^[0-9 ]*$"))

    lower = lowered(values)
    found = unless(lower, "[a-z]*", tidy)
    titles = frozenset(["mr", "mrs", "ms", "miss", "dr"] if kind is Kind.GIVEN_NAME else [])
    return placeholders.drop(found, _NOT_NAMES | titles)


def without_empty_words(values: pl.Series) -> pl.Series:
    """Drop "NA", "null" and "NaN", which programs write for none, but keep the names "Na" and "Null"."""
    spellings = [form for word in placeholders.NAMES_TOO for form in (word, word.upper())]
    return blank(values, is_among(values, [*spellings, "NaN", "N/A", "n/a"]))


def generation(values: pl.Series) -> pl.Series:
    plain = words(values)
    return plain.str.extract(f"(?:^| )({'|'.join(GENERATIONS)})(?: |$)").replace(GENERATIONS)


def has_generations(values: pl.Series) -> bool:
    return values.str.contains(rf"(?i-u)[ ,](?:{'|'.join(GENERATIONS)})(?:[ .,]|$)").any()


def sex(values: pl.Series) -> pl.Series:
    return placeholders.drop(words(values).replace(SEXES), frozenset(["u", "prefer not to say"]))


def split(values: pl.Series, family_first: bool) -> pl.DataFrame:
    """Cut full names into a column for each kind of part. A lone word is taken for a family name."""
    plain = swap(fold(values).str.replace_all(r'\([^)]*\)| "[^"]*" ', " "), _BREAKS)
    plain = single_spaced(plain.str.replace_all(" *, *", " , ")).str.strip_chars(" ,-")
    plain = placeholders.drop(plain, placeholders.ANYWHERE | placeholders.IN_NAMES)
    generations = plain.str.extract(f" ({'|'.join(GENERATIONS)})(?: |$)").replace(GENERATIONS)
    plain = mend(plain, f" (?:{_SUFFIXES})(?: |$)", _without_suffixes)
    plain = _join_prefixes(plain.str.replace_all(f"(^|, )(?:(?:{TITLES}|sr) )+", "$1"), "(^mc| mc)")
    plain = mend(plain, _EAST_ASIAN, _mark_east_asian_family_name)
    # A patronymic comes last only when the family name comes first.
    plain = mend(plain, "(?:вич|вна|ична)$", lambda s: s.str.replace("^([^ ,]+) ([^ ,]+ [^ ,]+)$", "$1 , $2"))
    if family_first:
        plain = mend(plain, "^[^,]*$", lambda s: s.str.replace(f"^((?:(?:{_PARTICLES}) )*[^ ]+) ", "$1 , "))
    # Everything becomes "family , given middle".
    turned = mend(plain, "^[^,]* [^,]*$", _family_to_front)
    parts = turned.str.extract_groups("^([^,]*?)(?: , ([^ ,]+)(?: ([^,]+))?.*)?$").struct.unnest()
    kinds = {"1": Kind.FAMILY_NAME, "2": Kind.GIVEN_NAME, "3": Kind.MIDDLE_NAME}
    return pl.DataFrame(
        {
            kind.value: placeholders.drop(
                parts[group].str.replace_all("[- ]+", " ").str.strip_chars(), _NOT_NAMES
            )
            for group, kind in kinds.items()
        }
        | {Kind.GENERATION.value: generations}
    )


def stand_ins(given: pl.Series, family: pl.Series) -> pl.Series:
    """Return which rows hold a stand-in name, such as John Doe."""
    likely = is_among(family, [phrase.split()[1] for phrase in placeholders.STAND_INS])
    if not likely.any():
        return likely
    return (given + " " + family).is_in(list(placeholders.STAND_INS)).fill_null(False)


def _without_suffixes(values: pl.Series) -> pl.Series:
    # After "Smith ," an "M D" is initials, so a suffix must leave two words behind unless it is a generation.
    ended = values.str.replace(f"^([^ ]+ (?:, )?[^ ,]+.*?)(?:(?: ,)? (?:{_SUFFIXES}))+$", "$1")
    return ended.str.replace(f"(?: ,)? (?:{'|'.join(GENERATIONS)})( ,|$)", "$1")


def _family_to_front(values: pl.Series) -> pl.Series:
    return values.str.replace(f"^(.+?) ((?:(?:{_PARTICLES}) )*[^ ]+)$", "$2 , $1")


def _mark_east_asian_family_name(values: pl.Series) -> pl.Series:
    spaced = VALUE.str.replace("^([^ ,]+) ([^,]+)$", "$1 , $2")
    return compute(values, spaced.str.replace(_UNSPACED, "$1 , $2"))


def _join_prefixes(values: pl.Series, prefix: str) -> pl.Series:
    """Close the gap in "O Brien" or "Mc Donald"."""
    return values.str.replace(prefix + " ([a-z]{3})", "$1$2")
