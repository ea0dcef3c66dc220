"""The commands for free text."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from samewise.cli import options
from samewise.cli.messages import progress, quoted
from samewise.errors import SamewiseError
from samewise.free_text.taggers import EPOCHS
from samewise.wording import say

SHOWN = 10  # of the entries that most texts are about

app = Typer()


@app.command()
@options.with_json
def mentions(
    texts: Annotated[str, Argument(metavar="TEXTS", help="A table of id,text.")],
    directory: Annotated[
        str,
        Option(
            metavar="FILE", help="A table of id,name, and any of short_name,aliases,industry,description."
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .csv, .xlsx or .parquet.")],
    train: Annotated[
        str | None, Option(metavar="LABELLED", help="Learn from a table of text,target_id.")
    ] = None,
    summary: Annotated[Path | None, Option(metavar="FILE", help="Also write each entry's counts.")] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="ROLE=COL", help="A column's own header, as text=remark. Repeatable."),
    ] = None,
    method: Annotated[
        str, Option(metavar="NAME", help="default, two-step, first-match or jaro-winkler.")
    ] = "default",
    tagger: Annotated[
        str | None, Option(metavar="NAME", help="A folder from train-tagger, or a Hugging Face model.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text encoding, such as gb18030.")
    ] = None,
    delimiter: Annotated[str | None, Option(metavar="CHAR", help="What separates the values.")] = None,
) -> options.Facts:
    """Find which entry of a directory each text is about."""
    from samewise.free_text import linking

    if unpaired := [each for each in column or () if "=" not in each]:
        raise SamewiseError(f"--column takes ROLE=COL, such as text={unpaired[0]}")
    with progress() as report:
        found = linking.mentions(
            texts,
            directory,
            output=output,
            summary=summary,
            train=train,
            method=method,
            tagger=tagger,
            columns=dict(each.split("=", 1) for each in column or ()),
            encoding=encoding,
            delimiter=delimiter,
            progress=report,
        )
    total, linked = found.table.height, found.table["target_id"].count()
    say(f"{total:,} texts: {linked:,} linked ({found.associated_rate:.0%}), {total - linked:,} about none")
    targets = found.summary.filter(found.summary["texts"] > 0)
    say(*(f"{count:>9,}  {name} ({key})" for key, name, count, _ in targets.head(SHOWN).iter_rows()))
    if targets.height > SHOWN:
        say(f"and {targets.height - SHOWN:,} more{'' if summary else '; --summary FILE lists them all'}")
    say(*(f"Note: {note}" for note in found.notes), *(f"Wrote {path}" for path in (output, summary) if path))
    return {"rows": total, "linked": linked, "notes": found.notes, "output": output}


@app.command()
def train_tagger(
    files: Annotated[list[Path], Argument(metavar="CONLL", help="A token and its BIO tag on each line.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    dev: Annotated[
        Path | None, Option(metavar="CONLL", help="Chooses the best epoch; else a tenth is held out.")
    ] = None,
    vectors: Annotated[Path | None, Option(metavar="FILE", help="Word vectors, as word2vec text.")] = None,
    epochs: Annotated[int, Option(metavar="N", min=1, help="Passes over the sentences.")] = EPOCHS,
    no_lstm: Annotated[bool, Option("--no-lstm", help="A CRF alone, the paper's baseline.")] = False,
) -> None:
    """Train a BiLSTM-CRF to find names, for mentions --tagger."""
    from samewise.free_text.taggers import named

    with progress() as report:
        f1 = named.train_tagger(
            files, output, dev=dev, vectors=vectors, epochs=epochs, lstm=not no_lstm, progress=report
        )
    say(f"F1 {f1:.3f} on the sentences held out", f"Next: --method two-step --tagger {quoted(output)}")
