"""Corrupt a value in the ways that people do: typos, mishearings, nicknames and abbreviations."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from random import Random

from nicknames import NickNamer

Corruption = Callable[[str, Random], str]

_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEAR_KEYS = {
    key: "".join(row[max(x - 1, 0) : x + 2] for row in _KEY_ROWS[max(y - 1, 0) : y + 2]).replace(key, "")
    for y, keys in enumerate(_KEY_ROWS)
    for x, key in enumerate(keys)
}
_SOUNDS = "ph:f ck:k c:k y:i ie:y ee:ea s:z ll:l nn:n tt:t rr:r ss:s th:t son:sen er:ar ou:ow ey:y a:e v:b"
_SHAPES = "m:rn l:1 l:i o:0 e:c h:b u:v n:u d:cl g:q S:5 B:8 t:f a:o"
STREET_ABBREVIATIONS = {
    "Street": "St", "Avenue": "Ave", "Road": "Rd", "Drive": "Dr", "Lane": "Ln", "Court": "Ct",
    "Boulevard": "Blvd", "Place": "Pl", "Terrace": "Ter", "Circle": "Cir", "Apartment": "Apt",
}  # fmt: skip


def keyboard(value: str, random: Random) -> str:
    """Drop, double, swap or mistype one character. The first is seldom the wrong one."""
    if len(value) < 2:
        return value
    at = random.randrange(0 if random.random() < 0.3 else 1, len(value))
    before, key, after = value[:at], value[at], value[at + 1 :]
    near = random.choice(_NEAR_KEYS.get(key.lower(), "0123456789" if key.isdigit() else key))
    near = near.upper() if key.isupper() else near
    swapped = after[:1] + key + after[1:]
    return before + random.choice([after, key * 2 + after, key + near + after, near + after, swapped])


def _confusing(table: str) -> Corruption:
    pairs = [entry.split(":") for entry in table.split()]
    pairs += [pair[::-1] for pair in pairs]

    def confuse(value: str, random: Random) -> str:
        options = [pair for pair in pairs if pair[0] in value]
        if not options:
            return keyboard(value, random)
        old, new = random.choice(options)
        return value.replace(old, new, 1)

    return confuse


misheard = _confusing(_SOUNDS)
misread = _confusing(_SHAPES)


def one_of(weights: Mapping[Corruption, float]) -> Corruption:
    """Return a corruption that applies one of several, chosen by weight each time."""
    options, shares = list(weights), list(weights.values())
    return lambda value, random: random.choices(options, shares)[0](value, random)


typo = one_of({keyboard: 6, misheard: 3, misread: 1})


def wrong_digit(value: str, random: Random) -> str:
    """Change one digit, or swap it with the next."""
    places = [at for at, character in enumerate(value) if character.isdigit()]
    if not places:
        return value
    at = random.choice(places)
    if at + 1 in places and random.random() < 0.3:
        return value[:at] + value[at + 1] + value[at] + value[at + 2 :]
    return value[:at] + str((int(value[at]) + random.randint(1, 9)) % 10) + value[at + 1 :]


def wrong_date(value: str, random: Random) -> str:
    """Get one part of a year-month-day date wrong, swap day and month, or remember only the year."""
    year, month, day = map(int, value.split("-"))
    options = [
        (year + random.choice([-10, -2, -1, -1, 1, 1, 2]), month, day),
        (year, random.randint(1, 12), min(day, 28)),
        (year, month, random.randint(1, 28)),
        (year, day, month) if day <= 12 else (year, month, day - 10),
        (year, 1, 1),
    ]
    return "{:04}-{:02}-{:02}".format(*random.choices(options, [3, 2, 3, 3, 1])[0])


@cache
def _nicknames() -> dict[str, Sequence[str]]:
    # Sorted, because the order of a set changes from one process to the next.
    return {name: sorted(short) for name, short in NickNamer().nickname_lookup.items()}


def nickname(value: str, random: Random) -> str:
    options = _nicknames().get(value.lower())
    return random.choice(options).title() if options else typo(value, random)


def initial(value: str, random: Random) -> str:
    return value[:1]


def abbreviate_street(value: str, random: Random) -> str:
    return " ".join(STREET_ABBREVIATIONS.get(word, word) for word in value.split())


def drop_apartment(value: str, random: Random) -> str:
    return value.partition(" Apartment ")[0]
