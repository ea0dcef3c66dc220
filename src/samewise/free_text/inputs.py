"""Read the directory, the texts and the labelled texts from the user's tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from samewise.errors import SamewiseError, naming
from samewise.fields.placeholders import ANYWHERE
from samewise.tables.columns import column, plain_name, unknown_name
from samewise.tables.places import Origin, place_of
from samewise.tables.source import Source, as_known, read_source, with_id

# What each column may be called, in lower case and without spaces or marks.
HEADERS = {
    "id": "id 编号 代码",
    "directory_id": "",  # if the directory's id has another header than the texts'
    "text": "text comment review message body content headline 文本 评论 内容",
    "target_id": "targetid target",
    "name": "name companyname company fullname 名称 公司名称 企业名称 全称",
    "short_name": "shortname 简称",
    "aliases": "aliases alias 别名",
    "industry": "industry sector category 行业",
    "description": "description businessscope 描述 简介 经营范围",
}
_BETWEEN_ALIASES = re.compile(r"[|;；、\n]|,(?! ?(?:inc|ltd|llc)\b)|，", re.IGNORECASE)


@dataclass(frozen=True)
class Directory:
    """The entries in order of id, so that no result depends on the order of the rows."""

    ids: list[str]
    names: list[str]
    short_names: list[str]
    aliases: list[list[str]]
    industries: list[str]
    descriptions: list[str]


def _unless_placeholder(value: str) -> str:
    return "" if value and value.strip().lower() in ANYWHERE else value


class Reader:
    """Reads the three tables with the same options, and collects notes for the user."""

    def __init__(self, columns: Mapping[str, str], encoding: str | None, delimiter: str | None) -> None:
        for role in columns.keys() - HEADERS.keys():
            raise unknown_name("no column has the role", role, list(HEADERS))
        self._columns = columns
        self._unused = dict(columns)
        self._origin = Origin(encoding=encoding, delimiter=delimiter)
        self.notes: list[str] = []

    def texts(self, table: object) -> tuple[pl.Series, list[str]]:
        if isinstance(table, list | tuple) and all(isinstance(each, str | None) for each in table):
            # A text that was cut in the middle of an emoji holds half a character.
            whole = [text and text.encode(errors="replace").decode() for text in table]
            table = pl.DataFrame({"text": whole}, schema={"text": pl.String})
        source = self._read(table, "texts", "id")
        texts = self._needed(source, "text")
        if empty := texts.count(""):
            self.notes.append(f"{empty:,} of the texts are empty")
        return source.ids, texts

    def directory(self, table: object) -> Directory:
        source = self._read(table, "directory", "directory_id")
        names = self._needed(source, "name")
        if not any(names):
            raise SamewiseError(f"{source.name}: every name is empty; choose another with --column name=COL")
        if shared := len(names) - names.count("") - len(set(map(str.casefold, filter(None, names)))):
            self.notes.append(
                f"{shared:,} of the directory's names repeat another; where a text does not say which "
                "entry it means, the first id is given, with a low score"
            )
        roles = ("short_name", "aliases", "industry", "description")
        others = {role: list(map(_unless_placeholder, self._values(source, role))) for role in roles}
        lacking = [role for role in ("industry", "description") if not any(others[role])]
        if lacking:
            self.notes.append(
                f"the directory has no {' or '.join(lacking)}, which would help to choose among several "
                "names, and to tell a name from an ordinary word"
            )
        if not any(others["short_name"]) and not any(others["aliases"]):
            self.notes.append("the directory has no short_name or aliases, so nicknames may be missed")
        order = source.ids.arg_sort().to_list()
        ids, names, short_names, aliases, industries, descriptions = (
            [values[row] for row in order] for values in (source.ids.to_list(), names, *others.values())
        )
        listed = [_BETWEEN_ALIASES.split(each) if each else [] for each in aliases]
        return Directory(ids, names, short_names, listed, industries, descriptions)

    def labelled(self, table: object, directory: Directory) -> tuple[list[str], list[int | None]]:
        """Return the texts, and the index of the entry that each is about, or None."""
        source = self._read(table, "train", None)
        entries = {key: entry for entry, key in enumerate(directory.ids)}
        given = pl.Series(self._needed(source, "target_id")).str.strip_chars()
        targets = as_known(given, pl.Series(directory.ids)).to_list()
        for number, target in enumerate(targets, 1):
            if target and target not in entries:
                raise SamewiseError(
                    f"{source.name}: the target_id {target!r} of record {number:,} is not in the directory; "
                    "correct it, or leave it empty for none"
                )
        return self._needed(source, "text"), [entries.get(target) for target in targets]

    def check_columns_were_found(self) -> None:
        for role, name in self._unused.items():
            raise SamewiseError(f"no table has a column {name!r} to use as its {role}")

    def _read(self, table: object, name: str, id_role: str | None) -> Source:
        place = place_of(table)
        source = read_source(str(place or name), self._origin.at(place), table)
        self.notes += source.notes
        if id_role is None:
            return source
        header = self._header(source, id_role) or self._header(source, "id")
        if header is None or source.rows.width == 1:
            fix = f"--column {id_role}=COL names one"
            self.notes.append(f"{source.name} has no id column, so its ids are row numbers; {fix}")
            return source
        with naming(source.name):
            return with_id(source, header, instead="remove the column")

    def _header(self, source: Source, role: str) -> str | None:
        if self._columns.get(role) in source.rows.columns:
            self._unused.pop(role, None)
            return self._columns[role]
        plain = {plain_name(name): name for name in reversed(source.rows.columns)}
        return next((plain[name] for name in HEADERS[role].split() if name in plain), None)

    def _values(self, source: Source, role: str) -> list[str]:
        header = self._header(source, role)
        return column(source.rows, header).fill_null("").to_list() if header else [""] * source.rows.height

    def _needed(self, source: Source, role: str) -> list[str]:
        if self._header(source, role) is None:
            problem = unknown_name("there is no column", self._columns.get(role, role), source.rows.columns)
            raise SamewiseError(f"{source.name}: {problem} (name it with --column {role}=COL)")
        return self._values(source, role)
