"""What calamine does not tell about a sheet, from the workbook's own XML. Rows and columns count from 0."""

import io
import re
from xml.etree import ElementTree
from zipfile import ZipFile

from gmmenum.data.remedies import UNCALCULATED

Place = tuple[int, int]
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
VALUE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


def _member(raw: bytes, name: str) -> bytes:
    """Empty where the workbook has no such part."""
    if not raw.startswith(b"PK"):
        return b""
    with ZipFile(io.BytesIO(raw)) as archive:
        return archive.read(name) if name in archive.namelist() else b""


def is_open_document(raw: bytes) -> bool:
    return bool(_member(raw, "META-INF/manifest.xml"))


def errors_and_merges(raw: bytes, sheet_name: str) -> tuple[dict[Place, str], list[tuple[Place, Place]]]:
    """Of an OpenDocument sheet: the errors' texts, and the top and bottom of each cell that is merged downwards."""
    xml, errors, merges = _member(raw, "content.xml"), dict[Place, str](), list[tuple[Place, Place]]()
    if not re.search(rb'value-type="error"|rows-spanned="(?!1")', xml):
        return errors, merges
    sheets = ElementTree.fromstring(xml).iter(f"{TABLE}table")
    top = 0
    for row in next(each for each in sheets if each.get(f"{TABLE}name") == sheet_name).iter(f"{TABLE}table-row"):
        left, height = 0, int(row.get(f"{TABLE}number-rows-repeated", 1))
        for cell in row:
            width = int(cell.get(f"{TABLE}number-columns-repeated", 1))
            if cell.get(VALUE_TYPE) == "error":
                places = ((top + down, left + across) for down in range(height) for across in range(width))
                errors |= dict.fromkeys(places, "".join(cell.itertext()))
            if (span := int(cell.get(f"{TABLE}number-rows-spanned", 1))) > 1:
                merges.append(((top, left), (top + span - 1, left)))
            left += width
        top += height
    return errors, merges


def uncalculated(raw: bytes, sheet_name: str) -> dict[Place, str]:
    """Of an Excel sheet: the formulas that a program wrote and no spreadsheet has worked out."""
    if not (index := _member(raw, "xl/workbook.xml")):
        return {}
    sheets = ElementTree.fromstring(index).iterfind(".//{*}sheet")
    sheet = next(each for each in sheets if each.get("name") == sheet_name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(_member(raw, "xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    xml = _member(raw, target[1:] if target.startswith("/") else f"xl/{target}")
    if not re.search(rb"[<:]f[ >/]", xml):
        return {}
    # XlsxWriter stores 0 for every formula, and asks for the workbook to be calculated on opening.
    placeholders = ("", "0") if re.search(rb'fullCalcOnLoad="(1|true)"', index) else ("",)
    return {
        _place(cell.attrib["r"]): UNCALCULATED
        for cell in ElementTree.fromstring(xml).iterfind(".//{*}c[{*}f]")
        if cell.findtext("{*}v", "") in placeholders and cell.get("t") not in ("str", "inlineStr", "s", "b")
    }


def _place(reference: str) -> Place:
    letters = reference.rstrip("0123456789")
    column = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))
    return int(reference[len(letters) :]) - 1, column - 1
