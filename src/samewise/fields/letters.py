"""Fold text, so that each character is written in one way, in any script."""

import re
import string

import polars as pl

from samewise.fields.kinds import QUALIFIER
from samewise.tables.strings import lowered, mend, on_distinct, swap, unless, without

# Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel points, and invisible characters. The marks of
# Indic, Thai and Japanese scripts are letters in all but name, and stay.
_OPTIONAL_MARKS = r"[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0640\ufe00-\ufe0f\p{Cf}]"
_FOREIGN_PUNCTUATION = r"[^\p{L}\p{N}\p{M}\p{Emoji_Presentation}\x00-\x7f]"
_ENTITY = r"&#?[0-9A-Za-z]{2,8};|& (?:# ?[0-9]{2,5}|amp|quot|apos|nbsp|hellip|[mn]dash|[lg]t|reg) ;"
_ZEROS_OF_OTHER_SCRIPTS = "\u0660\u06f0\u0966\u09e6\u0e50"

_SYMBOLS = {"™": "", "℠": "", "№": "no ", "´": "'", "″": '"', "½": " 1/2", "¼": " 1/4", "¾": " 3/4"}
_LETTERS = {
    **{"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i"},
    **{"ħ": "h", "ς": "σ", "×": "x", "⁄": "/", "、": ","},
    **dict.fromkeys("‘’ʼʻ′", "'"),
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("‐‑‒–−", "-"),
    **{chr(ord(zero) + digit): str(digit) for zero in _ZEROS_OF_OTHER_SCRIPTS for digit in range(10)},
}
PUNCTUATION = string.punctuation + "\t\n\r\x0b\x0c\x00\x01\x02\x03"
_WORD_BREAKS = {**dict.fromkeys(PUNCTUATION, " "), "'": "", "`": "", "&": " and "}


def fold(values: pl.Series) -> pl.Series:
    """Decode, lower the case and drop accents.

    ASCII punctuation and emoji stay; other signs become spaces.
    """
    return lowered(mend(values, r"[^\x00-\x25\x27-\x7f]", _fold_unusual))


def reattach_apostrophes(values: pl.Series) -> pl.Series:
    """Undo a tokeniser's "joe 's" and "do n't"."""
    return values.str.replace_all(r" (?:\\ )?('(?:s|ll|re|ve|m|d)|n't)( |$)", "$1$2")


def words(values: pl.Series) -> pl.Series:
    """Return folded words with single spaces and no punctuation."""
    return single_spaced(swap(fold(values), _WORD_BREAKS))


def characters(values: pl.Series) -> pl.Series:
    """Return the folded letters and digits alone. A spreadsheet's "1234.0" becomes "1234"."""

    def strip(rest: pl.Series) -> pl.Series:
        return (
            fold(rest)
            .str.replace(r"^\s*([0-9]+)\.0\s*$", "$1")
            .str.replace_all(r"[[:ascii:]&&[^0-9a-z]]+", "")
        )

    joined = without(lowered(values), " ")
    return unless(joined, "[0-9a-z]*", strip)


def in_latin(values: pl.Series) -> pl.Series:
    """Write the values that are in another script in Latin letters.

    Many Chinese characters share one spelling, so a value in those keeps them as its qualifier.
    """
    from anyascii import anyascii

    def transliterate(value: str) -> str:
        name, _, qualifier = value.partition(QUALIFIER)
        qualifier += name * any("\u3400" <= letter <= "\u9fff" for letter in name)
        return re.sub("['`]", "", anyascii(name).lower()) + (QUALIFIER + qualifier if qualifier else "")

    def each(others: pl.Series) -> pl.Series:
        return pl.Series(others.name, [value and transliterate(value) for value in others], pl.String)

    return mend(values, r"[^\x00-\x7f]", lambda others: on_distinct(others, each))


def single_spaced(values: pl.Series) -> pl.Series:
    return values.str.replace_all("  +", " ").str.strip_chars()


def _fold_unusual(values: pl.Series) -> pl.Series:
    # Twice, because text that has passed through two systems holds "&amp;amp;".
    decoded = mend(values, _ENTITY, lambda found: mend(_decode(found), _ENTITY, _decode))
    return mend(decoded, r"[^\x00-\x7f]", _drop_accents)


def _decode(values: pl.Series) -> pl.Series:
    import html

    entities = values.str.extract_all(_ENTITY).explode().drop_nulls().unique()
    return swap(values, {entity: html.unescape(entity.replace(" ", "")) for entity in entities})


def _drop_accents(values: pl.Series) -> pl.Series:
    apart = swap(values, _SYMBOLS).str.normalize("NFKD").str.to_lowercase()
    together = apart.str.replace_all(_OPTIONAL_MARKS, "").str.normalize("NFC")
    return swap(together, _LETTERS).str.replace_all(_FOREIGN_PUNCTUATION, " ")
