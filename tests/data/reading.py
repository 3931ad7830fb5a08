"""From data and `gmmenum.fit`'s data options to a panel, without fitting."""

from gmmenum.data.files import read_table
from gmmenum.data.panel import build_panel
from gmmenum.data.request import Request


def request_for(**options):
    return Request.from_arguments(**({"waves": "y1..y5"} | options))


def read(source, continuous_outcome=True, **options):
    request = request_for(**options)
    return build_panel(read_table(source, request), request, continuous=continuous_outcome)
