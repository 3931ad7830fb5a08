"""An output folder holds one run's files."""

import errno
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gmmenum import InputError
from gmmenum.report import folder
from gmmenum.report.folder import LEDGER, LOCK, Folder

NAMES = ["a.csv", "b.csv", "c.csv"]


def save(path, text, names=NAMES):
    Folder(path, NAMES).write_all(dict.fromkeys(names, text))


def held(path):
    return {each.name: each.read_text() for each in path.iterdir() if each.name != LEDGER}


def test_runs_at_the_same_time_do_not_mix(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        for _ in range(3):
            list(pool.map(save, [tmp_path] * 6, "uvwxyz"))
            assert held(tmp_path) == dict.fromkeys(NAMES, (tmp_path / "a.csv").read_text())


def test_an_earlier_runs_extra_file_goes(tmp_path):
    save(tmp_path, "old")
    save(tmp_path, "new", ["a.csv"])
    assert held(tmp_path) == {"a.csv": "new"}


@pytest.mark.parametrize("failing", range(7))
def test_a_failure_at_any_move_leaves_the_old_run(failing, tmp_path, monkeypatch):
    save(tmp_path, "old")
    real, calls = Path.replace, iter(range(99))

    def replace(source, target):
        if next(calls) == failing:
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(InputError, match="used by another process"):
        save(tmp_path, "new")
    assert held(tmp_path) == dict.fromkeys(NAMES, "old")


def test_a_file_open_in_excel_is_refused_before_the_work(tmp_path, monkeypatch):
    save(tmp_path, "old")
    real = Path.open

    def shared_for_reading(path, mode="r", *more, **options):
        if path.name == "b.csv" and mode not in ("r", "rb"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", shared_for_reading)
    with pytest.raises(InputError, match=r"b\.csv is open in another program"):
        Folder(tmp_path, NAMES)


def test_a_denied_folder_is_tried_once(tmp_path, monkeypatch):
    tries = []

    def denied(path, *more, **options):
        tries.append(path)
        raise PermissionError(errno.EACCES, "Access is denied")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="Access is denied"):
        patch.setattr("os.mkdir", denied)
        patch.setattr("os.open", denied)
        Folder(tmp_path, NAMES)
    assert len([path for path in tries if path != tmp_path]) == 1


def test_the_lock_of_a_killed_run_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "PATIENCE", 0.05)
    (tmp_path / LOCK).mkdir()
    save(tmp_path, "new")
    assert held(tmp_path) == dict.fromkeys(NAMES, "new")
