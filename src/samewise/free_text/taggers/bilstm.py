"""The BiLSTM-CRF tagger: its input features, its network and its training."""

import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import rjieba
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from samewise.errors import SamewiseError
from samewise.free_text.taggers.protocol import (
    VOCABULARY,
    WEIGHTS,
    Sentence,
    Span,
    span_f1,
    spans_of,
    tags_of,
)
from samewise.free_text.words import UNIT, has_chinese

EMBEDDING, HIDDEN = 96, 128  # larger gains little on ten thousand sentences, and trains slower
DROPOUT = 0.5
KEY_DROPOUT = 0.3  # of word keys: without it the network learns the training names by heart
WINDOW = 5  # the units that a CRF with no LSTM sees at once
BATCH = 256

TRAINING_BATCH = 32
LEARNING_RATE = 0.005  # at first; it falls to nothing by the last epoch
GRADIENT_LIMIT = 5.0  # the norm at which gradients are clipped
LEAST_USES = 2  # a key seen once teaches nothing that carries over

_REPEATS = re.compile(r"(.)\1+")


class Unit(NamedTuple):
    """A spaced word, a Chinese character or a mark: what the network gives one tag."""

    place: tuple[int, int]
    word: str  # for a Chinese character, the word that it is part of
    spelling: list[str]  # keys of character embeddings
    wording: list[str]  # keys of word embeddings


def units_of(text: str) -> list[Unit]:
    within: dict[int, tuple[str, str]] = {}
    if has_chinese(text):
        for word, start, end in rjieba.tokenize(text):
            within |= {at: (word, f"{at == start:d}{at == end - 1:d}") for at in range(start, end)}
    found = list(UNIT.finditer(text))
    written = ["", *(each[0].lower() for each in found), ""]
    units = []
    for each, before, own, after in zip(found, written, written[1:], written[2:], strict=False):
        if has_chinese(own):
            word, part = within[each.start()]
            wording = [f"word {word}", f"part {part}", f"pair {before}{own}", f"next {own}{after}"]
            units.append(Unit(each.span(), word, [own], wording))
        else:
            runs = [f"<{own}>"[at : at + 3] for at in range(len(own))]
            units.append(Unit(each.span(), own, runs, [f"word {own}", f"shape {_shape(each[0])}"]))
    return units


def _shape(word: str) -> str:
    kinds = ("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else "." for c in word)
    return _REPEATS.sub(r"\1\1", "".join(kinds))


class Crf(nn.Module):
    """A linear-chain conditional random field. `scores` is indexed by sentence, unit and tag."""

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(tags + 2, tags + 2))  # the last two are START and END

    def loss(self, scores: Tensor, tags: Tensor) -> Tensor:
        """Return the negative log-likelihood of the tags, summed over the sentences."""
        opening, steps, closing = self._parts()
        path = scores.gather(2, tags[:, :, None]).sum() + steps[tags[:, :-1], tags[:, 1:]].sum()
        path = path + opening[tags[:, 0]].sum() + closing[tags[:, -1]].sum()
        first, *rest = scores.unbind(1)
        total, factors = opening + first, steps.exp()
        for score in rest:
            # The same as a logsumexp over pairs of tags, but a matrix product is many times quicker.
            top = total.detach().amax(1, keepdim=True)
            total = ((total - top).exp() @ factors).log() + top + score
        return (total + closing).logsumexp(1).sum() - path

    def decode(self, scores: Tensor) -> Tensor:
        """Return the likeliest tags, by Viterbi's algorithm."""
        opening, steps, closing = self._parts()
        first, *rest = scores.unbind(1)
        best, trail = opening + first, []
        for score in rest:
            best, before = (best[:, :, None] + steps).max(1)
            best = best + score
            trail.append(before)
        path = [(best + closing).argmax(1, keepdim=True)]
        for before in reversed(trail):
            path.append(before.gather(1, path[-1]))
        return torch.cat(path[::-1], 1)

    def _parts(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.transitions[-2, :-2], self.transitions[:-2, :-2], self.transitions[:-2, -1]


@dataclass(frozen=True)
class Vocabulary:
    tags: list[str]
    keys: list[str]
    words: list[str]  # those with a given vector
    vector_size: int
    lstm: bool


class BiLstmCrf(nn.Module):
    vectors: Tensor

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self._keys = {key: at for at, key in enumerate(vocabulary.keys)}
        self._words = {word: at for at, word in enumerate(vocabulary.words, 1)}
        self.embeddings = nn.EmbeddingBag(len(self._keys), EMBEDDING, mode="sum", sparse=True)
        nn.init.normal_(self.embeddings.weight, std=0.1)
        self.register_buffer("vectors", torch.zeros(len(self._words) + 1, vocabulary.vector_size))
        width, tags = 2 * EMBEDDING + vocabulary.vector_size, len(vocabulary.tags)
        self.lstm = nn.LSTM(width, HIDDEN, batch_first=True, bidirectional=True) if vocabulary.lstm else None
        window = 1 if self.lstm else WINDOW
        self.to_tags = nn.Conv1d(2 * HIDDEN if self.lstm else width, tags, window, padding="same")
        self.dropout = nn.Dropout(DROPOUT)
        self.crf = Crf(tags)

    def forward(self, sentences: Sequence[Sequence[Unit]]) -> Tensor:
        """Return each tag's score for each unit. The sentences must have one length: nothing is padded."""
        units = [unit for sentence in sentences for unit in sentence]
        parts = [
            self._embed((unit.spelling for unit in units), 0.0),
            self._embed((unit.wording for unit in units), KEY_DROPOUT),
            self.vectors[[self._words.get(unit.word, 0) for unit in units]],
        ]
        states = self.dropout(torch.cat(parts, 1).view(len(sentences), len(sentences[0]), -1))
        if self.lstm:
            states = self.dropout(self.lstm(states)[0])
        scores: Tensor = self.to_tags(states.mT).mT
        return scores

    def names(self, texts: Sequence[str]) -> list[list[Span]]:
        self.eval()
        sentences = [units_of(text) for text in texts]
        found: list[list[Span]] = [[] for _ in texts]
        with torch.no_grad():
            for rows in batches(sentences, range(len(texts)), BATCH):
                paths = self.crf.decode(self([sentences[row] for row in rows]))
                for row, path in zip(rows, paths.tolist(), strict=True):
                    tags = [self.vocabulary.tags[tag] for tag in path]
                    found[row] = spans_of(tags, [unit.place for unit in sentences[row]])
        return found

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / WEIGHTS).write_bytes(save(self.state_dict()))
        (folder / VOCABULARY).write_text(json.dumps(asdict(self.vocabulary)), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "BiLstmCrf":
        try:
            tagger = cls(Vocabulary(**json.loads((folder / VOCABULARY).read_bytes())))
            tagger.load_state_dict(load((folder / WEIGHTS).read_bytes()))
        except (OSError, ValueError, TypeError, RuntimeError, SafetensorError) as error:
            raise SamewiseError(f"the tagger in {folder} is damaged; train it again") from error
        return tagger

    def _embed(self, bags: Iterable[list[str]], dropout: float) -> Tensor:
        known = [[self._keys[key] for key in bag if key in self._keys] for bag in bags]
        keys = torch.tensor([key for bag in known for key in bag], dtype=torch.long)
        starts = torch.tensor(list(accumulate(map(len, known[:-1]), initial=0)))
        kept = nn.functional.dropout(torch.ones(len(keys)), dropout, self.training)
        embedded: Tensor = self.embeddings(keys, starts, kept)
        return embedded


def batches(sentences: Sequence[Sequence[Unit]], rows: Iterable[int], size: int) -> Iterator[list[int]]:
    """Yield batches of rows whose sentences have the same length. Empty sentences are left out."""
    by_length = defaultdict(list)
    for row in rows:
        if sentences[row]:
            by_length[len(sentences[row])].append(row)
    for alike in by_length.values():
        yield from (alike[at : at + size] for at in range(0, len(alike), size))


def fit(
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    vectors: Mapping[str, Sequence[float]],
    epochs: int,
    lstm: bool,
    progress: Callable[[str], None],
) -> tuple[BiLstmCrf, float]:
    """Train a network, and return it as it was after its best epoch on `dev`, with that F1."""
    sentences = [units_of(sentence.text) for sentence in train]
    tags = [
        tags_of(sentence.names, [unit.place for unit in units])
        for sentence, units in zip(train, sentences, strict=True)
    ]
    uses = Counter(key for units in sentences for unit in units for key in unit.spelling + unit.wording)
    vocabulary = Vocabulary(
        tags=sorted({tag for each in tags for tag in each}),
        keys=[key for key, count in uses.items() if count >= LEAST_USES],
        words=list(vectors),
        vector_size=len(next(iter(vectors.values()), ())),
        lstm=lstm,
    )
    numbers = [[vocabulary.tags.index(tag) for tag in each] for each in tags]
    torch.manual_seed(0)
    dice = random.Random(0)
    tagger = BiLstmCrf(vocabulary)
    if vectors:
        tagger.vectors[1:] = torch.tensor(list(vectors.values()))
    dense = [weights for weights in tagger.parameters() if weights is not tagger.embeddings.weight]
    optimisers = torch.optim.Adam(dense), torch.optim.SparseAdam([tagger.embeddings.weight])
    best, best_f1 = tagger.state_dict(), -1.0
    for epoch in range(epochs):
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - epoch / epochs)
        tagger.train()
        groups = list(batches(sentences, dice.sample(range(len(train)), len(train)), TRAINING_BATCH))
        for rows in dice.sample(groups, len(groups)):
            scores = tagger([sentences[row] for row in rows])
            tagger.zero_grad()
            loss = tagger.crf.loss(scores, torch.tensor([numbers[row] for row in rows]))
            torch.autograd.backward(loss / TRAINING_BATCH)
            torch.nn.utils.clip_grad_norm_(dense, GRADIENT_LIMIT)
            for optimiser in optimisers:
                optimiser.step()
        f1 = span_f1(tagger.names([each.text for each in dev]), [each.names for each in dev])
        progress(f"epoch {epoch + 1} of {epochs}: F1 {f1:.3f}")
        if f1 >= best_f1:
            best, best_f1 = deepcopy(tagger.state_dict()), f1
    tagger.load_state_dict(best)
    return tagger, best_f1
