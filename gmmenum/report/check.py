"""The check against freer models."""

from gmmenum.enumeration.analysis import Analysis
from gmmenum.report.document import Document


def check_section(analysis: Analysis) -> Document:
    return []
