"""Ways in which a phrase or a number changes from one record to the next."""

import re
from itertools import pairwise
from random import Random

from samewise.evaluation.synthetic.corruptions import Corruption, one_of, typo

SCRAPS = ("d ", "d ", "d ", "d ", "d", "d", "n ", "n ", "n", "de ", "o", "d2", "1", "y", "s ", "dz ", "3 ")
PHONE_LAYOUTS = ("{}-{}-{}", "({}) {}-{}", "{}{}{}", "{}/{}-{}", "{} {} {}", "+1 {} {} {}", "{}.{}.{}")


def join(*parts: str, by: str = " ") -> str:
    return by.join(filter(None, parts))


def squeeze(value: str) -> str:
    return re.sub(r"\W", "", value)


def lay_out(layout: str, value: str) -> str:
    """Set the dash-separated parts of a date or phone number in a source's layout."""
    parts = value.split("-")
    return layout.format(*parts) if len(parts) == 3 else value


def drop_word(value: str, random: Random) -> str:
    parts = value.split()
    if len(parts) > 1:
        del parts[random.randrange(1, len(parts))]
    return " ".join(parts)


def swap_words(value: str, random: Random) -> str:
    parts = value.split()
    at = random.randrange(max(len(parts), 1))
    return " ".join(parts[at:] + parts[:at])


def shorten_word(value: str, random: Random) -> str:
    word = random.choice(value.split() or [""])
    return value.replace(word, word[: random.randint(3, 4)] + ".", 1) if len(word) > 5 else value


def clip_words(value: str, random: Random) -> str:
    """Shorten some words to their first letters, or to their consonants."""

    def clipped(word: str) -> str:
        return random.choice([word[:3], word[:4] + ".", word[0] + re.sub("[aeiou]", "", word[1:])[-3:]])

    return " ".join(
        clipped(word) if len(word) > 5 and random.random() < 0.6 else word for word in value.split()
    )


def cut_short(value: str, random: Random) -> str:
    return value[: max(int(len(value) * random.uniform(0.5, 0.95)), 4)].strip()


def respace(value: str, random: Random) -> str:
    """Run two words together, or break one in two."""
    at = random.randint(0, len(value))
    tail = value[at:]
    return value[:at] + (tail.replace(" ", random.choice(["", "-"]), 1) if " " in tail else " " + tail)


def acronym(value: str) -> str:
    return "".join(word[0] for word in value.split() if word[0].isupper())


def next_serial(value: str) -> str:
    """Return the identifier that was issued after this one."""
    return re.sub(
        r"([0-9]{1,3})(?=[^0-9]*$)",
        lambda last: f"{(int(last[0]) + 1) % 1000:0{len(last[0])}}",
        value,
        count=1,
    )


def off_by(most: int) -> Corruption:
    """Make a typo that moves a whole number a little."""
    return lambda value, random: str(abs(int(value) + random.choice([-1, 1]) * random.randint(1, most)))


reword = one_of({typo: 6, drop_word: 2, shorten_word: 1, swap_words: 0.5, cut_short: 0.7, respace: 1})
misspell = one_of({typo: 12, cut_short: 1, respace: 0.7})


def spill(giver: str, taker: str, random: Random) -> tuple[str, str]:
    """Move up to half of one value's words, from either end, into another value."""
    words = giver.split()
    count = random.randint(0, len(words) // 2)
    if random.random() < 0.5:
        return join(*words[count:]), join(taker, *words[:count])
    return join(*words[: len(words) - count]), join(*words[len(words) - count :], taker)


def garble(text: str) -> str:
    """Text in a lost encoding: each letter becomes one of a few scraps, so that all such texts look alike."""
    return "".join(SCRAPS[ord(a) * ord(b) % 31 * (ord(a) + ord(b)) % len(SCRAPS)] for a, b in pairwise(text))
