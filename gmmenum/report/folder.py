"""An output folder. A run's files appear together or not at all, and only gmmenum's own are ever replaced."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from uuid import uuid4

from gmmenum.errors import InputError

LEDGER = ".gmmenum-files"  # the hash and name of each file that gmmenum wrote here
LOCK = ".gmmenum-lock"  # exists while a run checks or swaps the files
PATIENCE = 15  # seconds, after which a lock is taken for that of a killed run
FIGURE_NAMES = ("criteria", "trajectories", "means", "solution")
FIT_FILES = (
    "result.json",
    "classes.csv",
    "report.html",
    "tables.tex",
    "paragraphs.txt",
    "mplus.inp",
    "mplus.dat",
    *(f"{name}.{kind}" for name in FIGURE_NAMES for kind in ("png", "pdf")),
)
STUDY_FILES = ("summary.json", "summary.csv", "summary.md", "anova.csv", "replications.csv", "figure.png", "figure.pdf")


class Folder:
    def __init__(self, path: Path, names: Iterable[str]) -> None:
        """Fails now, before any long work, if these files could not be written."""
        self.path, self._names = path, tuple(names)
        with self._writing():
            path.mkdir(parents=True, exist_ok=True)
            # Taking the lock shows that the folder is writable. On Windows, tempfile would retry a refusal for hours.
            with self._locked():
                self._check(self._names)

    def write_all(self, files: Mapping[str, str | bytes]) -> None:
        """A run's files. Those of an earlier run that this one lacks are removed."""
        names = list(dict.fromkeys([*self._names, *files]))
        # The name of a data file may hold bytes that are no text.
        data = {name: each.encode(errors="replace") if isinstance(each, str) else each for name, each in files.items()}
        drafts = self.path / f".gmmenum-{uuid4().hex[:12]}"
        with self._writing():
            drafts.mkdir()
            try:
                for name, content in data.items():
                    _write_through(drafts / name, content)
                with self._locked():
                    self._check(names)
                    # The ledger comes first, so that a crash cannot orphan a file.
                    entries = {*self._ledger(), *(_entry(*each) for each in data.items())}
                    _write_through(drafts / LEDGER, "\n".join(sorted(entries)).encode())
                    (drafts / LEDGER).replace(self.path / LEDGER)
                    # All the old files leave before a new one comes, so that not even a kill can mix them.
                    old = [(self.path / name, drafts / f"{name}.old") for name in names if (self.path / name).exists()]
                    _move_all(old + [(drafts / name, self.path / name) for name in data])
            finally:
                shutil.rmtree(drafts, ignore_errors=True)

    def _ledger(self) -> list[str]:
        ledger = self.path / LEDGER
        return ledger.read_text("utf-8", "replace").splitlines() if ledger.exists() else []

    def _check(self, names: Iterable[str]) -> None:
        ledger = self._ledger()
        for target in filter(os.path.lexists, (self.path / name for name in names)):
            try:
                # Opening it for writing fails while Excel has it.
                with target.open("r+b") if target.is_file() else nullcontext() as stream:
                    ours = stream is not None and _entry(target.name, stream.read()) in ledger
            except PermissionError:
                raise InputError(
                    f"{target} is open in another program, such as Excel, or is read-only. Close it, or choose "
                    "another folder with --out."
                ) from None
            if not ours:
                raise InputError(
                    f"{target} exists and is not as gmmenum wrote it. Move it, or choose another folder with --out."
                )

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """A folder as the lock, since making one is atomic even where the file system has no locks."""
        lock, deadline = self.path / LOCK, time.monotonic() + PATIENCE
        while True:
            try:
                lock.mkdir()
                break
            except FileExistsError:
                time.sleep(0.02)
            if time.monotonic() > deadline:
                with suppress(FileNotFoundError):
                    lock.rmdir()
                deadline = time.monotonic() + PATIENCE
        try:
            yield
        finally:
            with suppress(OSError):
                lock.rmdir()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot write to the folder {self.path}: {error.strerror}.") from None


def _write_through(path: Path, data: bytes) -> None:
    with path.open("wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Every move, or after a failure or Ctrl-C, none."""
    with ExitStack() as undo:
        for source, target in moves:
            undo.callback(_move_back, source, target)
            source.replace(target)
        undo.pop_all()


def _move_back(source: Path, target: Path) -> None:
    if not source.exists():
        target.replace(source)


def _entry(name: str, data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()}  {name}"
