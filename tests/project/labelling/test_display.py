import polars as pl
from rich.console import Console

import samewise
from samewise.pipeline.results.pair import Pair
from samewise.project.labelling.terminal import side_by_side
from tests.runs import make_run


def test_differences_are_marked_without_colour():
    run = make_run(
        {"a": {"id": [1, 2], "name": ["Jon P Smith", "Smith John"], "town": ["Ely", "ELY"]}}, [0, 1]
    )
    console = Console(width=80, record=True)
    console.print(side_by_side(Pair.of(run, 0, 1), run))
    lines = [" ".join(line.split()) for line in console.export_text().splitlines()]
    assert lines[-2:] == ["name * [Jon P] Smith Smith [John]", "town = Ely ELY"]


def test_paired_columns_share_a_line_whatever_their_headers(capsys, monkeypatch):
    left = pl.DataFrame({"first name": ["Ann", "Bo"], "last name": ["Lee", "Ng"]})
    project = samewise.link(left, pl.DataFrame({"full name": ["Ann Li", "Cy Young"]}))
    monkeypatch.setattr("builtins.input", lambda prompt: "q")
    project.label(among=[(1, 1)])
    assert "Ann [Lee] Ann [Li]" in " ".join(capsys.readouterr().out.split())
