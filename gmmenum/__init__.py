"""Decide how many classes a growth mixture model needs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gmmenum.errors import InputError

if TYPE_CHECKING:
    from gmmenum.api import fit, load
    from gmmenum.comparison import Comparison, compare
    from gmmenum.relations import Relations, relate
    from gmmenum.result import Result

__version__ = "0.2.0"
__all__ = ["Comparison", "InputError", "Relations", "Result", "compare", "fit", "load", "relate"]
_MODULES = {"Relations": "relations", "relate": "relations", "Comparison": "comparison", "compare": "comparison"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `gmmenum --help` loads no numerical library.
    if name not in __all__:
        raise AttributeError(f"module 'gmmenum' has no attribute '{name}'")
    return getattr(import_module(f"gmmenum.{_MODULES.get(name, 'api')}"), name)
