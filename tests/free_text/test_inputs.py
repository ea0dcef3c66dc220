import polars as pl
import pytest

from samewise.free_text.inputs import Reader
from samewise.free_text.taggers.protocol import read_conll


def test_a_target_that_was_read_as_a_number_is_still_in_the_directory():
    reader = Reader({}, None, None)
    directory = reader.directory(pl.DataFrame({"id": ["000001", "20"], "name": ["Acme", "Globex"]}))
    labelled = pl.DataFrame({"text": list("abc"), "target_id": ["1", None, "20.0"]})
    assert reader.labelled(labelled, directory)[1] == [0, None, 1]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
def test_a_conll_file_may_be_in_any_encoding(tmp_path, encoding):
    (tmp_path / "a.conll").write_bytes("中国 B-ORG\r\n银行 I-ORG\r\n今天 O\r\n上市 O\r\n".encode(encoding))
    assert read_conll(tmp_path / "a.conll") == [("中国银行今天上市", [(0, 4, "ORG")])]
