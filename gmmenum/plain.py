"""Results as the plain values that strict JSON can hold."""

from dataclasses import fields, is_dataclass
from math import isfinite
from typing import Any

import numpy as np

from gmmenum.model.parameters import Parameters


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Parameters):
        value = value.as_dict()
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not isfinite(value) else value
