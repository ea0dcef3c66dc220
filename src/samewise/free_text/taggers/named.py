"""Load a tagger by folder or by name, or train one into a folder. Torch is imported only when needed."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from samewise.errors import SamewiseError
from samewise.free_text.taggers import EPOCHS
from samewise.free_text.taggers.protocol import VOCABULARY, WEIGHTS, Tagger, read_conll, read_lines

HELD_OUT = 10  # with no dev file, one sentence in this many chooses the epoch

File = str | os.PathLike[str]


def load_tagger(name: File) -> Tagger:
    with _needing_the_extra():
        if Path(name, VOCABULARY).exists():
            from samewise.free_text.taggers.bilstm import BiLstmCrf

            return BiLstmCrf.load(Path(name))
        from samewise.free_text.taggers.hugging_face import HuggingFaceTagger

        return HuggingFaceTagger(os.fspath(name))


def train_tagger(
    files: File | Sequence[File],
    folder: File,
    *,
    dev: File | None = None,
    vectors: File | None = None,
    epochs: int = EPOCHS,
    lstm: bool = True,
    progress: Callable[[str], None] = lambda _: None,
) -> float:
    """Train a BiLSTM-CRF on CoNLL files and save it. Returns its F1 on the sentences held out."""
    folder = Path(folder)
    _check_folder(folder)
    if epochs < 1:
        raise SamewiseError("epochs must be 1 or more")
    paths = [files] if isinstance(files, str | os.PathLike) else files
    train = [sentence for path in paths for sentence in read_conll(Path(path))]
    if dev is not None:
        held_out = read_conll(Path(dev))
    elif len(train) < HELD_OUT:
        raise SamewiseError(f"{len(train)} sentences are too few to hold some out; give more, or --dev")
    else:
        held_out = train[::HELD_OUT]
        del train[::HELD_OUT]
    given = {} if vectors is None else _read_vectors(Path(vectors))
    with _needing_the_extra():
        from samewise.free_text.taggers.bilstm import fit
    tagger, f1 = fit(train, held_out, given, epochs, lstm, progress)
    tagger.save(folder)
    return f1


def _check_folder(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise SamewiseError(f"cannot save a tagger in {nearest}; give a folder that can be written to")
    if nearest == folder and {path.name for path in folder.iterdir()} - {VOCABULARY, WEIGHTS}:
        raise SamewiseError(f"{folder} holds other files than a tagger's; give a new folder")


def _read_vectors(path: Path) -> dict[str, list[float]]:
    """Read word vectors in the text format of word2vec, GloVe and fastText."""
    vectors: dict[str, list[float]] = {}
    size = 0
    for number, line in enumerate(read_lines(path), 1):
        word, *values = line.rstrip().split(" ")
        if not line.strip() or (number == 1 and word.isdecimal() and len(values) == 1):
            continue  # the second is word2vec's count of words and dimensions
        size = size or len(values)
        try:
            vector = list(map(float, values))
        except ValueError:
            vector = []
        if not vector or len(vector) != size:
            raise SamewiseError(f"{path}: line {number} is not a word and as many numbers as the others have")
        vectors.setdefault(word.lower(), vector)
    return vectors


@contextmanager
def _needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise SamewiseError(f"taggers need {error.name}; run: pip install 'samewise[ner]'") from error
