"""Read one sheet of an Excel or OpenDocument workbook.

fastexcel reads the cells of every format. But it applies no number formats, fails on Excel's newer error
values, and allocates a sheet's whole rectangle. So an .xlsx sheet is first chosen and prepared from its XML.
"""

import io
import re
import zlib
from collections.abc import Mapping
from pathlib import PurePosixPath
from xml.etree import ElementTree
from xml.sax.saxutils import escape
from zipfile import BadZipFile, ZipFile, is_zipfile

import fastexcel
import polars as pl

from samewise.errors import SamewiseError
from samewise.tables import limits
from samewise.tables.columns import unknown_name
from samewise.tables.frames import EXACT, as_rounded
from samewise.tables.header import HEAD_ROWS, find_header, under_header
from samewise.tables.places import Origin

# A workbook keeps every date, and every time of day, as a timestamp.
DATE_OR_TIME = r"^(\d{4}-\d\d-\d\d) 00:00:00$|^1899-12-31 (\d\d:\d\d:\d\d)$"
LONG_NUMBER = "^[0-9]{16,}$"  # Excel keeps 15 digits of one that is typed in

BOOK, RELATIONS, STYLES = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml"
# A sheet's XML is searched, not parsed, so that no Python code runs for an ordinary cell.
# A cell is <c r="A1" s="STYLE" t="TYPE"><f>FORMULA</f><v>VALUE</v></c>, and each tag may have a prefix.
FILLED_CELL = r"<(?:\w+:)?c\b[^>]*[^/>]>|<(?:\w+:)?c>"
ERROR_VALUE = re.compile(rb'( t="e"[^>]*>\s*(?:<(?:\w+:)?f\b[^<]*(?:</(?:\w+:)?f>\s*)?)?<(?:\w+:)?v>)[^<]*')
STYLED_NUMBER = (
    rb'<((?:\w+:)?)c ([^>]*\bs="(%b)"[^>/]*)>\s*(?:<\1f\b[^<]*(?:</\1f>)?)?<\1v>(\d+)(?:\.0)?</\1v>'
)
# In a number format: quoted text, an escaped character, [a colour] or spacing, or any other character.
FORMAT_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[[^]]*]|[_*].|(.)')
EMPTY_CELLS = 50_000_000  # in a sheet's rectangle; each costs 32 bytes
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, RuntimeError)

Mask = list[str | int]  # a number format: literal text, 0 for a digit's place, and 1 for an optional place
Sizes = Mapping[str, tuple[bool, int]]  # for each sheet, whether it is visible and how many cells are filled


def read_workbook(data: bytes, origin: Origin, notes: list[str]) -> pl.DataFrame:
    """Return the table on the sheet that the origin names, or else on the fullest visible one."""
    try:
        if is_zipfile(io.BytesIO(data)) and BOOK in ZipFile(io.BytesIO(data)).namelist():
            name, data = _prepare_xlsx(data, origin.sheet, notes)
            workbook = fastexcel.read_excel(data)
        else:
            workbook = fastexcel.read_excel(data)
            name = _choose_sheet(_sheet_sizes(workbook, origin.sheet), origin.sheet, notes)
        sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        limits.check_width(sheet.width)
        grid = sheet.to_polars().select(pl.all().str.replace(DATE_OR_TIME, "$1$2"))
        if any(cells.str.contains(LONG_NUMBER).any() for cells in grid):
            # Read as truth values, number cells have one and text cells do not.
            numbers = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="boolean")
            grid = pl.DataFrame(list(map(_mark_rounded, grid, numbers.to_polars())))
    except (*ZIP_ERRORS, fastexcel.FastExcelError, ElementTree.ParseError, KeyError, ValueError) as error:
        raise SamewiseError("it is not a workbook, or is damaged or protected by a password") from error
    head = grid.head(HEAD_ROWS + (origin.header_row or 0)).rows()
    return under_header(grid, find_header(head, origin.header_row), notes)


def _choose_sheet(sizes: Sizes, wanted: str | None, notes: list[str]) -> str:
    if wanted is not None:
        if wanted not in sizes:
            raise unknown_name("it has no sheet", wanted, list(sizes))
        return wanted
    name = max(sizes, key=lambda each: (sizes[each][1] > 0, *sizes[each]))
    if others := [repr(other) for other, (_, filled) in sizes.items() if other != name and filled]:
        notes.append(f"read sheet {name!r}, not {', '.join(others)} (--sheet)")
    return name


def _sheet_sizes(workbook: fastexcel.ExcelReader, wanted: str | None) -> Sizes:
    """Measure the sheets of a workbook that is not .xlsx, unless there is no choice to make."""
    sizes = dict.fromkeys(workbook.sheet_names, (True, 0))
    for name in sizes if wanted is None and len(sizes) > 1 else ():
        sheet = workbook.load_sheet(name, header_row=None, dtypes="string")
        sizes[name] = sheet.visible == "visible", sum(cells.count() for cells in sheet.to_polars())
    return sizes


def _prepare_xlsx(data: bytes, wanted: str | None, notes: list[str]) -> tuple[str, bytes]:
    """Choose the sheet. Return its name, and a workbook in which its cells hold what Excel shows."""
    book = ZipFile(io.BytesIO(data))
    limits.check_unpacked(sum(part.file_size for part in book.infolist()), len(data))
    targets = {link.get("Id"): link.attrib["Target"] for link in ElementTree.fromstring(book.read(RELATIONS))}
    parts, sizes = {}, {}
    for sheet in ElementTree.fromstring(book.read(BOOK)).iterfind("{*}sheets/{*}sheet"):
        name, link = sheet.attrib["name"], {key.rpartition("}")[2]: each for key, each in sheet.items()}["id"]
        parts[name] = str(PurePosixPath("/xl", targets[link])).lstrip("/")
        filled = len(re.findall(rb"</(?:\w+:)?(?:v|is)>", book.read(parts[name]))) if wanted is None else 0
        sizes[name] = sheet.get("state", "visible") == "visible", filled
    name = _choose_sheet(sizes, wanted, notes)
    xml = book.read(parts[name])
    _check_extent(xml, name)
    shown = _pad_numbers(ERROR_VALUE.sub(rb"\1#N/A", xml), book)
    if shown == xml:
        return name, data
    with ZipFile(changed := io.BytesIO(), "w") as copy:
        for part in book.namelist():
            copy.writestr(part, shown if part == parts[name] else book.read(part))
    return name, changed.getvalue()


def _check_extent(xml: bytes, sheet: str) -> None:
    """Refuse a sheet with a stray cell so far from the rest that its rectangle would not fit in memory."""
    cells = pl.Series([xml.decode(errors="replace")]).str.extract_all(FILLED_CELL).explode()
    places = cells.str.extract_groups(r'\br="([A-Z]+)(\d+)"').struct.unnest().drop_nulls()
    if places.is_empty():
        return
    letters = max(places["1"].unique(), key=lambda each: (len(each), each))
    width = sum((ord(letter) - ord("@")) * 26**at for at, letter in enumerate(reversed(letters)))
    height = places["2"].cast(pl.Int64, strict=False).sort(nulls_last=False)[-1]
    if width * height - len(cells) > EMPTY_CELLS:
        raise SamewiseError(
            f"the sheet {sheet!r} is nearly empty, but reaches column {letters} and row {height:,}; "
            "delete the stray cells there"
        )


def _pad_numbers(xml: bytes, book: ZipFile) -> bytes:
    """Turn each whole number whose format pads it with zeros, such as 00000, into the text that is shown."""
    if STYLES not in book.namelist():
        return xml
    styles = ElementTree.fromstring(book.read(STYLES))
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
    masks = {
        str(at).encode(): found
        for at, style in enumerate(styles.iterfind("{*}cellXfs/*"))
        if (found := _masks(codes.get(style.get("numFmtId"), "")))
    }

    def padded(cell: re.Match[bytes]) -> bytes:
        prefix, attributes, style, digits = cell.groups()
        if re.search(rb'\bt="(?!n")', attributes) or re.match(LONG_NUMBER, digits.decode()):
            return cell[0]
        text = escape(_through_mask(digits.decode(), masks[style])).encode()
        return b'<%bc %b t="str"><%bv>%b</%bv>' % (
            prefix,
            attributes.replace(b't="n"', b""),
            prefix,
            text,
            prefix,
        )

    return re.sub(STYLED_NUMBER % b"|".join(masks), padded, xml) if masks else xml


def _masks(code: str) -> list[Mask]:
    """Return the masks of a number format that pads with zeros, and none for any other format.

    A format with conditions, such as [<=99999]00000;00000-0000, has several.
    """
    masks: list[Mask] = [[]]
    for quoted, escaped, plain in FORMAT_TOKEN.findall(code):
        if plain == ";":
            if "[<" not in code:
                break
            masks.append([])
        elif plain and plain not in "0#-()/+ ":
            return []
        else:
            masks[-1].append("0#".index(plain) if plain in ("0", "#") else quoted or escaped or plain)
    places = [piece for piece in masks[0] if isinstance(piece, int)]
    return masks if 0 in places[:-1] else []


def _through_mask(digits: str, masks: list[Mask]) -> str:
    """Write the digits, from the right, into the first mask that has room, or else into the last."""
    places = [[at for at, piece in enumerate(mask) if isinstance(piece, int)] for mask in masks]
    chosen = next((at for at, each in enumerate(places) if len(each) >= len(digits)), -1)
    pieces = list(masks[chosen])
    for at in reversed(places[chosen]):
        taken = digits if at == places[chosen][0] else digits[-1:]
        pieces[at], digits = taken or ("0" if pieces[at] == 0 else ""), digits[:-1]
    return "".join(map(str, pieces))


def _mark_rounded(cells: pl.Series, as_truth: pl.Series) -> pl.Series:
    """Spell numbers that have lost their last digits as 1.2e+17, so that they do not pass for whole ids."""
    rows = (cells.str.contains(LONG_NUMBER) & as_truth.is_not_null()).arg_true()
    long = cells.gather(rows).cast(pl.Float64)
    if (long % 10 != 0).any() and (long < EXACT).all():  # a program wrote them, in full
        return cells
    return cells.scatter(rows, pl.Series([as_rounded(each) for each in long], dtype=pl.String))
