"""What calamine cannot do with an xlsx file: find its totals, and remove rows.

The XML is edited as text, and all else is copied. Saving through a library would lose either the
formulas or their stored values, and whatever else the library does not know.
"""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable
from html import escape, unescape

from .references import Removal, filled

Match = re.Match[str]

_LOST = "#REF!"
_PREFIX = r"(?:\w+:)?"
_FORMULAS = "f|formula[12]?|calculatedColumnFormula|totalsRowFormula"
_PLACED = (  # elements that belong to cells, and go when those do
    "mergeCell|hyperlink|dataValidation|conditionalFormatting|ignoredError|protectedRange"
    "|comment|threadedComment"
)
_LISTS = "mergeCells|hyperlinks|dataValidations|ignoredErrors|protectedRanges"
_EDITED = re.compile(r"xl/(charts|tables)/[^/]+\.xml")  # may refer to any sheet
_DAMAGED = zipfile.BadZipFile, zlib.error, KeyError, UnicodeError, NotImplementedError


def tables_with_totals(data: bytes, name: str) -> list[str]:
    """The range of each table on a sheet that ends in a row of totals. Other formats have none."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as book:
            paths = _related(book, _pages(book)[name]).values()
            tables = [book.read(path).decode() for path in paths if path.startswith("xl/tables/")]
    except _DAMAGED:
        return []
    return [_attribute(xml, "ref") for xml in tables if _attribute(xml, "totalsRowCount") == "1"]


def without_rows(data: bytes, removal: Removal) -> bytes:
    """The workbook as a spreadsheet would leave it after deleting these rows."""
    saved = io.BytesIO()
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(saved, "w") as new:
            edit = _editor(old, removal)
            for member in old.infolist():
                if (content := edit(member.filename, old.read(member))) is not None:
                    new.writestr(member, content)
    except _DAMAGED:
        raise ValueError("--clean needs an intact .xlsx workbook: save it as one first") from None
    return saved.getvalue()


def _editor(book: zipfile.ZipFile, removal: Removal) -> Callable[[str, bytes], bytes | None]:
    """What gives each part's new content, or None to leave it out."""
    pages = _pages(book)
    names, page = {path: name for name, path in pages.items()}, pages[removal.name]
    attached = set(_related(book, page).values())

    def edit(path: str, content: bytes) -> bytes | None:
        if path == "xl/calcChain.xml":  # a cache that lists cells, which spreadsheets rebuild
            return None
        if path in ("[Content_Types].xml", "xl/_rels/workbook.xml.rels"):
            return re.sub(rb"<[^<]*calcChain\.xml[^>]*/>", b"", content)
        if path == "xl/workbook.xml":
            return _workbook(content.decode(), removal).encode()
        if path in attached and path.endswith(".vml"):
            return _note_boxes(content.decode("latin-1"), removal).encode("latin-1")
        is_local = path == page or (path in attached and path.endswith(".xml"))
        if not (is_local or path in names or _EDITED.fullmatch(path)):
            return content
        xml = content.decode()
        if path in names:
            xml = _cells(xml, names[path], removal)
        else:
            xml = _formulas(xml, removal, is_local)
        return (_places(xml, removal) if is_local else xml).encode()

    return edit


def _pages(book: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's part, by name."""
    targets = _related(book, "xl/workbook.xml")
    return {
        _attribute(tag, "name"): targets.get(_attribute(tag, r"\w+:id"), "")
        for tag in re.findall(rf"<{_PREFIX}sheet\s[^>]*", book.read("xl/workbook.xml").decode())
    }


def _related(book: zipfile.ZipFile, path: str) -> dict[str, str]:
    """The parts that a part refers to, by ID."""
    folder, name = posixpath.split(path)
    listing = f"{folder}/_rels/{name}.rels"
    xml = book.read(listing).decode() if listing in book.namelist() else ""
    return {
        _attribute(tag, "Id"): posixpath.normpath(
            posixpath.join("/", folder, _attribute(tag, "Target"))
        ).lstrip("/")
        for tag in re.findall(rf"<{_PREFIX}Relationship\s[^>]*", xml)
    }


def _workbook(xml: str, removal: Removal) -> str:
    """Move the named ranges, and have totals recomputed when the file is opened."""
    xml = _formulas(xml, removal, False, "definedName", _LOST)
    xml = re.sub(r"""\sfullCalcOnLoad=(["']).*?\1""", "", xml)
    return re.sub(rf"<{_PREFIX}calcPr\b", r'\g<0> fullCalcOnLoad="1"', xml)


def _cells(xml: str, name: str, removal: Removal) -> str:
    """Any sheet, with its formulas following the rows; the cleaned one also loses them."""
    is_local = name == removal.name
    sheet_data = _elements("sheetData").search(xml)
    if sheet_data is None or not sheet_data["body"] or not (is_local or "!" in xml):
        return xml
    rows = _unshared(sheet_data["body"], name)
    if is_local:
        rows = _fewer_rows(rows, _merged_down(xml, removal), removal)

    def moved(cell: Match) -> str:
        new = _formulas(cell[0], removal, is_local, "f", _LOST)
        if new.count(_LOST) > cell[0].count(_LOST):
            raise _broken(name, _attribute(cell["tag"], "r"), "refers to an outlier's cell")
        return new

    if re.search(rf"<{_PREFIX}f\b", rows):
        rows = _elements("c").sub(moved, rows)
    if is_local:
        numbered = rf"""(<{_PREFIX}(?:row|c)\s(?:[^>]*?\s)?r=["'][A-Z]*)(\d+)"""
        rows = re.sub(numbered, lambda tag: f"{tag[1]}{removal.row(int(tag[2]))}", rows)
    start, stop = sheet_data.span("body")
    return xml[:start] + rows + _formulas(xml[stop:], removal, is_local)


def _unshared(rows: str, name: str) -> str:
    """Each cell with its own formula, where one that was filled down is stored only once."""
    if "shared" not in rows:
        return rows
    first: dict[str, tuple[str, str]] = {}

    def own(cell: Match) -> str:
        formula = _elements("f").search(cell[0])
        if formula is None or _attribute(formula["tag"], "t") != "shared":
            return cell[0]
        key, place = _attribute(formula["tag"], "si"), _attribute(cell["tag"], "r")
        if formula["body"]:
            first[key] = unescape(formula["body"]), place
        if not place or key not in first:
            raise _broken(name, place, "is of an unknown kind")
        text = escape(filled(*first[key], place), quote=False)
        return cell[0].replace(formula[0], f"<{formula['name']}>{text}</{formula['name']}>")

    return _elements("c").sub(own, rows)


def _merged_down(xml: str, removal: Removal) -> dict[int, list[str]]:
    """For each row that is removed, the columns where it heads merged cells that outlive it."""
    columns: dict[int, list[str]] = {}
    for merged in _elements("mergeCell").finditer(xml):
        area = _attribute(merged["tag"], "ref")
        corner = re.match(r"([A-Z]+)(\d+)", area)
        if corner and removal.takes(int(corner[2])) and removal.area(area):
            columns.setdefault(int(corner[2]), []).append(corner[1])
    return columns


def _fewer_rows(rows: str, merged: dict[int, list[str]], removal: Removal) -> str:
    """The rows kept, under their old numbers. A merged cell's content passes to the next."""
    number, passed = 0, {}

    def cells_of(row: Match) -> dict[str, str]:
        cells = _elements("c").finditer(row[0])
        return {_attribute(cell["tag"], "r").rstrip("0123456789"): cell[0] for cell in cells}

    def kept(row: Match) -> str:
        nonlocal number
        number = int(_attribute(row["tag"], "r") or number + 1)
        if removal.takes(number):
            for formula in _elements("f").finditer(row[0]):
                if (area := _attribute(formula["tag"], "ref")) and removal.area(area):
                    raise _broken(removal.name, area, "is an array that starts in an outlier's row")
            cells = cells_of(row)
            passed.update({at: cells[at] for at in merged.get(number, ()) if at in cells})
            return ""
        if not passed:
            return row[0]
        # Renumbering sends a removed row's cells to this row.
        cells = cells_of(row) | passed
        passed.clear()
        body = "".join(cells[at] for at in sorted(cells, key=lambda at: (len(at), at)))
        return f"{row['tag']}>{body}</{row['name']}>"

    return _elements("row").sub(kept, rows)


def _formulas(
    xml: str, removal: Removal, is_local: bool, names: str = _FORMULAS, lost: str | None = None
) -> str:
    def moved(element: Match) -> str:
        old = unescape(element["body"] or "")
        if (new := removal.formula(old, is_local, lost)) == old:
            return element[0]
        return f"{element['tag']}>{escape(new, quote=False)}</{element['name']}>"

    return _elements(names).sub(moved, xml)


def _places(xml: str, removal: Removal) -> str:
    """Move the ranges of tables, filters, links, comments, formats and the like."""

    def moved(areas: str) -> str:
        return " ".join(filter(None, map(removal.area, areas.split())))

    def if_left(element: Match) -> str:
        areas = _attribute(element["tag"], "(?:sq)?ref")
        return "" if areas and not moved(areas) else element[0]

    def recounted(group: Match) -> str:
        count = len(_elements(_PLACED).findall(group["body"] or ""))
        return re.sub(r'\bcount="\d+"', f'count="{count}"', group[0], count=1) if count else ""

    xml = _elements(_LISTS).sub(recounted, _elements(_PLACED).sub(if_left, xml))
    areas = rf"""(<[^<>]*?\s(?:sq)?ref=["']|<{_PREFIX}sqref>)([^"'<]+)"""
    return re.sub(areas, lambda found: found[1] + (moved(found[2]) or found[2]), xml)


def _note_boxes(vml: str, removal: Removal) -> str:
    """Each comment has a box, which names its row from 0."""

    def moved(shape: Match) -> str:
        row = _elements("Row").search(shape[0])
        if row is None:
            return shape[0]
        old = int(row["body"]) + 1
        new = f"{row['tag']}>{removal.row(old) - 1}</{row['name']}>"
        return "" if removal.takes(old) else shape[0].replace(row[0], new)

    return _elements("shape").sub(moved, vml)


def _broken(sheet: str, place: str, cause: str) -> ValueError:
    return ValueError(
        f"--clean would break the formula in {sheet}!{place}, which {cause}: "
        "paste it as a value, or save the sheet as CSV"
    )


def _elements(names: str) -> re.Pattern[str]:
    """Elements that do not nest, as their `name`, their `tag` left open, and their `body`."""
    tag = rf"(?P<tag><(?P<name>{_PREFIX}(?:{names}))(?:\s[^>]*?)?)"
    return re.compile(rf"{tag}(?:/>|>(?P<body>.*?)</(?P=name)>)", re.DOTALL)


def _attribute(tag: str, name: str) -> str:
    found = re.search(rf"""\s{name}=(["'])(.*?)\1""", tag)
    return unescape(found[2]) if found else ""
