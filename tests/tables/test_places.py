from pathlib import Path

import pytest

from samewise import SamewiseError
from samewise.tables.inputs import read_inputs
from samewise.tables.places import locate


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("sqlite:///shop.db?table=a b", "sqlite:///shop.db?table=a b"),
        ("sqlite:////data/my%20shop.db?table=a%26b", "sqlite:////data/my shop.db?table=a%26b"),
        (" POSTGRES://ann@db:5433/shop?table=crm.T ", "postgresql://ann@db:5433/shop?schema=crm&table=T"),
        ("postgresql+psycopg2://[::1]:5433,b/s?table=t", "postgresql://[::1]:5433,b/s?table=t"),
        ("mariadb+pymysql://ann@db:3307/shop?table=t", "mysql://ann@db:3307/shop?table=t"),
        ("duckdb:///shop.duckdb?table=crm.t", "duckdb:///shop.duckdb?schema=crm&table=t"),
        ("postgresql://?table=a.b&service=x&schema=s", "postgresql://?service=x&schema=s&table=a.b"),
    ],
)
def test_a_url_prints_as_one_that_means_the_same(url, shown):
    assert str(locate(url)) == shown
    assert locate(shown) == locate(url)


@pytest.mark.parametrize(
    ("url", "password"),
    [
        ("postgresql://ann:hush@db/shop?table=t", "hush"),
        ("postgresql://ann:hush%40%2F@db/shop?table=t", "hush@/"),
        ("postgresql://ann:hush@hush/hush#hush?hush:@db/shop?table=t", "hush@hush/hush#hush?hush:"),
        ("postgresql://ann@db/shop?password=hush&table=t&sslpassword=hush", "hush"),
    ],
)
def test_a_password_is_used_and_never_shown(url, password):
    table = locate(url)
    assert table.secrets["password"] == password
    assert str(table) == "postgresql://ann@db/shop?table=t"
    assert "hush" not in repr(table)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("oracle://ann:hush@db/shop?table=t", "oracle:// is not supported"),
        ("jdbc:postgresql://db/shop?password=hush", "is not supported"),
        ("postgresql://ann:hush?a=hush@db/shop?table=t", "%3F"),
        ("postgresql://ann:hush/shop?table=t", "USER:PASSWORD@HOST"),
        ("postgresql://db/shop?password=hush&hush&table=t", "%26"),
        ("postgresql://db/shop?password=hush&table=a%00", "NUL"),
        ("postgresql:/ann:hush@db/shop", "cannot stand for"),
        (Path("postgresql://ann:hush@db/shop"), "cannot stand for"),
        (Path("mysql://ann:hush@db/shop"), "cannot stand for"),
        ("sqlite:///:memory:?table=t", "FILE"),
        ("sqlite:///shop.db?table=\udcff", "not text"),
        ("sqlite://shop.db?table=t", "fourth slash"),
        ("sqlite:///shop.db?table=t&key=hush", "nothing else"),
    ],
)
def test_a_url_that_is_not_understood_is_refused_without_being_quoted(url, cause):
    with pytest.raises(SamewiseError, match=cause) as error:
        locate(url)
    assert "hush" not in str(error.value)


@pytest.mark.parametrize(
    "path", ["sqlite/a.csv", "C://data/a.csv", "12:30.csv", "hdfs://name:8020/a", "abfs://a@b/c"]
)
def test_other_text_is_a_path(path):
    assert locate(path) == Path(path)


def test_an_address_that_only_spark_reads_is_refused_by_its_scheme():
    with pytest.raises(SamewiseError, match="s3:// is not supported"):
        read_inputs(["s3://bucket/people.csv"], [None], {})


def test_a_folder_may_be_a_file_url_but_only_spark_takes_another(command, tmp_path):
    (tmp_path / "people.csv").write_text("name,city\nAnn Lee,Leeds\nAnn Lee,Leeds\nBo Ray,York\n")
    command(["dedupe", "people.csv", "-o", (tmp_path / "my out").as_uri()])
    assert "only Spark" in command("dedupe people.csv -o s3://bucket/out", status=1)
    assert {path.name for path in tmp_path.iterdir()} == {"people.csv", "my out"}
    assert (tmp_path / "my out/entities.csv").exists()
