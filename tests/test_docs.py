"""The manual names everything that a user can call, its links lead somewhere, and its examples run."""

import argparse
import re
import runpy
import shlex
import shutil
import sqlite3
import sys
import tomllib
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import polars as pl
import pytest
from typer.main import get_command

import samewise
from samewise.cli.main import app
from samewise.evaluation.synthetic.people import make_people
from samewise.fields.kinds import Kind
from samewise.learning.named import LEARNERS, STRATEGIES
from samewise.pipeline.settings import EXAMPLES, Settings
from tools.reference import generated

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
}
COMMANDS = get_command(app).commands
# These need a server, a cluster or torch, and have test files of their own. Here only their options are read.
NOT_RUN = re.compile(r"samewise (serve|train-tagger)|postgresql://|--tagger|spark|/doubtful|/random")
NEEDS_A_SERVER = "docs/review-app.md"  # tests/web/test_api.py runs its Python
REPLIES = "y\nn\nq\n"


def blocks(language):
    """Each as a test's parameters, named by its page and line."""
    return [
        pytest.param(page, found[2], id=f"{page}:{text.count(chr(10), 0, found.start()) + 1}")
        for page, text in PAGES.items()
        if page != "docs/recipes.md"  # test_recipes.py runs these, each on its own data
        for found in re.finditer(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
        if ("sh" if re.match(r"(\$ )?samewise \w", found[2]) else found[1]) == language
    ]


@pytest.fixture(scope="module")
def belongings(tmp_path_factory):
    """What the examples take a reader to have: some tables, and the projects `out` and `january`."""
    place = tmp_path_factory.mktemp("manual")
    made = make_people(120, seed=0)
    named = set(re.findall(r"\b\d{4}\b", " ".join(re.findall(r"samewise \w+ out [\d ]+", str(PAGES)))))  # ids
    new_id = pl.col("id").replace(dict(zip(made.records["id"].reverse(), sorted(named), strict=False)))
    people, truth = made.records.with_columns(new_id), made.truth.with_columns(new_id)
    dated = people.with_columns(street=pl.col("address"), updated=pl.col("date_of_birth").reverse())
    customers = people.head(60).rename({"id": "customer_no"})
    orders = people.slice(60).rename({"id": "ref"})
    entity = dict(truth.rows())
    numbered = people.head(-len(named))  # their ids are their row numbers
    pairs = numbered.join(numbered, on="last_name").filter(pl.col("id") < pl.col("id_right"))
    labels = [(a, b, int(entity[a] == entity[b])) for a, b in pairs.select("id", "id_right").rows()]
    tables = {
        **dict.fromkeys(("people", "february"), dated),
        **dict.fromkeys(("demo_people", "patients"), people),
        **dict.fromkeys(("truth", "demo_truth"), truth),
        "new_people": dated.head(2).with_columns(pl.col("id") + "a"),
        "customers": customers,
        "orders": orders,
        "labels": pl.DataFrame(labels, ["left_id", "right_id", "label"], orient="row"),
        "comments": pl.DataFrame({"id": ["1"], "text": ["My Quillon kettle leaks"]}),
        "firms": pl.DataFrame({"id": ["q"], "name": ["Quillon Appliances"]}),
    }
    for name, table in tables.items():
        table.write_csv(place / f"{name}.csv")
    customers.write_excel(place / "customers.xlsx")
    orders.write_excel(place / "orders.xlsx", "2024")
    with closing(sqlite3.connect(place / "shop.db")) as shop, shop:
        shop.execute(f"create table customers ({', '.join(people.columns)})")
        shop.executemany(f"insert into customers values ({', '.join('?' * people.width)})", people.rows())
    project = samewise.dedupe(place / "people.csv", id="id", folder=place / "january")
    shutil.copytree(place / "january", place / "out")
    project.import_labels(labels)
    return place


@pytest.fixture
def reader(belongings, tmp_path, monkeypatch):
    shutil.copytree(belongings, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("page", "code"), [each for each in blocks("python") if each[0][0] != NEEDS_A_SERVER]
)
def test_a_python_example_runs(page, code, reader, capsys):
    exec(compile(code, page, "exec"), {})
    printed = capsys.readouterr().out
    for promised in re.findall(r"^print\(.*\)  # ([\[\d].*)", code, re.MULTILINE):
        assert promised in printed


@pytest.mark.parametrize(("page", "code"), blocks("sh"))
def test_a_shell_example_runs(page, code, reader, command, monkeypatch):
    lines = re.findall(r"^\$ (.*)", code, re.MULTILINE) or code.replace("\\\n", " ").splitlines()
    for line in lines:
        match shlex.split(line, comments=True):
            case ["samewise", name, *arguments] if NOT_RUN.search(line):
                COMMANDS[name].make_context(name, arguments)
            case ["samewise", *arguments]:
                assert command(arguments, typed=REPLIES)
            case ["python", "-m", module, *arguments]:
                check_options(module, arguments, monkeypatch)
            case ["make", target, *_]:
                assert re.search(
                    rf"^[\w ]*\b{target}\b[\w ]*:", (ROOT / "Makefile").read_text(), re.MULTILINE
                )
            case words:
                assert words[:2] in ([], ["pip", "install"]), f"no test runs: {line}"


def check_options(module, arguments, monkeypatch):
    """A benchmark is stopped once it has read its options."""
    assert "parse_args" in Path(find_spec(module).origin).read_text(encoding="utf-8")

    def parse_and_stop(parser, *_, parse=argparse.ArgumentParser.parse_args):
        parse(parser, arguments)
        raise StopIteration

    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
        patch.delitem(sys.modules, module, raising=False)
        runpy.run_module(module, run_name="__main__")


@pytest.mark.parametrize("page", PAGES)
def test_a_command_in_a_sentence_exists_with_its_options(page):
    for name, rest in re.findall(r"`samewise ([a-z-]+)([^`]*)`", PAGES[page]):
        options = COMMANDS[name].params if name in COMMANDS else get_command(app).params
        flags = {"--help", *(flag for each in options for flag in (*each.opts, *each.secondary_opts))}
        assert {*re.findall(r"--[a-z-]+", rest), name} <= flags | COMMANDS.keys()
    for module in re.findall(r"`python -m ([\w.]+\w)", PAGES[page]):
        assert find_spec(module), module


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_page_and_a_heading_on_it(page):
    for link in re.findall(r"\]\((?!http)(.+?)\)", PAGES[page]):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_reference_is_as_the_commands_and_calls_describe_themselves():
    assert PAGES["docs/reference.md"].endswith(generated()), "run: make reference"


def test_every_setting_and_kind_is_documented():
    names = [*(f"`{key} = {value}`" for key, value in EXAMPLES.items()), *(f"`{kind}`" for kind in Kind)]
    assert [name for name in names if name not in PAGES["docs/columns.md"]] == []


@pytest.mark.parametrize(("page", "code"), blocks("toml"))
def test_an_example_of_settings_is_valid(page, code):
    for part in tomllib.loads(code).values():
        assert Settings.parse(part) != Settings()


def test_the_labelling_page_names_every_learner_and_strategy():
    assert [name for name in (*LEARNERS, *STRATEGIES) if f"`{name}`" not in PAGES["docs/labelling.md"]] == []
