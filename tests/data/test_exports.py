"""What spreadsheets, statistics packages and survey tools leave in a file is read rightly, or refused by name."""

import csv
import datetime
import gzip
import io
import os
import re
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from reading import read
from support import WAVES, example_frame, to_long

import gmmenum
from gmmenum import InputError

FRAME = example_frame(60, missing=0)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
LONG = {"waves": None, "outcome": "y", "time": "t", "id": "id"}
RNG = np.random.default_rng(3)


def text(content, **options):
    return read(io.StringIO(content), **options)


def assert_whole(panel):
    assert panel.data.values.tolist() == pytest.approx(FRAME[WAVES].to_numpy().ravel().tolist(), rel=1e-14)


def workbook(cells=(), merges=(), frame=FRAME):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    sheet = book.create_sheet("Data")
    for row in [list(frame), *frame.to_numpy().tolist()]:
        sheet.append(row)
    for place, value in dict(cells).items():
        sheet[place] = value
    for merge in merges:
        sheet.merge_cells(merge)
    book.save(saved := io.BytesIO())
    return io.BytesIO(saved.getvalue())


def rewritten(book, old, new):
    with zipfile.ZipFile(book) as source, zipfile.ZipFile(saved := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            copy.writestr(name, re.sub(old, new, source.read(name)))
    return io.BytesIO(saved.getvalue())


WRITERS = {
    "data.csv.gz": lambda path: path.write_bytes(gzip.compress(CLEAN.encode())),
    "data.parquet": lambda path: FRAME.set_index("id").to_parquet(path),
    "data.xpt": lambda path: pyreadstat.write_xport(FRAME, str(path)),
    "data.sav": lambda path: pyreadstat.write_sav(FRAME, str(path)),
    "data.dta": lambda path: FRAME.astype(dict.fromkeys(WAVES, "float32")).to_stata(path, version=118),
    "data.xlsx": lambda path: FRAME.to_excel(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats_by_path_and_as_open_files(name, tmp_path):
    WRITERS[name](tmp_path / name)
    for source in tmp_path / name, io.BytesIO((tmp_path / name).read_bytes()):
        assert_whole(panel := read(source, covariates="group"))
        assert (panel.summary.covariates[0].levels, panel.keys()[:2].tolist()) == (["a", "b", "c"], [1, 2])


@pytest.mark.parametrize("name", ["data.sas7bdat", "data.xpt", "data.parquet", "data.csv.gz"])
def test_a_damaged_file(name, tmp_path):
    (tmp_path / name).write_bytes(gzip.compress(CLEAN.encode())[: -40 if name.endswith("gz") else None])
    with pytest.raises(InputError, match="cannot be read as"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("level", "saved", "given"),
    [("≥65", "utf-8", None), ("µ", "utf-8", None), ("é", "cp1252", None), ("да", "cp1251", "cp1251")],
)
def test_encodings(level, saved, given):
    panel = read(io.BytesIO(CLEAN.replace(",c\n", f",{level}\n").encode(saved)), covariates="group", encoding=given)
    assert level in panel.summary.covariates[0].levels
    assert bool(panel.summary.notes) == (saved == "cp1252")


@pytest.mark.parametrize(("encoding", "message"), [("klingon", "--encoding cannot be"), ("ascii", "cannot be decoded")])
def test_a_wrong_encoding(encoding, message):
    with pytest.raises(InputError, match=message):
        read(io.BytesIO(f"é{CLEAN}".encode()), encoding=encoding)


def test_a_long_field():
    limit = csv.field_size_limit()
    assert_whole(text(FRAME.assign(essay=["a, b " * 40_000, *[""] * 59]).to_csv(index=False)))
    assert csv.field_size_limit() == limit


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_file_name_that_is_not_utf8(tmp_path):
    (path := tmp_path / os.fsdecode(b"caf\xe9.csv")).write_text(CLEAN)
    assert b"caf?.csv" in gmmenum.fit(path, "y1..y5", classes=1, jobs=1).analysis.provenance.command.encode()


def test_closed_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(InputError, match="Standard input is closed"):
        read("-")


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ({"C7": "#REF!"}, {}, "'y2', row 7: '#REF!' is a spreadsheet's error"),
        ({"H7": "#DIV/0!"}, {"covariates": "group"}, "'group', row 7: '#DIV/0!'"),
        ({"C7": "=B7+1"}, {}, "'y2', row 7: the formula has no saved value"),
        ({"I1": "z", "I2": "=B2"}, {"covariates": "z"}, "'z', row 2: the formula"),
        ({"C5": 1, "C7": True}, {}, "'y2', row 7: 'True' is not a number. Write 1"),
    ],
)
def test_workbook_cells_that_hold_no_number(cells, options, message):
    with pytest.raises(InputError, match=message):
        read(workbook(cells), **options)


def test_formulas_count_only_with_a_value_that_was_worked_out():
    blank = rb"<v\s*/>|<v></v>"
    assert read(rewritten(workbook({"B2": "=5+6"}), blank, b"<v>11</v>")).data.values[0] == 11
    with pytest.raises(InputError, match="no saved value"):
        read(rewritten(workbook({"B2": "=5+6"}), blank, b"<v>0</v>"))
    assert_whole(read(workbook({"G7": "#REF!", "H7": "=A7"})))
    assert len(read(workbook({"C7": "#DIV/0!", "C8": "#N/A"}), missing="#DIV/0!").data.values) == 298


def test_merged_cells_hold_for_each_row():
    panel = read(workbook({"H2": "a", "H32": "b"}, ["H2:H31", "H32:H61", "E2:F2"]), covariates="group")
    assert panel.data.covariates.ravel().tolist() == [0] * 30 + [1] * 30
    assert panel.data.n_visits[:2].tolist() == [4, 5]


def open_document(cells):
    """As LibreOffice writes it. `cells` replace those at each (row, column)."""
    rows = [
        [
            f'<table:table-cell office:value-type="string"><text:p>{each}</text:p></table:table-cell>'
            for each in line.split(",")
        ]
        for line in CLEAN.splitlines()
    ]
    for (row, column), cell in cells.items():
        rows[row][column] = cell
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"' for each in ("office", "table", "text")
    )
    spaces += ' xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"'
    table = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml", f'<office:body {spaces}><table:table table:name="A">{table}</table:table></office:body>'
        )
    return io.BytesIO(saved.getvalue())


def test_open_document_errors_and_merged_cells():
    cell = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'.format
    with pytest.raises(InputError, match="'y2', row 7: '#REF!'"):
        read(open_document({(6, 2): cell('office:string-value="" calcext:value-type="error"', "#REF!")}))
    merged = {(row, 7): "<table:covered-table-cell/>" for row in range(2, 31)}
    panel = read(open_document(merged | {(1, 7): cell('table:number-rows-spanned="45"', "z")}), covariates="group")
    assert panel.data.covariates[:, -1].tolist() == [1] * 30 + [0] * 30


@pytest.mark.parametrize("code", [999.9, 99999999])
def test_codes_in_single_precision(code, tmp_path):
    frame = FRAME.assign(y2=FRAME["y2"].mask(FRAME.index < 4, code)).astype({"y2": "float32"})
    frame.to_stata(tmp_path / "data.dta")
    frame.astype({"y2": float}).to_csv(tmp_path / "data.csv", float_format="%.9g")
    for source in frame, tmp_path / "data.dta", tmp_path / "data.csv":
        assert read(source, missing=code).summary.waves[1].n == 56
        with pytest.raises(InputError, match="looks like a missing-value code"):
            read(source)


def test_durations_are_hours_and_unused_dates_do_no_harm(tmp_path):
    hours = 12.0 * (1 + FRAME.index % 4)
    frame = FRAME.assign(wait=hours * 3600, born=999999999999.0)
    pyreadstat.write_sav(frame, str(tmp_path / "data.sav"), variable_format={"wait": "TIME8", "born": "DATE11"})
    cells = {f"G{row + 2}": datetime.timedelta(hours=each) for row, each in enumerate(hours)}
    for source, name in (tmp_path / "data.sav", "wait"), (workbook(cells | {"G2": datetime.time(12)}), "x"):
        assert read(source, covariates=name).data.covariates.ravel().tolist() == hours.tolist()


@pytest.mark.parametrize("format", ["sav", "dta", "xport"])
def test_packages_dates(format, tmp_path):
    long = to_long(FRAME)
    long["t"] = [datetime.date(2020, 2, 20) + datetime.timedelta(weeks=week) for week in long["t"]]
    getattr(pyreadstat, f"write_{format}")(long, str(tmp_path / "data"))
    assert read(tmp_path / "data", time_unit="days", **LONG).summary.times == [0, 7, 14, 21, 28]


@pytest.mark.parametrize(
    ("labels", "last", "refused"),
    [
        ({6: "Don't know"}, 6, True),
        ({0: "Not administered"}, 0, True),
        ({20: "weiß nicht"}, 20, True),
        ({1: "Never", 6: "Always"}, 6, False),
        ({6: "Six or more"}, 6, False),
    ],
)
def test_labels_that_mark_codes(labels, last, refused, tmp_path):
    frame = FRAME.assign(x=[*(1 + np.arange(59) % 5), last])
    pyreadstat.write_sav(frame, str(path := tmp_path / "data.sav"), variable_value_labels={"x": labels})
    assert len(read(path, covariates="x", missing="x=none" if refused else None).data) == 60
    assert len(read(path, covariates="x", missing={"x": last}).data) == 59
    if refused:
        with pytest.raises(InputError, match=f"{last} is labelled '{labels[last]}'.*--missing x={last}"):
            read(path, covariates="x")


@pytest.mark.parametrize(
    ("scores", "code"),
    [
        *((RNG.integers(1, 6, (60, 5)), code) for code in (9, 8, -1)),
        (RNG.integers(1, 8, (60, 5)), 9),
        (RNG.uniform(1, 5, (60, 5)).round(2), 9),
        (RNG.normal(size=(60, 5)), -9),
        (RNG.integers(0, 81, (60, 5)), 99),
    ],
)
def test_codes_just_beyond_a_scale(scores, code):
    scores = np.where(np.arange(300).reshape(60, 5) % 31 == 0, code, scores)
    with pytest.raises(InputError, match=f"{code} looks like a missing-value code"):
        read(pd.DataFrame(scores, columns=WAVES))


def test_counts_and_uneven_times_hold_no_codes():
    for mean in np.geomspace(0.1, 5, 20):
        for counts in RNG.poisson(mean, (200, 5)), RNG.negative_binomial(1, 1 / (1 + mean), (200, 5)):
            assert read(pd.DataFrame(counts, columns=WAVES)).data.values.sum() == counts.sum()
    assert read(to_long(FRAME).replace({"t": {4: 9}}), **LONG).summary.times == [0, 1, 2, 3, 9]


def summaries(*names):
    return FRAME[WAVES].agg(list(names)).round(2).assign(x="", group="")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            CLEAN + summaries("mean", "std").set_axis(["M", "SD"]).to_csv(header=False),
            "Rows 62 and 63, marked 'M', 'SD'",
        ),
        (CLEAN + "Mittelwert,1,2,3,4,5,,\n", "Row 62, marked 'Mittelwert'"),
        (f"{HEADER}\nmonth,0,6,12,18,24,,\n{BODY}", "Row 2, marked 'month'"),
        (f"{HEADER}\n,0,6,12,18,24,,\n{BODY}", "Row 2 alone has no ID"),
        *(
            (pd.concat([FRAME, summaries(name)])[WAVES].to_csv(index=False), f"Row 62 holds each wave's {word}")
            for name, word in [("mean", "mean"), ("std", "SD"), ("sum", "sum"), ("count", "count")]
        ),
        (CLEAN + CLEAN.replace("\n", "\n10", 60), "row 62: 'y1' is not a number. The row repeats the header"),
        (to_long(FRAME).to_csv(index=False), "long format.*column 'wave'.*--outcome y --time t --id id"),
    ],
    ids=range(10),
)
def test_rows_that_are_not_people(content, message):
    with pytest.raises(InputError, match=message):
        text(content)


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_rows_of_labels_below_the_header(options):
    labels = pd.DataFrame([[f"Question, on\n{name}?" for name in FRAME], ['{"ImportId":"Q"}'] * 8], columns=list(FRAME))
    panel = text(
        labels.to_csv(index=False, **options) + FRAME.to_csv(index=False, header=False, **options), covariates="x"
    )
    assert_whole(panel)
    assert panel.data.covariates.ravel().tolist() == FRAME["x"].tolist()
    assert panel.summary.notes[0].startswith("Rows 2 and 3 hold labels")


@pytest.mark.parametrize(
    ("cell", "remedy"),
    [
        ("12%", "percent signs"),
        ("<5", "range of values"),
        ("65+", "range of values"),
        ("TRUE", "Write 1 for true"),
        ("12 kg", "Remove the unit"),
        ("$12", "Remove the unit"),
        ("1 234", "thousands"),
        ("3 - Agree", "remove its label"),
        ("(1.5)", "minus sign"),
        ("1:30", "durations"),
        ("1O", "Correct the cell"),
    ],
)
def test_the_remedy_fits_the_cause(cell, remedy):
    with pytest.raises(InputError, match=f"'y1', row 7: .* is not a number.*{remedy}"):
        text(FRAME.assign(y1=FRAME["y1"].astype(object).mask(FRAME.index == 5, cell)).to_csv(index=False))


def test_a_declared_word_in_the_first_cell_marks_no_heading():
    frame = FRAME[WAVES].astype(object).mask(np.eye(60, 5, dtype=bool), "absent")
    assert len(text(frame.to_csv(index=False), missing="absent").data.values) == 295


def test_a_scale_of_words_is_no_typo():
    with pytest.raises(InputError, match=r"row 2: 'Agree' is not a number.*holds labels"):
        text(FRAME.assign(**dict.fromkeys(WAVES, ["Agree", "Disagree"] * 30)).to_csv(index=False))
