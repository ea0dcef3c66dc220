"""Write the package's list of given names from Faker's: python -m training.given_names"""

import gzip
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import polars as pl
from faker.providers import person

from samewise.fields import lexicon
from samewise.fields.letters import words

HEADING = "# Given names and the sex that they are usual for, from Faker (Daniele Faraglia; MIT licence).\n"


def _usual(sexes: list[str]) -> str:
    """Return the sex that four fifths of the lists give a name, or else "u"."""
    return next((sex for sex in "mf" if sexes.count(sex) >= 0.8 * len(sexes)), "u")


def main() -> None:
    sexes: dict[str, list[str]] = defaultdict(list)
    for locale in iter_modules(person.__path__):
        provider = import_module(f"{person.__name__}.{locale.name}").Provider
        for sex, pool in (("m", "first_names_male"), ("f", "first_names_female")):
            names = getattr(provider, pool, ())
            for name in words(pl.Series([] if isinstance(names, property) else list(names), dtype=pl.String)):
                if name.isascii() and name.isalpha() and len(name) > 2:
                    sexes[name].append(sex)
    lines = (f"{name},{_usual(found)}\n" for name, found in sorted(sexes.items()))
    text = HEADING + "name,sex\n" + "".join(lines)
    Path(lexicon.__file__).with_name(lexicon.GIVEN_NAMES_FILE).write_bytes(
        gzip.compress(text.encode(), mtime=0)
    )


if __name__ == "__main__":
    main()
