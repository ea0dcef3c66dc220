"""The commands for free text, as real processes."""

import json
import subprocess
import sys

import polars as pl
import pytest

pytestmark = pytest.mark.slow

LINK = ("mentions", "texts.csv", "--directory", "firms.csv")
TEXTS = "id,remark\n01,I called Velmora twice\n02,nothing\n"


@pytest.fixture
def samewise(tmp_path):
    (tmp_path / "texts.csv").write_text(TEXTS)
    (tmp_path / "firms.csv").write_text("id,name\n007,=Velmora Airways\x1b[2J\n008,Quillon\n")

    def run(*arguments, status=0, without="torch"):
        start = f"import sys; sys.modules[{without!r}] = None; from samewise.cli.main import main; main()"
        command = [sys.executable, "-c", start, *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run


def test_mentions_needs_no_torch_and_writes_targets_and_counts(samewise, tmp_path):
    said = samewise(*LINK, "-o", "out.csv", "--summary", "counts.csv", "--column", "text=remark")
    assert "2 texts: 1 linked (50%), 1 about none" in said
    assert "Airways\\x1b[2J (007)" in said
    assert "no industry or description" in said
    out = pl.read_csv(tmp_path / "out.csv", infer_schema=False)
    assert out.columns[:3] == ["id", "target_id", "score"]
    assert out.select("id", "target_id").rows() == [("01", "007"), ("02", None)]
    assert out["target"][0].startswith("'=")
    assert [[each["text"] for each in json.loads(cell)] for cell in out["mentions"]] == [["Velmora"], []]
    assert pl.read_csv(tmp_path / "counts.csv")["texts"].to_list() == [1]


def test_an_input_is_never_overwritten(samewise, tmp_path):
    (tmp_path / "alias.csv").hardlink_to(tmp_path / "texts.csv")
    assert "would be overwritten" in samewise(*LINK, "-o", "alias.csv", status=1)
    assert (tmp_path / "texts.csv").read_text() == TEXTS


def test_train_tagger_names_the_extra_that_it_needs_and_saves_no_pickle(samewise, tmp_path):
    (tmp_path / "names.conll").write_text("at O\nAcme B-ORG\n\n" * 20)
    train = ("train-tagger", "names.conll", "-o", "tagger", "--epochs", "2")
    assert "samewise[ner]" in samewise(*train, status=1)
    pytest.importorskip("torch", reason="needs the ner extra")
    assert "F1" in samewise(*train, without="transformers")
    assert {path.suffix for path in (tmp_path / "tagger").iterdir()} == {".json", ".safetensors"}
