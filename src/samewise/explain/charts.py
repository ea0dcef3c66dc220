"""Count and draw the report's charts, as inline SVG. Their colours and type are in report.css."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import leather
import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray
from scipy.special import expit, logit

from samewise.clustering.decisions import DECISIONS
from samewise.clustering.policy import HOPELESS, Thresholds
from samewise.explain.diagnostics import Curve
from samewise.pipeline.results.run import Run
from samewise.wording import percent

WIDTH, HEIGHT = 860, 330
SCORE_TICKS = (0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999)
ONE_PAIR = 0.3  # the height of a bar of one pair; ten times as many pairs add 1
SIZES = (1, 2, 3, 4, 5, 6, 11, 21, 51, 101)  # the smallest entity that each bar counts
SUREST = 0.9999  # the score at which the last bar begins
BAR_WIDTH = 0.3  # roughly, in log-odds

Point = tuple[float, float]
Place = Callable[[float, float], Point]
Drawing = Callable[[Place], Iterator[Element]]


@dataclass(frozen=True)
class Bar:
    low: float  # log-odds
    high: float
    pairs: dict[str, int]  # by decision


def entity_sizes(run: Run) -> list[tuple[str, int]]:
    """Return each range of sizes, up to the largest that occurs, with its number of entities."""
    sizes = np.bincount(run.resolution.entity)
    counts = np.bincount(np.searchsorted(SIZES, sizes[sizes > 0], "right") - 1, minlength=SIZES.index(5))
    names = [
        f"{least}+" if not beyond else str(least) if beyond == least + 1 else f"{least}–{beyond - 1}"
        for least, beyond in zip(SIZES, (*SIZES[1:], 0), strict=True)
    ]
    return list(zip(names, counts.tolist(), strict=False))


def score_bars(run: Run, thresholds: Thresholds) -> list[Bar]:
    """Count the pairs by score. No bar straddles a threshold, and the end bars hold all beyond them."""
    pairs, edges = run.resolution.pairs, _edges(thresholds)
    odds = logit(pairs["score"].to_numpy().astype(np.float64))
    place = np.searchsorted(edges[1:-1], odds, "right")
    counts = {
        decision: np.bincount(place[(pairs["decision"] == decision).to_numpy()], minlength=len(edges) - 1)
        for decision in DECISIONS
    }
    return [
        Bar(float(edges[at]), float(edges[at + 1]), {name: int(each[at]) for name, each in counts.items()})
        for at in range(len(edges) - 1)
    ]


def threshold_odds(thresholds: Thresholds) -> NDArray[np.float64]:
    """Return where the thresholds are drawn. One of 0 or 1 has no log-odds, and goes at the edge."""
    lines = np.array([thresholds.review_from, thresholds.match_from], np.float32).astype(np.float64)
    return np.asarray(logit(lines.clip(1 - SUREST, SUREST)))


def _edges(thresholds: Thresholds) -> NDArray[np.float64]:
    review, match = threshold_odds(thresholds)
    marks = min(logit(HOPELESS), review - BAR_WIDTH), review, match, logit(SUREST) + BAR_WIDTH
    stretches = pairwise(marks)
    return np.unique(
        np.concatenate([np.linspace(a, b, max(round((b - a) / BAR_WIDTH), 1) + 1) for a, b in stretches])
    )


class _Exact(leather.Linear):  # type: ignore[misc]
    """A scale with exactly these ends, since Leather's own widens itself to round numbers."""

    def __init__(self, low: float, high: float) -> None:
        super().__init__(low, high)
        self._low, self._span = low, high - low

    def project(self, value: float, range_min: float, range_max: float) -> float:
        return round(range_min + (range_max - range_min) * (value - self._low) / self._span, 1)


class _Marks(leather.Shape):  # type: ignore[misc]
    """A shape that draws itself, since Leather has no histogram, rule or label."""

    def __init__(self, draw: Drawing) -> None:
        self._draw = draw

    def validate_series(self, series: object) -> None:
        """Accept any series: the drawing has its own data."""

    def to_svg(self, width: float, height: float, across: Any, up: Any, *_: object) -> Element:
        group = Element("g")
        group.extend(self._draw(lambda x, y: (across.project(x, 0, width), up.project(y, height, 0))))
        return group


def scores(bars: Sequence[Bar], thresholds: Thresholds) -> Markup:
    low, high = bars[0].low, bars[-1].high
    most = max(sum(bar.pairs.values()) for bar in bars)
    # Every step up is ten times as many, or the sure matches would flatten the rest.
    heights = [_height(10**power) for power in range(math.ceil(math.log10(max(most, 10))) + 1)]
    chart, top = leather.Chart(), heights[-1]
    chart.set_y_scale(_Exact(0, top))
    chart.add_y_axis([0, *heights], lambda _, at, __: f"{10 ** (at - 1):,}" if at else "", "pairs")
    chart.set_x_scale(_Exact(low, high))
    ticks = [odds for odds in logit(SCORE_TICKS).tolist() if low <= odds <= high]
    chart.add_x_axis(ticks, lambda odds, *_: percent(round(expit(odds), 6)), "score")

    def draw(at: Place) -> Iterator[Element]:
        for bar in bars:
            total, foot = sum(bar.pairs.values()), 0.0
            for decision, count in bar.pairs.items():
                if count:
                    head = foot + _height(total) * count / total
                    yield _bar(at, (bar.low, head), (bar.high, foot), decision, f"{count:,} {decision}")
                    foot = head
        lines = (("review", thresholds.review_from, "end", -6), ("match", thresholds.match_from, "start", 6))
        for (name, score, anchor, gap), odds in zip(lines, threshold_odds(thresholds).tolist(), strict=True):
            (x, bottom), (_, y) = at(odds, 0), at(odds, top)
            yield _element("line", "threshold", x1=x, x2=x, y1=bottom, y2=y - 6)
            is_at_edge = min(odds - low, high - odds) < (high - low) / 8
            yield _text(
                f"{name} from {percent(score)}",
                x + gap * (not is_at_edge),
                y - 12,
                "middle" if is_at_edge else anchor,
            )

    return _drawn(chart, draw, (low, 0), "How many pairs have each score")


def sizes(counts: Sequence[tuple[str, int]]) -> Markup:
    chart = leather.Chart()
    chart.set_y_scale(_Exact(0, 1.05 * max(count for _, count in counts)))
    chart.add_y_axis([0], lambda *_: "", "entities")
    chart.set_x_scale(_Exact(0.5, len(counts) + 0.5))
    chart.add_x_axis(range(1, len(counts) + 1), lambda at, *_: counts[at - 1][0], "rows in the entity")

    def draw(at: Place) -> Iterator[Element]:
        for place, (size, count) in enumerate(counts, 1):
            if count:
                yield _bar(at, (place - 0.38, count), (place + 0.38, 0), "plain", f"{count:,} of size {size}")
            x, y = at(place, count)
            yield _text(f"{count:,}", x, y - 6)

    return _drawn(chart, draw, (1, 0), "How many entities have each number of rows")


def learning(curve: Curve) -> Markup:
    chart, floor = leather.Chart(), min(math.floor(min(curve.right) * 10 - 0.5), 8)
    ticks = [tenth / 10 for tenth in range(max(floor, 0), 11)]
    chart.set_x_scale(_Exact(-0.04 * curve.answers[-1], 1.04 * curve.answers[-1]))
    chart.set_y_scale(_Exact(ticks[0], 1))
    chart.add_x_axis(curve.answers, lambda count, *_: f"{count:,}", "answers learnt from")
    chart.add_y_axis(ticks, lambda share, *_: percent(share), "predicted rightly")

    def draw(at: Place) -> Iterator[Element]:
        places = list(map(at, curve.answers, curve.right))
        yield _element("polyline", "curve", points=" ".join(f"{x},{y}" for x, y in places))
        for (x, y), share in zip(places, curve.right, strict=True):
            yield _element("circle", "plain", cx=x, cy=y, r=4)
            yield _text(f"{share:.0%}", x, y - 11)

    return _drawn(chart, draw, (0, 1), "The share of held-out answers predicted, by answers learnt from")


def _height(count: int) -> float:
    return ONE_PAIR + math.log10(count)


def _bar(at: Place, top_left: Point, bottom_right: Point, style: str, tip: str) -> Element:
    (x, y), (end, bottom) = at(*top_left), at(*bottom_right)
    bar = _element(
        "rect", style, x=x, y=y, width=round(max(end - x - 1.5, 1), 1), height=round(max(bottom - y, 1), 1)
    )
    SubElement(bar, "title").text = tip
    return bar


def _text(words: str, x: float, y: float, anchor: str = "middle") -> Element:
    text = _element("text", f"label {anchor}", x=x, y=y)
    text.text = words
    return text


def _element(tag: str, style: str, **attributes: object) -> Element:
    return Element(tag, {"class": style} | {name: str(value) for name, value in attributes.items()})


def _drawn(chart: Any, draw: Drawing, inside: Point, description: str) -> Markup:
    """Render the chart. Leather needs a series, so it is given one point that lies inside the scales."""
    chart.add_series(leather.Series([inside]), _Marks(draw))
    cropped = f"24 14 {WIDTH - 40} {HEIGHT - 44}"  # Leather's margins are wide
    svg = Element("svg", {"viewBox": cropped, "role": "img", "aria-label": description})
    svg.append(chart.to_svg_group(WIDTH, HEIGHT))
    return Markup(ElementTree.tostring(svg, encoding="unicode"))
