"""Data sets of papers, as catalogues, crawlers and reference lists give them."""

from collections.abc import Iterator
from itertools import islice

from samewise.evaluation.synthetic.corruptions import one_of, typo, wrong_digit
from training.synthetic.dice import Dice
from training.synthetic.domain import Domain, Row, Style, Thing, Trait, shown, sibling_density
from training.synthetic.lexicon import Vocabulary, draw_names, full_name
from training.synthetic.wording import acronym, cut_short, join, off_by, respace, reword, swap_words

COLUMNS = {"authors": 0.93, "venue": 0.85, "year": 0.85, "pages": 0.3, "volume": 0.25, "publisher": 0.15}
COLUMNS |= {"issue": 0.3, "doi": 0.15}
VENUE_KINDS = ("Journal of", "International Conference on", "Transactions on", "Symposium on", "Workshop on")
RECURRING = ("Editorial", "Book Reviews", "Guest Editor's Introduction", "Letter from the Chair", "Preface")
SEQUELS = ("Part II", "Revisited", "A Survey", "A Reply", "Further Results", "Erratum", "A Case Study")
NOTES = ("(Extended Abstract)", "(Panel)", "[PDF]", "(Demo)", "...", "(to appear)", "- Abstract")
# Of the given name, the initials and the family name.
AUTHOR_LAYOUTS = ("{0} {2}", "{0} {2}", "{1} {2}", "{1}. {2}", "{2}, {1}.", "{2} {1}", "{2}, {0}")


def publications(dice: Dice, count: int, link: bool) -> Domain:
    columns = ["title", *dice.some(COLUMNS)]
    chapters = dice.chance(0.12)
    columns += dice.some({"editor": 0.7, "isbn": 0.6, "pages": 0.7}) * chapters
    words = Vocabulary(dice, 150 if dice.chance(0.15) else 1000, 20_000)
    traits = {
        "title": Trait(one_of({reword: 3, respace: 1}), 1.5, 0.01, 0.1),
        "authors": Trait(one_of({typo: 5, cut_short: 1, swap_words: 0.3}), 1.2, 0.3),
        "venue": Trait(reword, 1, 1.5),
        "year": Trait(off_by(1), 0.25, 1.5),
        "pages": Trait(wrong_digit, 0.5, 2.5),
        "volume": Trait(wrong_digit, 0.3, 2.5),
        "publisher": Trait(reword, 1, 4),
        "issue": Trait(wrong_digit, 0.1, 3),
        "editor": Trait(typo, 1, 3),
        **dict.fromkeys(["doi", "isbn"], Trait(wrong_digit, 0.01, 3, 0)),
    }
    if dice.has("journal", 0.15):  # a library's export, whose numbers are reliable
        columns += [name for name in ("pages", "volume", "issue") if name not in columns]
        traits |= dict.fromkeys(["pages", "volume", "issue"], Trait(wrong_digit, 0.03, 1, 0))
    one_cell = dice.chance(0.07)
    return Domain(
        _chapters(dice, _papers(dice, count, words, columns))
        if chapters
        else _papers(dice, count, words, columns),
        {name: traits[name] for name in columns},
        [name for name in columns if name in ("title", "authors", "venue", "year", "pages", "doi", "issue")],
        lambda: _style(dice, words, columns, one_cell=one_cell),
        most_styles=5 if link else 30,
        scraped=0.6,
    )


def _papers(dice: Dice, count: int, words: Vocabulary, columns: list[str]) -> Iterator[Thing]:
    names = draw_names(dice, large=True)
    publishers = [join(words.rare(), dice.choice(["Press", "Verlag", "Society", ""])) for _ in range(12)]
    venues = [
        {
            "venue": join(dice.choice(VENUE_KINDS), words.phrase(1, 4, 0.2)),
            "publisher": dice.skewed(publishers),
        }
        for _ in range(int(dice.spread(4, 400)))
    ]
    groups = [
        ([full_name(dice, names) for _ in range(dice.randint(2, 9))], words.phrase(1, 3), words.rare())
        for _ in range(2 + int(count / dice.spread(1.5, 25)))
    ]
    density, recurring = sibling_density(dice) / dice.spread(4, 40), dice.rate(0.6, 0.002, 0.03)
    recurring += 0.04 * (dice.situation == "journal")
    span, on_topic = dice.randint(6, 40), dice.uniform(0.1, 0.8)

    def printed(year: int) -> Thing:
        page = dice.randint(1, 900)
        pages = f"{page}-{page + dice.randint(1, 30)}"
        volume, doi = str(max(year - 1975, 1) + dice.randrange(3)), dice.fill(f"10.1###/j.{year}.#####")
        details = {"issue": str(dice.randint(1, 6)), "doi": doi, "editor": "", "isbn": ""}
        return {"year": str(year), "pages": pages, "volume": volume, **details}

    while True:
        members, topic, system = dice.skewed(groups, 20)
        year = 2020 - dice.randrange(span)
        team = dice.sample(members, min(1 + dice.run(1.2) + dice.chance(0.6), len(members)))
        title = words.phrase(3, 9, 0.35)
        if dice.chance(on_topic):
            title = join(f"{system}:" * dice.chance(0.2), words.phrase(1, 5, 0.3), "for", topic)
        paper = dice.skewed(venues) | {"title": title, "authors": "; ".join(team)}
        if dice.chance(recurring):
            yearly = dice.choice([1, 2, 4, 4])
            column = paper | {"title": dice.skewed(RECURRING), "authors": members[0]}
            opening = {"pages": "1-2"} if dice.chance(0.6) else {}
            issues = ({"issue": str(1 + at % yearly), "volume": str(50 - at // yearly)} for at in range(9))
            yield from (
                column | printed(year - issue // yearly) | opening | next(issues)
                for issue in range(dice.randint(2, 8))
            )
            continue
        yield paper | printed(year)
        for _ in range(dice.run(density, 6)):
            parts = title.split()
            at = dice.randrange(len(parts))
            variation = join(*parts[:at], words.phrase(1, 3), *parts[at + dice.randint(0, 2) :])
            later = dice.weighted({title: 1.0, f"{title}: {dice.choice(SEQUELS)}": 1, variation: 3})
            authors = dict.fromkeys([*team, dice.choice(members)] if dice.chance(0.5) else team)
            yield {
                **dice.skewed(venues),
                **printed(year + dice.randint(later == title and "pages" not in columns, 3)),
                "title": later,
                "authors": "; ".join(authors),
            }


def _chapters(dice: Dice, papers: Iterator[Thing]) -> Iterator[Thing]:
    """Bind papers into books, whose title, editors, year and ISBN their chapters share."""
    for first in papers:
        isbn, page = dice.fill("978##########"), 1
        book = {name: first[name] for name in ("year", "publisher", "volume", "issue")}
        book |= {"venue": f"Handbook of {first['title']}", "editor": first["authors"], "isbn": isbn}
        for number, paper in enumerate(islice(papers, 2 + dice.run(7)), 1):
            last = page + dice.randint(8, 35)
            yield paper | book | {"pages": f"{page}-{last}", "doi": f"10.1007/{isbn}_{number}"}
            page = last + 1


def _style(dice: Dice, words: Vocabulary, columns: list[str], *, one_cell: bool) -> Style:
    layout, separator = dice.choice(AUTHOR_LAYOUTS), dice.choice([", ", ", ", "; ", " and "])
    most_authors, reordered = dice.choice([1, 3, 4, 20, 20, 20, 20]), dice.rate(0.3, 0.1, 1)
    venue_form, prefix = (
        dice.choice(["full", "full", "acronym", "clipped"]),
        dice.choice(["", "", "Proc.", "In"]),
    )
    scraped, noted, dated = dice.rate(0.35, 0.03, 0.3), dice.rate(0.5, 0.01, 0.1), dice.chance(0.15)
    year_layout, pages_layout = dice.choice(["{}"] * 6 + ["({})", "{}."]), dice.choice(["{}", "{}", "pp. {}"])

    def author(name: str) -> str:
        *given, family = name.split()
        return layout.format(" ".join(given), "".join(part[0] for part in given), family).strip(" ,.")

    def write(paper: Thing) -> Row:
        team = [author(name) for name in paper["authors"].split(";") if name.strip()]
        if dice.chance(reordered):
            dice.shuffle(team)
        venue, title, year = paper["venue"], paper["title"], paper["year"]
        if venue_form == "acronym":
            venue = acronym(venue)
        elif venue_form == "clipped":
            venue = " ".join(f"{word[:4]}." for word in venue.split() if len(word) > 3)
        if dice.chance(scraped):
            overrun = [
                join(title, cut_short(venue, dice)),
                join(*team[-1:], title),
                join(title, words.phrase(1, 5)),
            ]
            title = dice.choice([cut_short(title, dice), *overrun])
            venue = dice.choice([cut_short(venue, dice), words.phrase(1, 3), ""])
        row = {
            "title|paper_title": join(title, dice.choice(NOTES) * dice.chance(noted)),
            "authors|author": join(
                separator.join(team[:most_authors]), "et al." * (len(team) > most_authors)
            ),
            "venue|journal|booktitle": venue and join(prefix, venue, year * dated),
            "year|published": year and year_layout.format(year),
            "volume|vol": paper["volume"],
            "pages": paper["pages"] and pages_layout.format(paper["pages"]),
            "issue|number": paper["issue"],
            **{name: paper[name] for name in ("publisher", "doi", "editor", "isbn")},
        }
        row = shown(row, columns)
        if one_cell:
            cells = list(row.values())
            return {"citation|reference": join(*cells[1:2], cells[0], *cells[2:], by=". ")}
        return row

    return write
