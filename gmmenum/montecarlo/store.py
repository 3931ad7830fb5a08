"""Finished replications, in SQLite: each is saved whole or not at all, whatever stops the run."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_cache_path

from gmmenum.errors import InputError
from gmmenum.montecarlo.plan import About, Condition, Plan, Task
from gmmenum.montecarlo.replicate import Record
from gmmenum.plain import plain

STORE_NAME = "replications.sqlite"
FORMAT_VERSION = 1
SCHEMA = """
CREATE TABLE IF NOT EXISTS about
    (only_row INTEGER PRIMARY KEY, format_version INTEGER, fingerprint TEXT, about TEXT, settings TEXT);
CREATE TABLE IF NOT EXISTS replications
    (condition TEXT, replication INTEGER, record TEXT, PRIMARY KEY (condition, replication));
"""
LOCK_FAULTS = ("LOCK", "SQLITE_BUSY", "SQLITE_PERM", "SQLITE_PROTOCOL")  # in the names of SQLite's errors


def _key(condition: Condition) -> str:
    return json.dumps(plain(condition))


class Store:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path, self._connection = path, connection

    def _tables(self) -> set[str]:
        return {name for (name,) in self._connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def claim(self, plan: Plan) -> None:
        """Start an empty store for this plan, or check that it holds this plan's work."""
        if not self._tables() <= {"about", "replications"}:
            raise InputError(f"{self.path} exists and gmmenum did not write it. Choose another folder with --out.")
        self._connection.executescript(SCHEMA)
        row = FORMAT_VERSION, plan.fingerprint(), json.dumps(plain(plan.about)), json.dumps(plain(plan.analyses))
        self._connection.execute("INSERT OR IGNORE INTO about VALUES (1, ?, ?, ?, ?)", row)
        if self._connection.execute("SELECT fingerprint FROM about").fetchone()[0] != plan.fingerprint():
            raise InputError(
                f"{self.path.parent} holds work from other settings or another version of gmmenum, which is left as "
                f"it is. Choose another folder with --out; gmmenum show {self.path.parent} prints what it holds."
            )

    def about(self) -> About:
        query = "SELECT format_version, about FROM about"
        if "about" not in self._tables() or not (row := self._connection.execute(query).fetchone()):
            raise InputError(f"{self.path} holds no finished replication yet.")
        version, about = row
        if version != FORMAT_VERSION:
            raise InputError(f"{self.path} has format version {version}, which needs a newer gmmenum.")
        return About(**json.loads(about))

    def conditions(self) -> list[Condition]:
        keys = self._connection.execute("SELECT DISTINCT condition FROM replications")
        return sorted(Condition(**json.loads(key)) for (key,) in keys)

    def pending(self, plan: Plan) -> list[tuple[Condition, int]]:
        """Conditions take turns, so that the first seconds already show the pace of the whole."""
        done = set(self._connection.execute("SELECT condition, replication FROM replications"))
        keys = {condition: _key(condition) for condition in plan.populations}
        numbers = range(1, plan.replications + 1)
        return [
            (condition, number) for number in numbers for condition, key in keys.items() if (key, number) not in done
        ]

    def add(self, task: Task, record: Record) -> None:
        row = _key(task.condition), task.replication, json.dumps(record)
        self._connection.execute("INSERT OR IGNORE INTO replications VALUES (?, ?, ?)", row)

    def records(self, condition: Condition, most: int) -> Iterator[tuple[int, Record]]:
        query = (
            "SELECT replication, record FROM replications WHERE condition = ? AND replication <= ? ORDER BY replication"
        )
        # All at once, since a running simulation cannot save while a query is open.
        rows = self._connection.execute(query, (_key(condition), most)).fetchall()
        return ((number, json.loads(record)) for number, record in rows)


def _open(path: Path, mode: str) -> sqlite3.Connection:
    address = f"file:{quote(os.fsencode(path), safe='')}?mode={mode}"
    connection = sqlite3.connect(address, uri=True, timeout=60, isolation_level=None)
    try:
        connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        connection.close()
        if mode == "ro" and error.sqlite_errorname == "SQLITE_READONLY_ROLLBACK":
            # A run was killed while saving, and only a writer can undo its half-saved row.
            return _open(path, "rw")
        raise
    return connection


@contextmanager
def connect(path: Path, writing: bool = False) -> Iterator[Store]:
    try:
        with closing(_open(path, "rwc" if writing else "ro")) as connection:
            yield Store(path, connection)
    except sqlite3.Error as error:
        if any(fault in getattr(error, "sqlite_errorname", "") for fault in LOCK_FAULTS):
            remedy = "give --out a folder on a local disk" if writing else "copy the folder to a local disk"
            raise InputError(
                f"Cannot lock {path}. Another program is holding it, or its file system has no locks, as on many "
                f"clusters and network drives. Close that program, or {remedy}."
            ) from None
        resume = " What was saved is intact; once this is mended, the same command resumes." * writing
        raise InputError(f"Cannot use {path}: {error}.{resume}") from None


@contextmanager
def open_store(plan: Plan, folder: Path | None) -> Iterator[Store]:
    """Without a folder, each plan has its own in the user's cache."""
    folder = folder or user_cache_path("gmmenum", appauthor=False) / plan.fingerprint()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot save replications in {folder}: {error.strerror}. Choose a folder with --out."
        ) from None
    with connect(folder / STORE_NAME, writing=True) as store:
        store.claim(plan)
        yield store
