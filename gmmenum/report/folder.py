"""An output folder. Files appear whole or not at all, and only gmmenum's own are ever replaced."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gmmenum.errors import InputError

LEDGER = ".gmmenum-files"  # the hash and name of each file that gmmenum wrote here
FIGURE_NAMES = ("criteria", "trajectories", "solution")
FIT_FILES = (
    "result.json",
    "classes.csv",
    "report.html",
    "tables.tex",
    *(f"{name}.{kind}" for name in FIGURE_NAMES for kind in ("png", "pdf")),
)
STUDY_FILES = ("summary.json", "summary.csv", "summary.md", "anova.csv", "replications.csv", "figure.png", "figure.pdf")


class Folder:
    def __init__(self, path: Path, names: Iterable[str]) -> None:
        """Fails now, before any long work, if these files could not be written."""
        self.path = path
        with self._writing():
            path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path).close()
            for name in names:
                self._check(name)

    def write(self, name: str, content: str | bytes) -> None:
        data = content.encode() if isinstance(content, str) else content
        with self._writing():
            self._check(name)
            # The ledger comes first, so that a crash cannot orphan a file.
            self._replace(LEDGER, "\n".join(sorted({*self._ledger(), _entry(name, data)})).encode())
            self._replace(name, data)

    def _ledger(self) -> list[str]:
        ledger = self.path / LEDGER
        return ledger.read_text("utf-8", "replace").splitlines() if ledger.exists() else []

    def _check(self, name: str) -> None:
        target = self.path / name
        if os.path.lexists(target) and not (target.is_file() and _entry(name, target.read_bytes()) in self._ledger()):
            raise InputError(
                f"{target} exists and is not as gmmenum wrote it. Move it, or choose another folder with --out."
            )

    def _replace(self, name: str, data: bytes) -> None:
        draft = self.path / f".{name}.{os.getpid()}.part"
        try:
            with draft.open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(self.path / name)
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot write to the folder {self.path}: {error.strerror}.") from None


def _entry(name: str, data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()}  {name}"
