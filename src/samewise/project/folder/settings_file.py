"""Read and rewrite settings.toml. A run rewrites [inferred], and keeps [user] and the user's comments."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import tomlkit

from samewise.errors import SamewiseError
from samewise.fields.kinds import FULL_NAME, Kind
from samewise.pipeline.results.summary import Summary
from samewise.pipeline.settings import EXAMPLES, Settings
from samewise.tables.disk import SETTINGS
from samewise.tables.files import as_lines, contents

KINDS_A_LINE = 10
COMMENT = re.compile(r"""^(?:[^"'#\n]|"(?:\\.|[^"\\\n])*"|'[^'\n]*')*(#.*)""", re.MULTILINE)
HEADING = """\
[inferred]
# What Samewise worked out, written afresh at every run. Overrule any of it under [user], below.
# A value that you change here is moved there.
"""


def inline(value: Any) -> Any:
    """Return the value in TOML's inline form, since a new table would capture the lines after it."""
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(inline, value))
        return array
    return value


def inferred_text(summary: Summary, user: Settings) -> str:
    """Return the [inferred] table. What the user set is left out, so that each fact stands in one place."""
    kinds = _by_column(summary.kinds)
    ignore = tomlkit.array()
    for column, reason in _by_column(summary.set_aside).items():
        if column not in user.ignore and column not in kinds:
            ignore.add_line(column, comment=" ".join(reason.split()))
    if ignore:
        ignore.add_line(indent="")
    top = {"ignore": ignore}
    if len(summary.rows) > 1:
        top["pairings"] = inline([each for each in summary.pairings if each not in user.pairings])
        top["pairings"].multiline(True)
    tables = {
        "kinds": _without(kinds, user.kinds),
        "duplicate_free": _without(summary.duplicate_free, user.duplicate_free),
    }
    return f"{HEADING}{tomlkit.dumps(top)}\n{tomlkit.dumps({'inferred': tables})}\n"


def edits(written: Mapping[str, Any], found: Mapping[str, Any]) -> Settings:
    """Return the settings that the user expressed by editing [inferred] from `written` to `found`."""
    before, after = Settings.parse(written), Settings.parse(found)
    added_pairings = [each for each in after.pairings if each not in before.pairings]
    if len(after.pairings) < len(before.pairings) and not added_pairings:
        raise SamewiseError(
            "a pairing was deleted from [inferred]; put it back, and pair or ignore its columns"
        )
    if deleted := before.kinds.keys() - after.kinds.keys() - set(after.ignore):
        raise SamewiseError(
            f"{min(deleted)!r} was deleted from [inferred.kinds]; put it back, and to leave the column out "
            "add it to ignore under [user]"
        )
    return replace(
        after,
        ignore=[column for column in after.ignore if column not in before.ignore],
        use=after.use + [column for column in before.ignore if column not in after.ignore],
        kinds=dict(after.kinds.items() - before.kinds.items()),
        pairings=added_pairings,
        duplicate_free=dict(after.duplicate_free.items() - before.duplicate_free.items()),
    )


def _by_column(by_source: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    merged: dict[str, str] = {}
    for columns in by_source.values():
        merged |= _without(columns, merged)
    return merged


def _without(table: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}


@dataclass(frozen=True)
class SettingsFile:
    """settings.toml as it was when it was read."""

    data: bytes | None = None  # as found on disk
    text: str = ""
    last_inferred: str = ""
    user: Settings = field(default_factory=Settings)
    edits: Settings = field(default_factory=Settings)  # made in [inferred], and due to move to [user]

    @classmethod
    def read(cls, folder: Path, last_inferred: str) -> Self:
        path = folder / SETTINGS
        if not path.exists():
            return cls()
        try:
            data = contents(path)
            text = as_lines(data).read()
            found = tomllib.loads(text)
            for key, value in found.items():
                if key not in ("user", "inferred") or not isinstance(value, dict):
                    raise SamewiseError(f"{key!r} is out of place; your settings go under [user]")
            written = tomllib.loads(last_inferred).get("inferred", {})
            edited = edits(written, found.get("inferred", written))
            return cls(data, text, last_inferred, Settings.parse(found.get("user", {})), edited)
        except (SamewiseError, tomllib.TOMLDecodeError) as error:
            raise SamewiseError(f"{path}: {error}") from error

    @property
    def settings(self) -> Settings:
        return self.user.overruled_by(self.edits)

    def changed_on_disk(self, folder: Path) -> bool:
        path = folder / SETTINGS
        return path.exists() and path.read_bytes() != self.data

    def rewritten(self, inferred: str, settings: Settings) -> str:
        """Return the new text. A comment of the user's that has lost its place goes at the end."""
        document = tomlkit.parse(self.text if self.text.strip() else inferred)
        document["inferred"] = tomlkit.parse(inferred)["inferred"]
        if "user" not in document:
            document = tomlkit.parse(f"{tomlkit.dumps(document).rstrip()}\n\n{_user_template()}")
        for key in EXAMPLES:
            if (value := getattr(settings, key)) is None:
                document["user"].pop(key, None)
            elif value != getattr(self.user, key):
                document["user"][key] = inline(value)
        text = tomlkit.dumps(document).rstrip("\n") + "\n"

        accounted_for = {*COMMENT.findall(text), *COMMENT.findall(self.last_inferred)}
        displaced = [comment for comment in COMMENT.findall(self.text) if comment not in accounted_for]
        return text + "".join(f"{comment}\n" for comment in displaced)


def _user_template() -> str:
    kinds = [FULL_NAME, *Kind]
    lines = [
        "Your own settings. They win, and every run keeps them. After a change: samewise run FOLDER",
        "",
        *(f"{key} = {example}" for key, example in EXAMPLES.items()),
        "",
        "A column's kind is one of:",
        *("  " + ", ".join(kinds[at : at + KINDS_A_LINE]) for at in range(0, len(kinds), KINDS_A_LINE)),
    ]
    return "[user]\n" + "".join(f"# {line}".rstrip() + "\n" for line in lines)
