"""Where a table is: in a file, or in a database that a URL names."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeAlias
from urllib.parse import quote, unquote

from samewise.errors import SamewiseError

SQLITE = "sqlite:///"
FORMS = f"{SQLITE}FILE?table=NAME or postgresql://USER@HOST/DATABASE?table=NAME"
URL = re.compile(r"\s*([a-z][a-z0-9.:-]+)(?:\+\w+)?://(.*?)\s*", re.IGNORECASE | re.DOTALL)
URL_AS_PATH = re.compile(r"(^|[/\\])(sqlite|postgres(ql)?)(\+\w+)?:[/\\]", re.IGNORECASE)
MAY_HOLD_A_SECRET = re.compile(r":.*@|[?;]", re.DOTALL)
NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")
SECRET = re.compile(r"pass(?!file)|pwd|secret|_key$", re.IGNORECASE)  # among libpq's parameters


@dataclass(frozen=True)
class DatabaseTable:
    """It prints as its URL, without the password."""

    name: str  # empty if the URL names no table
    path: Path | None = None  # SQLite's file
    server: str = ""  # PostgreSQL's URL, without the table and the secrets
    schema: str = ""
    found: str = ""  # once it has been read: what its database calls it, however the URL was spelled
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)

    def __str__(self) -> str:
        start = f"{SQLITE}{self.path.as_posix()}" if self.path else self.server
        named = {"schema": self.schema, "table": self.name}
        query = "&".join(f"{key}={_escaped(value)}" for key, value in named.items() if value)
        return f"{start}{'&' if '?' in self.server else '?'}{query}" if query else start


Place: TypeAlias = Path | DatabaseTable


def locate(given: str | os.PathLike[str] | DatabaseTable) -> Place:
    """No error quotes the URL, since one that cannot be understood may have its password anywhere."""
    if isinstance(given, DatabaseTable):
        return given
    if not isinstance(given, str) or not (url := URL.fullmatch(given)):
        check_is_no_url(Path(given))
        return Path(given).expanduser()
    scheme, rest = url[1].lower(), url[2]
    if NOT_TEXT.search(unquote(rest)):
        raise SamewiseError("a URL cannot hold the character NUL, nor bytes that are not text")
    if scheme == "sqlite":
        return _in_sqlite(rest)
    if scheme in ("postgresql", "postgres"):
        return _in_postgresql(rest)
    if MAY_HOLD_A_SECRET.search(rest):
        raise SamewiseError(f"{scheme}:// is not supported; give a file, {FORMS}")
    return Path(given)  # such as s3:// or hdfs://, which Spark reads


def place_of(table: object) -> Place | None:
    """None for a table in memory."""
    return locate(table) if isinstance(table, str | os.PathLike | DatabaseTable) else None


def check_is_no_url(path: Path) -> None:
    """Taken for a path, a URL would put its password in a message or in a folder's name."""
    if URL_AS_PATH.search(str(path)):
        raise SamewiseError(
            f"a database URL cannot stand for this file or folder; where one can, it is text such as {FORMS}"
        )


def _in_sqlite(rest: str) -> DatabaseTable:
    path, _, query = rest.partition("?")
    if not path.startswith("/") or path in ("/", "/:memory:"):
        raise SamewiseError(f"write {SQLITE}FILE?table=NAME, with a fourth slash before an absolute path")
    parameters = _parameters(query)
    if parameters.keys() - {"table"}:
        raise SamewiseError("a SQLite URL takes ?table=NAME and nothing else; write & in a name as %26")
    return DatabaseTable(parameters.get("table", ""), Path(unquote(path[1:])).expanduser())


def _in_postgresql(rest: str) -> DatabaseTable:
    # People paste passwords unescaped, and urlsplit would leave a part of one in the host or the path.
    login, _, rest = rest.rpartition("@")
    if re.search(r"\?\w+=", login):
        raise SamewiseError("in a database URL, write ? in a password as %3F, and @ after the host as %40")
    user, _, password = login.partition(":")
    address, _, query = rest.partition("?")
    if not re.fullmatch(r"((\[[^]]*]|[^:/,]*)(:\d*)?,?)(,(\[[^]]*]|[^:/,]*)(:\d*)?)*(/.*)?", address):
        raise SamewiseError("write postgresql://USER:PASSWORD@HOST:PORT/DATABASE?table=NAME")
    parameters = _parameters(query)
    secrets = {"password": unquote(password)} if password else {}
    secrets |= {key: parameters.pop(key) for key in list(parameters) if SECRET.search(key)}
    name, schema = parameters.pop("table", ""), parameters.pop("schema", "")
    if not schema and "." in name:
        schema, _, name = name.partition(".")
    server = f"postgresql://{quote(unquote(user), safe='')}{'@' if user else ''}{address}"
    if parameters:
        server += "?" + "&".join(f"{key}={quote(value)}" for key, value in parameters.items())
    return DatabaseTable(name, server=server, schema=schema, secrets=secrets)


def _parameters(query: str) -> dict[str, str]:
    pairs = [each.partition("=") for each in query.split("&") if each]
    if not all(equals for _, equals, _ in pairs) or len({key for key, _, _ in pairs}) < len(pairs):
        raise SamewiseError(
            "after the ? of a database URL, write KEY=VALUE once each, and & in a value as %26"
        )
    return {key: unquote(value) for key, _, value in pairs}


def _escaped(name: str) -> str:
    return re.sub(r"[%&@\x00-\x1f]", lambda found: quote(found[0]), name)


@dataclass(frozen=True)
class Origin:
    """Whatever option is None is worked out from the file."""

    path: Path | None = None  # of the file that holds it, if one does
    id: str | None = None
    sheet: str | None = None
    header_row: int | None = None  # counted from 1; 0 when there is no header
    encoding: str | None = None
    delimiter: str | None = None
    table: DatabaseTable | None = None

    @property
    def place(self) -> Place | None:
        """None for a table given in memory."""
        return replace(self.table, path=self.path) if self.table else self.path

    def at(self, place: Place | None) -> Self:
        if isinstance(place, DatabaseTable):
            return replace(self, path=place.path, table=place)
        return replace(self, path=place, table=None)
