"""Data sets of songs, albums, films and books."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from samewise.evaluation.synthetic.corruptions import one_of, typo, wrong_digit
from training.synthetic.dice import Dice
from training.synthetic.domain import Domain, Row, Style, Thing, Trait, shown, sibling_density
from training.synthetic.lexicon import Vocabulary, draw_names, full_name
from training.synthetic.wording import join, misspell, off_by, reword, swap_words


@dataclass(frozen=True)
class Medium:
    creator: str  # its headers
    columns: dict[str, float]
    length: tuple[int, int]
    versions: tuple[str, ...]  # marks of a different work
    notes: tuple[str, ...]  # marks that a source adds to the same work


SONG = Medium(
    "creator|artist|artist_name",
    {"album": 0.85, "number": 0.4, "length": 0.75, "language": 0.15, "label": 0.2},
    (100, 480),
    ("(Live)", "(Remix)", "(Acoustic)", "(Instrumental)", "(Radio Edit)", "(Reprise)", "Part 2"),
    ("[Explicit]", "(Album Version)", "[Clean]", "(Remastered)"),
)
ALBUM = Medium(
    "creator|artist|band",
    {"tracks": 0.75, "label": 0.25, "length": 0.2},
    (1500, 4700),
    ("Vol. 2", "Vol. 3", "(Disc 2)", "II", "Live", "CD 3", "The Remixes"),
    ("(Remastered)", "[Import]", "(CD)", "LP"),
)
FILM = Medium(
    "creator|director|directed_by",
    {"cast": 0.6, "length": 0.6, "language": 0.2, "label": 0.2},
    (75, 180),
    ("2", "3", "II", "III", "Returns", "Part Two", "Season 2"),
    ("(DVD)", "[Blu-ray]", "(Widescreen)", "- The Movie"),
)
BOOK = Medium(
    "creator|author|authors",
    {"label": 0.65, "length": 0.5, "isbn": 0.25, "language": 0.15},
    (90, 900),
    ("Volume 2", "Volume 3", "Book 2", "Workbook", "Study Guide", "2nd Edition", "3rd Edition"),
    (": A Novel", "(Paperback)", "(Classics)", "[Illustrated]"),
)
STOCK_TITLES = ("Greatest Hits", "Intro", "Home", "The Collection", "Love", "Best Of", "Untitled", "Live")
LANGUAGES = ("English", "German", "French", "Spanish", "Japanese", "Italian")


def media(dice: Dice, count: int, link: bool) -> Domain:
    medium = dice.choice([SONG, SONG, ALBUM, ALBUM, FILM, FILM, BOOK])
    columns = ["title", *dice.some({"creator": 0.95, "year": 0.75, "genre": 0.45} | medium.columns)]
    if credits := dice.has("credits", 0.1 * link):
        medium, columns = FILM, ["title", "creator", *dice.some({"cast": 0.7, "year": 0.4})]
    words = Vocabulary(dice, 2000, 30_000)

    def retype(tracks: str, random: Random) -> str:
        return " | ".join(
            reword(track, random) if random.random() < 0.3 else track for track in tracks.split(" | ")
        )

    traits = {
        "title": Trait(reword, 1, 0.02),
        "creator": Trait(one_of({misspell: 3, swap_words: 1}), 1, 0.4),
        "album": Trait(reword),
        "tracks": Trait(retype, 4, 0.2),
        "cast": Trait(reword, 2),
        "label": Trait(reword, 1, 1.5),
        "year": Trait(off_by(2), 0.6, 2),
        "length": Trait(off_by(4), 3),
        "number": Trait(off_by(1), 0.3),
        "isbn": Trait(wrong_digit, 0.2, 2),
        **dict.fromkeys(["genre", "language"], Trait(typo, 0.3, 2)),
    }
    changes: dict[tuple[str, ...], float] = {("genre",): dice.rate(0.8, 0.1, 0.6)}
    changes |= {("label",): dice.rate(0.5, 0.05, 0.3), ("year",): dice.rate(0.3, 0.02, 0.15)}
    # One source credits the writer where another has the director, and each bills other actors.
    changes |= {(name,): dice.uniform(0.3, 0.9) * credits for name in ("creator", "cast")}
    return Domain(
        _works(dice, count, medium, words),
        {name: traits[name] for name in columns},
        ["version", *(name for name in columns if name in ("title", "creator", "album", "tracks"))],
        lambda: _style(dice, medium, columns),
        changes,
        [("title", "creator")] * ("creator" in columns),
        most_styles=6,
    )


def _works(dice: Dice, count: int, medium: Medium, words: Vocabulary) -> Iterator[Thing]:
    names = draw_names(dice, large=True)
    genres, labels = ([words.phrase(1, 2) for _ in range(int(dice.spread(8, most)))] for most in (60, 400))
    recorded = medium in (SONG, ALBUM)
    creators = [
        {
            "creator": words.phrase(1, 3) if recorded and dice.chance(0.5) else full_name(dice, names),
            "genre": dice.skewed(genres),
            "label": dice.skewed(labels),
            "language": dice.skewed(LANGUAGES, 0.2),
        }
        for _ in range(3 + int(count / dice.spread(1, 30)))
    ]
    if medium is ALBUM:
        creators[:0] = [creators[0] | {"creator": "Various Artists"}] * dice.randint(0, 4)
    actors = [full_name(dice, names) for _ in range(50 + count)] if medium is FILM else []
    density, versions = sibling_density(dice), dice.uniform(0.03, 0.3 if medium is SONG else 0.7)
    stock, untitled = dice.rate(0.7, 0.005, 0.06), dice.rate(0.4, 0.003, 0.03)

    def title() -> str:
        if dice.chance(stock):
            return dice.skewed(STOCK_TITLES)
        return join("The" * dice.chance(0.15), words.phrase(1, 2 + dice.run(1 + (medium is BOOK), 8), 0.25))

    def contents() -> Thing:
        work = {"length": str(dice.randint(*medium.length)), "tracks": ""}
        if medium is ALBUM:
            blank = dice.chance(untitled)
            tracks = (f"Track {at + 1}" if blank else title() for at in range(dice.randint(4, 16)))
            work["tracks"] = " | ".join(tracks)
        return work | {"isbn": dice.fill("978##########") if medium is BOOK else ""}

    while True:
        year, series, skipped = 2020 - dice.run(15, 70), title(), dice.run(12 / (1 + 3 * density), 14)
        cast = [dice.skewed(actors, 50) for _ in range(6)] if actors else []
        work = dice.skewed(creators, 15) | {"album": series, "title": series, "version": ""}
        for number in range(1, 2 + dice.run(density if medium is SONG else density / 3, 18)):
            earlier = work.get("tracks", "").split(" | ")
            work = work | contents() | {"year": str(year), "number": str(skipped + number)}
            if number > 1 and dice.chance(versions):
                work["version"] = dice.choice(medium.versions)
            elif number > 1 or (medium is SONG and dice.chance(0.85)):
                subtitled = medium is not SONG and dice.chance(0.4)
                work |= {"title": f"{series}: {title()}" if subtitled else title(), "version": ""}
                # Compilations and live albums repeat some of an artist's tracks.
                repeated = earlier[: dice.run(1.5, 5)] if medium is ALBUM else []
                work["tracks"] = join(*repeated, work["tracks"], by=" | ")
            yield work | {"cast": ", ".join(dice.sample(cast, min(len(cast), 4)))}
            year += dice.randint(0, 3) * (medium is not SONG)


def _style(dice: Dice, medium: Medium, columns: list[str]) -> Style:
    folded = dice.weighted({"": 7.0, "creator": 1.5, "album": 1.5 * ("album" in columns)})
    fold_rate, noted = dice.choice([1, dice.random()]), dice.rate(0.6, 0.03, 0.4)
    numbered, surname_first = dice.chance(0.15) and medium is SONG, dice.rate(0.25, 0.3, 1)
    clock = dice.choice(["{0}", "{1}:{2:02}", "{1}:{2:02}", "{0}000", "{1}m {2}sec"])
    year_layout = dice.choice(["{0}", "{0}", "{0}", "{0}", "'{1}", "{0}-01-01"])
    billed, no_subtitle = dice.randint(1, 4), dice.rate(0.2, 0.05, 0.3)
    dated = dice.chance(0.5 if dice.situation else 0.1)
    length_headers = "length|pages" if medium is BOOK else "length|duration|time"

    def write(work: Thing) -> Row:
        work = work.copy()
        title = work["title"].rpartition(": ")[2] if dice.chance(no_subtitle) else work["title"]
        if dice.chance(surname_first):
            given, _, family = work["creator"].rpartition(" ")
            work["creator"] = join(family, given, by=", ")
            title = f"{title[4:]}, The" if title.startswith("The ") else title
        version = work["version"].strip("()") if dice.chance(0.3) else work["version"]
        title = join(title, version, dice.choice(medium.notes) * dice.chance(noted))
        title = join(title, f"({work['year']})" * (dated and bool(work["year"])))
        if folded and dice.chance(fold_rate):
            parts = (work[folded], title) if folded == "creator" else (title, work[folded])
            title, work[folded] = join(*parts, by=" - "), ""
        length, year = work["length"], work["year"]
        if length and medium in (SONG, ALBUM):
            length = clock.format(length, *divmod(int(length), 60))
        row = {
            "title|name": join(work["number"].zfill(3) * numbered, title, by="-"),
            medium.creator: work["creator"],
            "year|released": year and year_layout.format(year, year[2:]),
            length_headers: length,
            "number|track": work["number"],
            "label|publisher": work["label"],
            "cast|actors": ", ".join(work["cast"].split(", ")[:billed]),
            **{name: work[name] for name in ("album", "genre", "language", "tracks", "isbn")},
        }
        return shown(row, columns)

    return write
