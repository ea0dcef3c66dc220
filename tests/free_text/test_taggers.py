import itertools
import random

import pytest

import samewise
from samewise.free_text.taggers.named import load_tagger
from samewise.free_text.taggers.protocol import WEIGHTS, Span, read_conll

torch = pytest.importorskip("torch", reason="needs the ner extra")

from samewise.free_text.taggers.bilstm import Crf  # noqa: E402


@pytest.fixture
def corpus(tmp_path):
    dice, sentences = random.Random(0), []
    for _ in range(60):
        name = "".join(dice.choices("bdklmnrstaeiou", k=6)).title()
        sentences.append(f"we O\ncalled O\n{name} B-ORG\nAirways I-ORG\ntoday O\n")
        first, second = dice.sample("云杉华瑞恒泰鑫源盛达", 2)
        sentences.append(f"我 O\n在 O\n{first} B-ORG\n{second} I-ORG\n买 O\n的 O\n")
    (tmp_path / "train.conll").write_text("\n".join(sentences), encoding="utf-8")
    return tmp_path / "train.conll"


def test_the_crf_agrees_with_trying_every_path():
    torch.manual_seed(0)
    crf, scores = Crf(3), torch.randn(1, 4, 3)
    steps = torch.nn.init.normal_(crf.transitions)

    def score(path):
        moves = sum(steps[a, b] for a, b in itertools.pairwise((3, *path, 4)))
        return moves + sum(scores[0, at, tag] for at, tag in enumerate(path))

    paths = list(itertools.product(range(3), repeat=4))
    expected = torch.stack([score(path) for path in paths]).logsumexp(0) - score(paths[7])
    assert crf.loss(scores, torch.tensor([paths[7]])).item() == pytest.approx(expected.item(), abs=1e-4)
    assert tuple(crf.decode(scores)[0].tolist()) == max(paths, key=score)


@pytest.mark.parametrize("lstm", [True, False])
@pytest.mark.slow
def test_a_trained_tagger_finds_new_names_and_serves_the_papers_method(corpus, tmp_path, firms, lstm):
    folder, vectors = tmp_path / "tagger", tmp_path / "vectors.txt"
    vectors.write_text("2 2\ncalled 0.5 1\n买 -1 0\n", encoding="utf-8")
    assert samewise.train_tagger(corpus, folder, vectors=vectors, epochs=8, lstm=lstm) > 0.9
    texts = ["we called Velmora Airways today", "我在云杉买的", ""]
    tagger = load_tagger(folder)
    assert tagger.names(texts) == [[Span(10, 25, "ORG")], [Span(2, 4, "ORG")], []]
    assert tagger.vectors.tolist() == [[0, 0], [0.5, 1], [-1, 0]]
    found = samewise.mentions(texts, firms, method="two-step", tagger=folder)
    assert found.table["target_id"].to_list() == ["velmora", "007", None]

    (folder / WEIGHTS).write_bytes(b"broken")
    with pytest.raises(samewise.SamewiseError, match="damaged"):
        load_tagger(folder)


def test_conll_files_may_have_more_columns_and_open_a_name_with_i(tmp_path):
    (tmp_path / "old").write_text("-DOCSTART- -X- O\n\nAcme NNP I-ORG\nCo NNP I-ORG\nAnn NNP I-PER\n")
    assert read_conll(tmp_path / "old") == [("Acme Co Ann", [Span(0, 7, "ORG"), Span(8, 11, "PER")])]


def test_training_refuses_bad_files_and_a_folder_in_use(corpus, tmp_path):
    bad, new = tmp_path / "bad.txt", tmp_path / "new"
    bad.write_text("Acme ORG\n")
    with pytest.raises(samewise.SamewiseError, match="line 1 ends in 'ORG'"):
        samewise.train_tagger(bad, new)
    with pytest.raises(samewise.SamewiseError, match="line 1 is not a word and"):
        samewise.train_tagger(corpus, new, vectors=bad)
    with pytest.raises(samewise.SamewiseError, match="holds other files"):
        samewise.train_tagger(corpus, tmp_path)


@pytest.mark.slow
def test_a_hugging_face_model_is_a_tagger_by_name_or_folder(firms):
    pytest.importorskip("transformers", reason="needs the ner extra")
    from huggingface_hub import snapshot_download

    name = "dslim/bert-base-NER"
    try:
        folder = snapshot_download(name, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    except OSError as error:
        pytest.skip(f"cannot get {name} from the hub: {error}")
    text = "I flew with Velmora Airways on Monday."
    short, empty, long = load_tagger(folder).names([text, "", "It rained all day. " * 110 + text])
    assert (short, empty) == ([Span(12, 27, "ORG")], [])
    assert long == [Span(2102, 2117, "ORG")]
    found = samewise.mentions([text], firms, method="first-match", tagger=name)
    assert found.table["target_id"].to_list() == ["velmora"]


SCHEMES = {
    "BIO": "B-ORG I-ORG I-ORG B-ORG B-ORG I-ORG O",
    "BIOES": "B-ORG I-ORG E-ORG S-ORG B-ORG E-ORG O",
    "BILOU": "B-ORG I-ORG L-ORG U-ORG B-ORG L-ORG O",
    "BMES": "B_ORG M_ORG E_ORG S_ORG B_ORG E_ORG O",
}
WORDS = "north star air acme 云 杉 and"


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_conll_file_may_use_any_tagging_scheme(tmp_path, scheme):
    lines = map("{} {}\n".format, "abcdefg", SCHEMES[scheme].split())
    (tmp_path / "names.conll").write_text("".join(lines))
    assert read_conll(tmp_path / "names.conll")[0].names == [(0, 5, "ORG"), (6, 7, "ORG"), (8, 11, "ORG")]


def save_classifier(folder, architecture, tags):
    """Save a real model of 24 positions that gives each of WORDS its tag. Its tokenizer states no limit."""
    transformers = pytest.importorskip("transformers", reason="needs the ner extra")
    tag_of = dict.fromkeys(["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", "##s"], "O")
    tag_of |= zip(WORDS.split(), tags.split(), strict=True)
    labels = sorted(set(tag_of.values()))
    sizes = {"hidden_size": len(labels), "num_hidden_layers": 0, "num_attention_heads": 1}
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(tag_of),
        max_position_embeddings=24,
        id2label=dict(enumerate(labels)),
        **sizes,
    )
    model = transformers.AutoModelForTokenClassification.from_config(config)
    identity = torch.eye(len(labels))
    model.classifier.weight.data = identity
    model.base_model.embeddings.word_embeddings.weight.data = identity[
        list(map(labels.index, tag_of.values()))
    ]
    model.save_pretrained(folder)
    transformers.BertTokenizer({token: at for at, token in enumerate(tag_of)}).save_pretrained(folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_hugging_face_model_gives_whole_names_in_any_tagging_scheme(tmp_path, scheme):
    text = "North Star Air Acmes云杉 and Acme, Acme"
    [spans] = load_tagger(save_classifier(tmp_path, "bert", SCHEMES[scheme])).names([text])
    assert [text[start:end] for start, end, _ in spans] == ["North Star Air", "Acmes", "云杉", "Acme", "Acme"]
    assert {span.kind for span in spans} == {"ORG"}


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_a_text_longer_than_the_models_limit_has_each_name_found_once_and_whole(tmp_path, architecture):
    text = "North Star Air and Acmes and " * 100
    [spans] = load_tagger(save_classifier(tmp_path, architecture, SCHEMES["BIOES"])).names([text])
    assert [text[start:end] for start, end, _ in spans] == ["North Star Air", "Acmes"] * 100
