"""A Hugging Face token classifier as a tagger."""

from collections.abc import Iterator, Sequence

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from samewise.errors import SamewiseError
from samewise.free_text.taggers.protocol import Place, Span, spans_of
from samewise.free_text.words import SPACED_WORD

LONGEST_WINDOW = 512  # tokens; many models state no limit of their own
RESERVED_POSITIONS = 2  # RoBERTa and its relatives cannot use two of their position embeddings


class HuggingFaceTagger:
    def __init__(self, name: str) -> None:
        try:
            # Other weight files are pickles, and a model's own code is not ours to run.
            model = AutoModelForTokenClassification.from_pretrained(
                name, use_safetensors=True, trust_remote_code=False
            )
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise SamewiseError(
                f"cannot load the tagger {name!r}: give a folder from train-tagger, or a Hugging Face token "
                f"classifier with safetensors weights ({str(error).partition(chr(10))[0]})"
            ) from error
        if type(model).__name__ not in (model.config.architectures or ()):
            # It would load all the same, with a last layer of random numbers.
            raise SamewiseError(
                f"{name!r} is not a token classifier; choose a model that is trained to tag names"
            )
        if not tokenizer.is_fast:
            raise SamewiseError(f"the tokenizer of {name!r} gives no offsets; choose a model with a fast one")
        self._model = model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
        self._tokenizer = tokenizer
        positions = getattr(model.config, "max_position_embeddings", 0) - RESERVED_POSITIONS
        self._window = min(n for n in (LONGEST_WINDOW, tokenizer.model_max_length, positions) if n > 0)

    def names(self, texts: Sequence[str]) -> list[list[Span]]:
        return [self._names_in(text) if text.strip() else [] for text in texts]

    def _names_in(self, text: str) -> list[Span]:
        """Give each word the tag of its first token, which is the only one that models are trained on."""
        tags: list[str] = []
        places: list[Place] = []
        # Of a token's tags in two windows, the dict keeps the one that was further from an edge.
        for (start, end), (_, tag) in dict(sorted(self._tagged_tokens(text))).items():
            start = end - len(text[start:end].lstrip())
            if places and (start < places[-1][1] or SPACED_WORD.fullmatch(text, start - 1, end)):
                places[-1] = places[-1][0], end
            elif start < end:
                tags.append(tag)
                places.append((start, end))
        return spans_of(tags, places)

    def _tagged_tokens(self, text: str) -> Iterator[tuple[Place, tuple[int, str]]]:
        """Read a text in overlapping windows. Yield each token's place, distance from an edge, and tag."""
        options = {"return_overflowing_tokens": True, "return_offsets_mapping": True, "truncation": True}
        windows = self._tokenizer(text, max_length=self._window, stride=self._window // 4, **options)
        for ids, places in zip(windows["input_ids"], windows["offset_mapping"], strict=True):
            with torch.no_grad():
                labels = self._model(torch.tensor([ids], device=self._model.device)).logits[0].argmax(1)
            for at, (place, label) in enumerate(zip(places, labels.tolist(), strict=True)):
                yield place, (min(at, len(ids) - at), self._model.config.id2label[label])
