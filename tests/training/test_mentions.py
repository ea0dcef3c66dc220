import random

import pytest

from training.mentions.train import LANGUAGES, SLOT, companies_of, fill, lines_of


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_comment_fills_in_with_one_target_at_most(language):
    companies = list(companies_of(language))
    for template in lines_of(f"{language}.txt"):
        text, names, target = fill(template, companies, random.Random(0))
        assert not set("[]{}") & set(text), template
        assert len({slot for slot, _ in SLOT.findall(template) if slot}) == (target is not None), template
        for start, end, entry in names:
            assert text[start:end].lower() in map(str.lower, companies[entry].spellings)
