"""How a solution is presented: its reference class, its classes' names and the axes' labels."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from numbers import Integral
from typing import TypedDict

from gmmenum.data.request import encodable, split_list
from gmmenum.enumeration.fits import Fit
from gmmenum.errors import InputError
from gmmenum.wording import classes, counted


class Options(TypedDict, total=False):
    reference: int | None
    class_names: str | Iterable[str] | None
    time_label: str | None
    outcome_label: str | None


@dataclass(frozen=True)
class Presentation:
    """Methods take classes counted from 0."""

    reference: int | None = None  # counted from 1; None for the last class
    class_names: tuple[str, ...] = ()
    time_label: str = ""
    outcome_label: str = ""

    @classmethod
    def of(cls, fit: Fit | None, options: Options) -> "Presentation":
        """Refuses options that do not suit `fit`. Without one, only the axes' labels are kept."""
        known = [each.name for each in fields(cls)]
        if unknown := [name for name in options if name not in known]:
            raise InputError(f"There is no option '{unknown[0]}'. Choose from {', '.join(known)}.")
        labels = [encodable(str(each or "")) for each in (options.get("time_label"), options.get("outcome_label"))]
        if fit is None:
            return cls(None, (), *labels)
        reference, names = options.get("reference"), tuple(map(encodable, split_list(options.get("class_names"))))
        if reference is not None and not (isinstance(reference, Integral) and 1 <= reference <= fit.classes):
            raise InputError(f"--reference must be a class's number, and this solution has {classes(fit.classes)}.")
        if reference not in (None, fit.classes) and fit.covariance is None:
            raise InputError(
                "This result is from an earlier gmmenum, which did not save the covariance that another reference "
                "class needs. Fit the data again, or leave --reference out."
            )
        if names and not len(names) == len(set(names)) == fit.classes:
            raise InputError(
                f"--class-names has {counted(len(set(names)), 'different name')}, and this solution has "
                f"{classes(fit.classes)}. Give one name for each, the largest class first."
            )
        return cls(reference, names, *labels)

    def reference_of(self, fit: Fit) -> int:
        return (self.reference or fit.classes) - 1

    def cell(self, k: int) -> str:
        """In a table's column of classes. Notes and files go by the number, so it stays."""
        return f"{k + 1} {self.class_names[k]}" if self.class_names else str(k + 1)

    def title(self, k: int) -> str:
        return self.class_names[k] if self.class_names else f"Class {k + 1}"

    def phrase(self, k: int) -> str:
        return f"class {k + 1} ({self.class_names[k]})" if self.class_names else f"class {k + 1}"


PLAIN = Presentation()
