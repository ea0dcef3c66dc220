"""Where a table is: in a file, on standard input, or in a database that a URL names."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeAlias
from urllib.parse import quote, unquote, urlsplit

from samewise.errors import SamewiseError

STANDARD_INPUT = Path("<stdin>")  # what "-" stands for; a file of that name is still "./-"
FILE_SCHEMES = ("sqlite", "duckdb")
SERVER_SCHEMES = {"postgresql": "postgresql", "postgres": "postgresql", "mysql": "mysql", "mariadb": "mysql"}
FORMS = "a sqlite, duckdb, postgresql or mysql URL, such as sqlite:///FILE?table=NAME"

URL = re.compile(r"\s*([a-z][a-z0-9.:-]+)(?:\+\w+)?://(.*?)\s*", re.IGNORECASE | re.DOTALL)
URL_AS_PATH = re.compile(rf"(^|[/\\])({'|'.join([*FILE_SCHEMES, *SERVER_SCHEMES])})(\+\w+)?:[/\\]", re.I)
FOLDER_URL = re.compile(r"[a-z][a-z0-9+.-]+:/", re.IGNORECASE)  # such as s3://, or dbfs:/ with one slash
HOST = r"(\[[^]]*]|[^:/,]*)(:\d*)?"
MAY_HOLD_A_SECRET = re.compile(r":.*@|[?;]", re.DOTALL)
NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")
SECRET = re.compile(r"pass(?!file)|pwd|secret|(?<!^ssl)_key$", re.IGNORECASE)  # among a driver's parameters


@dataclass(frozen=True)
class DatabaseTable:
    """A table or view in a database. It prints as its URL, without the password."""

    name: str  # empty if the URL names no table
    path: Path | None = None  # of a SQLite or DuckDB file
    server: str = ""  # the URL without the file, the table and the secrets; empty for SQLite
    schema: str = ""
    found: str = ""  # once it has been read: what its database calls it, however the URL was spelled
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)

    @property
    def scheme(self) -> str:
        """One of sqlite, duckdb, postgresql and mysql."""
        return self.server.partition(":")[0] or "sqlite"

    def __str__(self) -> str:
        start = f"{self.scheme}:///{self.path.as_posix()}" if self.path else self.server
        named = {"schema": self.schema, "table": self.name}
        query = "&".join(f"{key}={_escaped(value)}" for key, value in named.items() if value)
        return f"{start}{'&' if '?' in self.server else '?'}{query}" if query else start


Place: TypeAlias = Path | DatabaseTable


@dataclass(frozen=True)
class Origin:
    """Where a source's table is, and how to read it. An option that is None is worked out from the file."""

    path: Path | None = None  # of the file that holds it, if one does
    id: str | None = None
    sheet: str | None = None
    header_row: int | None = None  # counted from 1; 0 when there is no header
    encoding: str | None = None
    delimiter: str | None = None
    table: DatabaseTable | None = None

    @property
    def place(self) -> Place | None:
        """The file or database table, or None for a table that came from memory or a pipe."""
        return replace(self.table, path=self.path) if self.table else self.path

    def at(self, place: Place | None) -> Self:
        """Return the same options for a table in this place."""
        if isinstance(place, DatabaseTable):
            return replace(self, path=place.path, table=place)
        return replace(self, path=place, table=None)


def locate(given: str | os.PathLike[str] | DatabaseTable) -> Place:
    """Parse a path, a URL or "-". No error quotes a URL, since a malformed one may show its password."""
    if isinstance(given, DatabaseTable):
        return given
    if given == "-":
        return STANDARD_INPUT
    if not isinstance(given, str) or not (url := URL.fullmatch(given)):
        check_is_no_url(Path(given))
        return Path(given).expanduser()
    scheme, rest = url[1].lower(), url[2]
    if NOT_TEXT.search(unquote(rest)):
        raise SamewiseError("a URL cannot hold the character NUL, nor bytes that are not text")
    if scheme in FILE_SCHEMES:
        return _in_a_file(scheme, rest)
    if scheme in SERVER_SCHEMES:
        return _on_a_server(SERVER_SCHEMES[scheme], rest)
    if MAY_HOLD_A_SECRET.search(rest):
        raise SamewiseError(f"{scheme}:// is not supported; give a file, or {FORMS}")
    return Path(given)  # such as s3:// or hdfs://, which Spark reads


def place_of(table: object) -> Place | None:
    """Return where the caller's table is, or None if it is in memory."""
    return locate(table) if isinstance(table, str | os.PathLike | DatabaseTable) else None


def local_folder(given: str | os.PathLike[str]) -> Path | None:
    """Return the path that a folder's name or `file:` URL stands for, or None for a URL of any other kind."""
    text = os.fspath(given)
    if text.startswith("file:/") and urlsplit(text).netloc in ("", "localhost"):
        from urllib.request import url2pathname

        return Path(url2pathname(urlsplit(text).path))
    check_is_no_url(Path(text))
    return None if FOLDER_URL.match(text) else Path(text).expanduser()


def check_is_no_url(path: Path) -> None:
    """Refuse a database URL where a path is wanted: its password would end up in a message or a file name."""
    if URL_AS_PATH.search(str(path)):
        raise SamewiseError(
            "a database URL cannot stand for this file or folder; for a table, give it as text"
        )


def _in_a_file(scheme: str, rest: str) -> DatabaseTable:
    path, _, query = rest.partition("?")
    if not path.startswith("/") or path in ("/", "/:memory:"):
        raise SamewiseError(f"write {scheme}:///FILE?table=NAME, with a fourth slash before an absolute path")
    file, parameters = Path(unquote(path[1:])).expanduser(), _parameters(query)
    if scheme == "sqlite":
        table = DatabaseTable(parameters.pop("table", ""), file)
    else:
        schema, name = _pop_table(parameters)
        table = DatabaseTable(name, file, f"{scheme}://", schema)
    if parameters:
        raise SamewiseError(f"a {scheme} URL takes ?table=NAME and nothing else; write & in a name as %26")
    return table


def _on_a_server(scheme: str, rest: str) -> DatabaseTable:
    # People paste passwords unescaped, and a URL parser would leave a part of one in the host or the path.
    login, _, rest = rest.rpartition("@")
    if re.search(r"\?\w+=", login):
        raise SamewiseError("in a database URL, write ? in a password as %3F, and @ after the host as %40")
    user, _, password = login.partition(":")
    address, _, query = rest.partition("?")
    if not re.fullmatch(rf"{HOST}(,{HOST})*(/.*)?", address):
        raise SamewiseError(f"write {scheme}://USER:PASSWORD@HOST:PORT/DATABASE?table=NAME")
    parameters = _parameters(query)
    secrets = {"password": unquote(password)} if password else {}
    secrets |= {key: parameters.pop(key) for key in list(parameters) if SECRET.search(key)}
    schema, name = _pop_table(parameters)
    server = f"{scheme}://{quote(unquote(user), safe='')}{'@' if user else ''}{address}"
    if parameters:
        server += "?" + "&".join(f"{key}={quote(value)}" for key, value in parameters.items())
    return DatabaseTable(name, server=server, schema=schema, secrets=secrets)


def _pop_table(parameters: dict[str, str]) -> tuple[str, str]:
    """Take the schema and the table's name out of a URL's parameters."""
    name, schema = parameters.pop("table", ""), parameters.pop("schema", "")
    if not schema and "." in name:
        schema, _, name = name.partition(".")
    return schema, name


def _parameters(query: str) -> dict[str, str]:
    pairs = [each.partition("=") for each in query.split("&") if each]
    if not all(equals for _, equals, _ in pairs) or len({key for key, _, _ in pairs}) < len(pairs):
        raise SamewiseError(
            "after the ? of a database URL, write KEY=VALUE once each, and & in a value as %26"
        )
    return {key: unquote(value) for key, _, value in pairs}


def _escaped(name: str) -> str:
    return re.sub(r"[%&@\x00-\x1f]", lambda found: quote(found[0]), name)
