"""The compiled likelihood and optimiser, in the widest vector instructions that this processor has."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found,unused-ignore]

_NEEDS = {"avx512": ("AVX512F", "AVX512DQ", "AVX512VL"), "avx2": ("AVX2", "FMA3"), "baseline": ()}

USABLE = [
    name
    for name, features in _NEEDS.items()
    if all(__cpu_features__.get(feature) for feature in features) and find_spec(f"{__name__}.engine_{name}_double")
]
if not USABLE:
    raise ImportError("The core of gmmenum is not compiled here. In a clone, run: pip install -e .")
_asked = os.environ.get("GMMENUM_INSTRUCTIONS")
INSTRUCTIONS = _asked if _asked in USABLE else USABLE[0]

if TYPE_CHECKING:
    from gmmenum.core import engine as double
    from gmmenum.core import engine as single
else:
    double = import_module(f"{__name__}.engine_{INSTRUCTIONS}_double")
    single = import_module(f"{__name__}.engine_{INSTRUCTIONS}_single")

__all__ = ["INSTRUCTIONS", "USABLE", "double", "single"]
