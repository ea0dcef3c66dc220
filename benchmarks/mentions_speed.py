"""Texts a second for `samewise mentions`, as a whole process, on a generated directory."""

import argparse
import random
import sys
import tempfile
import tomllib
from importlib.resources import files
from pathlib import Path

import polars as pl

from benchmarks.harness import Table, measure
from samewise.free_text.words import has_chinese

TRADES = tomllib.loads(files("samewise.free_text").joinpath("trades.toml").read_text(encoding="utf-8"))
SYLLABLES = [a + b + c for a in "bcdfghklmnprstvz" for b in "aeiou" for c in ("", "n", "r", "l", "x")]
CHARACTERS = (
    "华瑞恒泰鑫源盛达宏通凯隆嘉润康博远航创辉腾骏锦程昌茂卓越联众鼎晟汇丰"
    "信诚德海金光明星天宇龙凤安顺祥福永兴荣科迪奥威朗森柏枫岚晨曦雅韵"
)
CITIES = ["北京", "上海", "杭州", "深圳", "成都", "武汉", "南京", "西安"]
TEXTS = {
    "English": (
        "The {0} from {target} was a let-down, and the {1} is no better. Never again.",
        "Paid with my {other} card last week, but {target} still has not sorted out the {0} or the {1}.",
        "{target} {0} is much worse than {other}, and nobody answers about the {1}.",
        "Waited all afternoon for the {0} and then the {1} went wrong too.",
    ),
    "Chinese": (
        "{target}的{0}太差了，{1}也不行，以后不会再来了。",
        "上周在{other}买的东西，结果{target}的{0}和{1}一直没人管。",
        "{target}的{0}还不如{other}，问{1}的事也没人理。",
        "等了一下午的{0}，后来{1}也出了问题。",
    ),
}
MISSPELT = 0.05


def make(language: str, entries: int, texts: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    dice, chinese = random.Random(0), language == "Chinese"
    trades = [
        [
            [w.strip("=").replace("_", " ") for w in trade[part].split() if has_chinese(w) == chinese]
            for part in ("signs", "talk")
        ]
        for trade in TRADES.values()
    ]
    rows: dict[str, tuple[str, str, str, list[str]]] = {}
    while len(rows) < entries:
        signs, talk = dice.choice(trades)
        industry, wares = dice.choice(signs), dice.choices(talk, k=12)
        if chinese:
            short = "".join(dice.choices(CHARACTERS, k=dice.choice((2, 3, 3))))
            name, description = (
                f"{dice.choice(CITIES)}{short}{industry}有限公司",
                "主要从事" + "、".join(wares),
            )
        else:
            short = "".join(dice.choices(SYLLABLES, k=dice.choice((2, 3)))).title()
            name = f"{short} {industry.title()} {dice.choice(('Inc.', 'Ltd', 'Group'))}"
            description = f"{name} serves homes and businesses. It is known for {', '.join(wares)} and more."
        rows[short] = name, industry, description, talk
    shorts = list(rows)
    written = []
    for _ in range(texts):
        target, other, form = *dice.sample(shorts, 2), dice.choice(TEXTS[language])
        typed = target[:-2] + target[-1] + target[-2] if not chinese and dice.random() < MISSPELT else target
        text = form.format(*dice.choices(rows[target][3], k=2), target=typed, other=other)
        written.append((text, target if "{target}" in form else None))
    directory = [(short, *row[:3]) for short, row in rows.items()]
    return (
        pl.DataFrame(directory, ["id", "name", "industry", "description"], orient="row"),
        pl.DataFrame(written, ["text", "truth"], orient="row").with_row_index("id"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--texts", type=int, default=200_000)
    options = parser.parse_args()
    table = Table("Language", "Seconds", "Texts a second", "Start-up seconds", "Peak MB", "Accuracy")
    for language in TEXTS:
        directory, texts = make(language, options.entries, options.texts)
        with tempfile.TemporaryDirectory() as scratch:
            given, names, out = (Path(scratch, name) for name in ("texts.csv", "directory.csv", "out.csv"))
            command = [sys.executable, "-m", "samewise", "mentions", given, "--directory", names, "-o", out]
            directory.write_csv(names)
            texts.head(200).drop("truth").write_csv(given)
            _, start_up = measure(command), measure(command)  # the first may compile kernels
            texts.drop("truth").write_csv(given)
            cost = measure(command)
            right = pl.read_csv(out, infer_schema=False)["target_id"].eq_missing(texts["truth"]).mean()
        rate = options.texts / cost.seconds
        table.row(
            language,
            f"{cost.seconds:.1f}",
            f"{rate:,.0f}",
            f"{start_up.seconds:.1f}",
            f"{cost.megabytes:,.0f}",
            f"{right:.3f}",
        )


if __name__ == "__main__":
    main()
