"""How one source turns things into rows: its errors, gaps and habits."""

from collections.abc import Callable
from dataclasses import dataclass

from training.synthetic.dice import Dice
from training.synthetic.domain import Domain, Row, Thing
from training.synthetic.wording import cut_short, garble, join, spill

CASES: dict[Callable[[str], str], float] = {str: 6, str.lower: 2, str.upper: 1}
PLACEHOLDERS = ("N/A", "unknown", "-", "NULL", "none", "?")
# With fewer attributes than this, losing one outright would leave too little to decide by.
ENOUGH_TO_REPLACE = 5


@dataclass(frozen=True)
class Damage:
    """What is true of errors in all of a data set's sources."""

    level: float  # the chance of an error in a typical attribute of a record
    gaps: float  # if not 0, the chance that a typical attribute is missing, whatever the source
    counted: int  # if not 0, a later record has between one and this many errors instead
    clean_first: bool  # whether an entity's first record is free of errors
    replaced: float  # the share of errors that put an unrelated value in place
    compounding: float  # the share of later records made from an earlier one, errors and all
    exact: float  # the share of later records that repeat an earlier one of their source
    uneven: float  # how much records differ in how damaged they are
    weeded: bool  # whether sources removed their easy duplicates, so that those left are the damaged ones
    lasting_gaps: float  # the share of records that lack what their entity's other records lack

    @staticmethod
    def draw(dice: Dice, domain: Domain) -> "Damage":
        counted = dice.weighted({0: 74, 1: 14, 2: 8, 4: 4})
        enough = len(domain.traits) >= ENOUGH_TO_REPLACE
        harsh = dice.has("register", 0.3 * enough)
        return Damage(
            level=dice.uniform(0.2, 0.55) if harsh else dice.spread(0.04, 0.5),
            gaps=dice.uniform(0.1, 0.4) * harsh,
            counted=counted * (not harsh),
            clean_first=bool(counted) or dice.chance(0.4),
            replaced=dice.rate(0.8 if harsh else 0.4 * enough, 0.03, 0.35),
            compounding=dice.rate(0.3, 0.3, 1),
            exact=dice.rate(0.4, 0.02, 0.6),
            uneven=dice.choice([0, 0.5, 1]),
            weeded=dice.chance(0.4),
            lasting_gaps=dice.choice([0, 0, dice.random(), 0.95, 1]) * (not harsh),
        )


class Source:
    def __init__(
        self, dice: Dice, domain: Domain, damage: Damage, spares: list[Thing], styles: int, garbled: set[int]
    ) -> None:
        self.garbled = garbled
        self.dice, self.domain, self.damage, self.spares = dice, domain, damage, spares
        self.styles = [domain.new_style() for _ in range(styles)]
        level, gaps = damage.level * dice.spread(0.5, 1.6), damage.gaps or dice.rate(0.8, 0.01, 0.35)
        traits = domain.traits.items()
        self.errors = {name: min(level * trait.errors * dice.spread(0.4, 2), 0.7) for name, trait in traits}
        self.gaps = {name: min(gaps * trait.gaps * dice.rate(0.8, 0.2, 3), 0.85) for name, trait in traits}
        self.swaps = dice.rate(0.4, 0.005, 0.08)
        self.shifts = dice.rate(0.15 * domain.shifts, 0.1, 0.5)
        self.scraped = dice.rate(domain.scraped * domain.shifts, 0.1, 0.7)
        self.blank = dice.choice(PLACEHOLDERS) if dice.chance(0.12) else ""
        self.case = dice.weighted(CASES)

    def mistake(self, thing: Thing, *, first: bool, repeat: bool) -> Thing:
        """The thing as this source believes it to be."""
        dice, damage = self.dice, self.damage
        if first and damage.clean_first:
            return thing
        thing = thing.copy()
        for names, rate in self.domain.changes.items():
            if not first and not damage.counted and dice.chance(rate):
                spare = dice.choice(self.spares)
                thing.update({name: spare[name] for name in names})
        if damage.counted:
            weights = [rate * bool(thing[name]) + 1e-9 for name, rate in self.errors.items()]
            wrong = dice.choices(list(self.errors), weights, k=dice.randint(1, damage.counted))
            wrong = [name for name in wrong if dice.chance(100 * self.errors[name])]
        else:
            luck = dice.lognormvariate(0, damage.uneven) * ((2 if repeat else 0.4) if damage.weeded else 1)
            wrong = [name for name, rate in self.errors.items() if dice.random() < min(rate * luck, 0.75)]
            wrong += [name for name in wrong if dice.chance(damage.level)]
        for name in wrong:
            if dice.chance(damage.replaced * self.domain.traits[name].replaced):
                thing[name] = dice.choice(self.spares)[name]
            elif thing[name]:
                thing[name] = self.domain.traits[name].corrupt(thing[name], dice)
        for one, other in self.domain.swaps:
            if dice.chance(self.swaps):
                thing[one], thing[other] = thing[other], thing[one]
        return thing

    def write(self, thing: Thing, entity: int, *, repeat: bool) -> Row:
        dice = self.dice
        luck = Dice(entity) if dice.chance(self.damage.lasting_gaps) else dice
        known = thing | {name: "" for name, rate in self.gaps.items() if luck.random() < rate}
        row = dice.skewed(self.styles)(known)
        if self.shifts:
            lead, *others = row
            for headers in others:
                if dice.chance(self.shifts):
                    row[lead], row[headers] = join(row[lead], row[headers]), ""
        scraped = self.scraped
        if self.damage.weeded and scraped:
            scraped = 0.75 if repeat else scraped / 3
        while len(row) > 2 and dice.chance(scraped):
            row = self._scrape(row)
        if entity in self.garbled:
            row = {headers: garble(cell) if " " in cell else cell for headers, cell in row.items()}
        return {headers: self.case(cell.strip()) or self.blank for headers, cell in row.items()}

    def _scrape(self, row: Row) -> Row:
        """One fault of a program that cuts a page into fields."""
        dice, (lead, *others) = self.dice, row
        other, fault = dice.skewed(others, 1), dice.randrange(5)
        if fault == 0:
            return row | dict(zip((lead, other), spill(row[lead], row[other], dice), strict=True))
        if fault == 1:
            return row | dict(zip((other, lead), spill(row[other], row[lead], dice), strict=True))
        if fault == 2:
            stray = dice.skewed(self.styles)(dice.choice(self.spares))
            return row | {other: join(*stray[lead].split()[:2]) if " " in row[other] else ""}
        if fault == 3:
            return row | {other: cut_short(row[other], dice) if row[other] else ""}
        return row | {lead: row[lead].replace(" ", "", dice.randint(1, 3))}
