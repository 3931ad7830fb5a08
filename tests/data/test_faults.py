"""Bad input gets a message that names the cause."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import WAVES, example_frame, to_long

import gmmenum
from gmmenum import InputError

FRAME = example_frame(40, missing=0)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
LONG = {"waves": None, "outcome": "y", "time": "t", "id": "id"}


def with_cell(column, value, frame=FRAME):
    frame = frame.astype({column: object})
    frame.loc[5, column] = value
    return frame


FAULTS = [
    *(
        (with_cell("y2", code), {}, f"'y2', row 7: {code} looks like.*--missing {code}")
        for code in (-999, -99, 999, 9999)
    ),
    (with_cell("y2", -999, with_cell("y3", -996)), {}, "--missing -999,-996"),
    (with_cell("y2", -999.99), {}, "-999.99 looks like"),
    (with_cell("y2", -1, with_cell("y3", -9)), {}, "--missing -9,-1"),
    (with_cell("x", 9, FRAME.assign(x=np.arange(40) % 2)), {}, "--missing x=9"),
    (with_cell("group", -999), {"covariates": "group"}, "-999 looks like.*words"),
    (FRAME.assign(x=[f"{i}%" for i in range(40)]), {}, "'0%' is not a number"),
    ("y1;y2;y3;y4;y5;x\n1.167;1.290;998;1.400;1.502;1\n637;520;459;700;750;0\n", {}, "'1.167' is not.*thousands"),
    (CLEAN + "Mean,1,2,3,4,5,0,\nSD,1,1,1,1,1,1,\n", {}, "Rows 42 and 43, marked 'Mean', 'SD'"),
    (with_cell("id", "NA", to_long(FRAME)), LONG, "row 7: the ID is missing"),
    (with_cell("t", "2020-01-31", to_long(FRAME)), LONG, "'2020-01-31' is not a number.*--time-unit"),
    (CLEAN.replace("y1,y2,y3,y4,y5", "pre,m3,m6,m12,m24"), {"waves": "pre..m24"}, "--times 0,3,6,12,24 "),
    (CLEAN.replace("y1,y2,y3,y4,y5", "w0,w2,w4,m3,m6"), {"waves": "w0..m6"}, "time is ambiguous"),
    (CLEAN.replace("y1,y2,y3", "dep0,anx0,dep12"), {"waves": "dep0..dep12"}, "3 or more waves"),
    (with_cell("x", -99), {}, "'x', row 7: -99 looks like"),
    (with_cell("y2", 999), {"missing": "-99"}, "--missing -99,999"),
    (with_cell("y3", "1O.2"), {}, "'y3', row 7: '1O.2' is not a number"),
    (with_cell("y3", "1,234"), {}, "'1,234' is not a number.*thousands"),
    (with_cell("x", "0..5"), {}, "'x', row 7.*--categorical"),
    (with_cell("y1", "inf"), {}, "'y1', row 7: inf is infinite"),
    (with_cell("group", "A"), {"covariates": "group"}, "only in letter case"),
    (CLEAN.replace("group", "y2"), {}, "'y2' is repeated, in columns 3 and 8"),
    (with_cell("id", 2), {"id": "id"}, "'2' is repeated.*rows 3 and 7"),
    (CLEAN + CLEAN.split("\n")[1], {}, "'1' is repeated.*rows 2 and 42"),
    (CLEAN + "41,1,2,3\n", {}, "Row 42 has 4 cells"),
    (CLEAN + '41,1,2,3,4,5,"a,b"\n', {}, "Row 42 has 7 cells"),
    (CLEAN + "41,1,2,3,4,5,6,a,9\n42,1,2,3,4,5,6\n", {}, "Row 42 has 9 cells"),
    (CLEAN + "Mean,1,2,3,4,5,0,\n", {}, "Row 42.*summary"),
    (CLEAN + '"41,1,2,3,4,5,6,a\n', {}, "unclosed quote"),
    (FRAME.assign(y4=3), {}, "'y4' is constant"),
    (FRAME.assign(y4=np.nan), {}, "'y4' is empty"),
    (FRAME.assign(y4=FRAME["y2"]), {}, "'y4' is a copy of 'y2'"),
    (FRAME.assign(x=1), {}, "'x' is constant"),
    (FRAME.assign(z=2 * FRAME["x"] + 1), {"covariates": "x,z"}, "'z' is collinear with 'x'"),
    (FRAME.head(3), {}, "too few people"),
    (FRAME.head(8), {}, "10 parameters, too many for 8 people"),
    (FRAME, {"covariates": "gruop"}, "Did you mean 'group'"),
    (FRAME, {"waves": "y1..y999999999"}, "limit of 200 waves"),
    (FRAME, {"waves": "y5..y1"}, "backwards"),
    (FRAME, {"waves": "y1,y2"}, "3 or more waves"),
    (FRAME, {"waves": "y1,y2,y5"}, "--times 1,2,5 .* or --times 0,1,2 "),
    (FRAME, {"times": "0,1,2"}, "3 times for 5 waves"),
    (FRAME, {"times": "0,1,1,2,3"}, "must rise"),
    (FRAME, {"covariates": "y1"}, "two roles"),
    (FRAME, {"classes": "1..21"}, "between 1 and 20"),
    (FRAME, {"vary": "mean"}, "--vary cannot be 'mean'"),
    (to_long(FRAME).sort_values("id"), {}, "looks like long format.*--outcome y --time t --id id"),
    (with_cell("x", 0.25, to_long(FRAME)), LONG, "changes within person '6'"),
    (with_cell("t", 1, to_long(FRAME)), LONG, "'6' has two rows at t = 1"),
    (to_long(FRAME).assign(t=np.arange(200) / 7), LONG | {"models": "de"}, "each has their own times"),
    (example_frame(300).assign(group=[f"g{i}" for i in range(300)]), {"covariates": "group"}, "limit of 100 covariate"),
    ("y1,y2,y3,y4,y5,x\n" + "1,2,3,4,5,6\n" * 2_000_200, {}, "more than 2,000,000 people"),
    ("", {}, "is empty"),
    ("y1,y2,y3,y4,y5,x\n", {}, "no rows of data"),
    ("RDX3\0\0\0", {}, "not a text file"),
    (CLEAN.split("\n", 1)[1], {}, "--names"),
]


@pytest.mark.parametrize(("content", "options", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_fault(content, options, message, tmp_path):
    (tmp_path / "data.csv").write_text(content if isinstance(content, str) else content.to_csv(index=False))
    with pytest.raises(InputError, match=message):
        gmmenum.fit(tmp_path / "data.csv", **({"waves": "y1..y5", "covariates": "x"} | options))


@pytest.mark.parametrize("name", ["data.xlsx", "data.sav", "data.dta"])
def test_a_damaged_binary_file(name, tmp_path):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(InputError, match="cannot be read as"):
        gmmenum.fit(tmp_path / name, "y1..y5")


def fits_or_complains(source, **options):
    defaults = {"waves": "y1..y5", "classes": "1..2", "starts": 4, "draws": 3, "jobs": 1}
    try:
        result = gmmenum.fit(source, **(defaults | options))
    except InputError as error:
        assert len(str(error)) > 10
        return
    for fit in json.loads(result.render("json"))["fits"]:
        assert fit["flags"] == ["failed"] or np.isfinite(np.array([fit["loglik"], *fit["proportions"]], float)).all()
    assert "nan" not in result.render(estimates=True).split()


CELLS = st.sampled_from(
    ["", " ", "NA", "0", "1", "1", "2", "-1e9", "1e-300", "1e29", "1e400", "x", '"', "1,5", "é", "\n", "\t"]
)


@settings(max_examples=150)
@given(
    st.integers(0, 40),
    st.lists(st.tuples(st.integers(0, 40), st.integers(0, 7), CELLS), max_size=5),
    st.sampled_from(",;\t "),
)
def test_no_edited_file_gives_a_traceback(tmp_path_factory, n_rows, edits, delimiter):
    rows = [line.split(",") for line in CLEAN.splitlines()]
    for row, column, cell in edits:
        rows[row][column] = cell
    path = tmp_path_factory.mktemp("edited") / "data.csv"
    path.write_text("\n".join(map(delimiter.join, rows[: 41 - n_rows])), "utf-8")
    fits_or_complains(path, covariates="x,group")


@settings(max_examples=100)
@given(st.binary(max_size=60))
def test_no_bytes_give_a_traceback(tmp_path_factory, content):
    path = tmp_path_factory.mktemp("bytes") / "data.csv"
    for start in b"", b"y1,y2,y3,y4,y5\n":
        path.write_bytes(start + content)
        fits_or_complains(path)
        fits_or_complains(path, names="y1..y5")


@settings(max_examples=120)
@given(
    st.integers(0, 999),
    st.sampled_from(["binary", "lines", "sparse", "scales", "twins"]),
    st.sampled_from(["means", "intercept,covariance", "residuals,effects"]),
    st.booleans(),
)
def test_no_awkward_numbers_give_a_traceback(seed, kind, vary, long):
    rng, frame = np.random.default_rng(seed), FRAME.copy()
    frame[WAVES] = {
        "binary": rng.random((40, 5)) < 0.2,
        "lines": rng.normal(size=(40, 1)) + rng.normal(size=(40, 1)) * np.arange(5) * (seed % 2),
        "sparse": np.where(rng.random((40, 5)) < 0.7, np.nan, FRAME[WAVES]),
        "scales": FRAME[WAVES] * 10.0 ** rng.integers(-9, 9, 5),
        "twins": FRAME[WAVES].to_numpy()[np.arange(40) % 3],
    }[kind] * 1.0
    if long:
        frame = to_long(frame).assign(t=lambda rows: rows["t"] + rng.random(200) * (seed % 3 > 0))
    fits_or_complains(frame, covariates="x", vary=vary, **(LONG if long else {}))


@settings(max_examples=300)
@given(
    st.sampled_from(
        ["waves", "times", "covariates", "categorical", "missing", "models", "classes", "vary", "id", "growth"]
    ),
    st.lists(
        st.sampled_from(["y1", "y5", "x", "..", ",", "-", "0", "2", "9" * 30, ".", " ", "nan", "e", "u", "²", "("]),
        max_size=6,
    ),
)
def test_no_option_string_gives_a_traceback(option, pieces):
    fits_or_complains(FRAME, **({"classes": "1"} | {option: "".join(pieces)}))
