import io
import json
import os
import re
import runpy
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import example_frame

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "gmmenum"]
QUICK = [
    "--waves",
    "y1..y5",
    "--covariate",
    "x",
    "--covariate",
    "group",
    "--classes",
    "1..3",
    "--starts",
    "60",
    "--draws",
    "19",
    "--no-check",
]


def test_the_command_prints_what_the_function_returns(run, frame, result):
    text = frame.to_csv(index=False)
    printed = json.loads(run("fit", "-", *QUICK, "--format", "json", stdin=text).stdout)
    assert printed["fits"] == json.loads(result.render("json"))["fits"]
    assert run("fit", "-", *QUICK, stdin=text).stdout == str(result)


def test_helper_processes_change_nothing(run, frame, tmp_path):
    frame.to_csv(tmp_path / "data.csv", index=False)
    words = [
        "fit",
        "data.csv",
        "--waves",
        "y1..y5",
        "--covariate",
        "x",
        "--classes",
        "1..3",
        "--starts",
        "60",
        "--format",
        "json",
    ]
    first = run(*words, "--jobs", 1).stdout
    assert run(*words, "--jobs", 3).stdout == first
    assert run(*shlex.split(json.loads(first)["provenance"]["command"])[1:], "--format", "json").stdout == first


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "absent.csv", "--waves", "y1..y5"], "Cannot read absent.csv"),
        (["fit", "data.csv"], "Name the repeated measures"),
        (["fit", "data.csv", "--waves", "y1..y6"], "no column 'y6'"),
        (["fit", "data.csv", "--waves", "y1..y5", "--alpha", "5"], "--alpha"),
        (["fit", "data.csv", "--waves", "y1..y5", "--format", "xml"], "--format"),
        (["fit", "data.csv", "--waves", "y1..y5", "--jobs", "0"], "--jobs"),
        (["fit", "absent.csv", "--waves", "y1..y5", "--out", "data.csv/inside"], "Cannot write"),
        (["show", "data.csv"], "not a result"),
        (["simulate"], "--study"),
        (["simulate", "--study", "1", "--n", "many"], "--n cannot be 'many'"),
        (["generate", "--study", "1", "--pseudo-r2", "1"], "--pseudo-r2"),
    ],
)
def test_a_fault_exits_2_with_one_message(run, frame, tmp_path, words, message):
    frame.to_csv(tmp_path / "data.csv", index=False)
    done = run(*words, code=2)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("Error:")) == ("", 1)


@pytest.mark.parametrize(("word", "answer"), [("--help", "--waves"), ("--mistyped", "No such option")])
def test_help_and_a_mistyped_option_import_no_numerical_library(word, answer):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "fit", word], capture_output=True, text=True
    )
    assert answer in done.stdout + done.stderr
    assert not re.search("numpy|pandas|scipy|matplotlib", done.stderr)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")
@pytest.mark.parametrize("n", [1000, 20_000])
def test_a_terminal_shows_the_time_left_and_ctrl_c_stops_the_work(n, tmp_path):
    import pty
    import termios

    example_frame(n).to_csv(tmp_path / "data.csv")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    words = [
        *COMMAND,
        "fit",
        tmp_path / "data.csv",
        "--waves",
        "y1..y5",
        "--covariate",
        "x",
        "--classes",
        "1..12",
        "--starts",
        "20000",
    ]
    process = subprocess.Popen(words, stderr=terminal, stdout=subprocess.PIPE, start_new_session=True)
    os.close(terminal)
    shown = b""
    while not re.search(rb"about [\d:]+ left", shown):
        shown += os.read(screen, 1000)
    os.killpg(process.pid, signal.SIGINT)
    # Left alone, this would run for many minutes.
    assert (process.communicate(timeout=30)[0], process.returncode) == (b"", 130)
    os.close(screen)


def test_a_closed_pipe_is_quiet():
    process = subprocess.Popen(
        [*COMMAND, "generate", "--study", "1", "--n", "50000"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == 0


def test_shell_completion():
    words = {"_GMMENUM_COMPLETE": "complete_bash", "COMP_WORDS": "gmmenum fit --cov", "COMP_CWORD": "2"}
    assert subprocess.run(COMMAND, env=os.environ | words, capture_output=True, text=True).stdout.split() == [
        "--covariate"
    ]


def test_the_man_pages_have_every_option():
    for name, text in runpy.run_path(ROOT / "man/generate.py")["pages"]().items():
        # Typer's versions differ in how they print an option, but not in its name.
        options = [
            set(re.findall(r"\\-\\-[a-z][a-z0-9\\-]*", each)) for each in (text, (ROOT / "man" / name).read_text())
        ]
        assert options[0] == options[1], "run python man/generate.py"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_the_docs(page, run, tmp_path):
    """Links lead somewhere, `console` blocks print what they show, and `python` blocks run."""
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    for block in blocks(page, "console"):
        for example in block.replace("\\\n", "").split("$ ")[1:]:
            line, *shown = example.splitlines()
            output = None
            for command in line.split(" | "):
                output = run(*shlex.split(command)[1:], stdin=output).stdout
            # Hits and the BLRT's p depend on the processor's vector width; words and figures such as 12.3 do not.
            stable = r"[A-Za-z]+|\d+\.\d+(?<!1\.000)"
            words = iter(re.findall(stable, output))
            assert not (lacking := [word for word in re.findall(stable, "\n".join(shown)) if word not in words]), (
                f"{lacking[0]} is not in {output}"
            )
    for block in blocks(page, "python"):
        subprocess.run([sys.executable, "-c", block], cwd=tmp_path, check=True)


def test_classify_prints_csv(run, result, frame, tmp_path):
    (tmp_path / "result.json").write_text(result.render("json"))
    printed = run(
        "classify",
        "result.json",
        "-",
        "--model",
        "de",
        "--classes",
        3,
        stdin=frame.head(4).to_csv(sep=";", decimal=","),
    )
    expected = result.membership("de", 3).head(4)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed.stdout)), expected, check_dtype=False)
