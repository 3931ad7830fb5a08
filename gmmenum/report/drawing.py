"""What all figures share. Series differ in dash and marker as well as colour, so they survive grey print."""

import io
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from gmmenum.report.fonts import fonts_for

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
DASHES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">")
PAGE_WIDTH = 7.0  # inches
STYLE = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
    # Users' names are text, even with dollar signs in them.
    "text.parse_math": False,
    "text.usetex": False,
}


class NotebookFigure(Figure):
    """Shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        return exported(self, ("png",), dpi=110)["png"]


def series(index: int, **changes: Any) -> dict[str, Any]:
    return {"color": COLOURS[index % 7], "linestyle": DASHES[index % 4], "marker": MARKERS[index % 9]} | changes


def _own_style() -> AbstractContextManager[None]:
    """From matplotlib's defaults, so that a user's matplotlibrc changes nothing."""
    return style.context(STYLE, after_reset=True)  # type: ignore[arg-type,unused-ignore]


@contextmanager
def panels(
    n_rows: int, n_columns: int, row_height: float, legend_rows: int = 1, sharey: bool = True, width: float = 0
) -> Iterator[tuple[Figure, list[list[Axes]]]]:
    """A page-wide grid, with room above for a legend. Fixed margins draw in half the time of a layout engine."""
    top, bottom = 0.3 + 0.2 * legend_rows, 0.55
    height = top + bottom + n_rows * row_height + (n_rows - 1) * 0.4
    with _own_style():
        figure = NotebookFigure(figsize=(width or min(PAGE_WIDTH, 1.5 + 3 * n_columns), height))
        FigureCanvasAgg(figure)
        margins = {
            "left": 0.85 / figure.get_figwidth(),
            "right": 0.98,
            "top": 1 - top / height,
            "bottom": bottom / height,
        }
        spacing = {"hspace": 0.4 / row_height, "wspace": 0.12 if sharey else 0.45}
        axes = figure.subplots(
            n_rows, n_columns, sharex=True, sharey=sharey, squeeze=False, gridspec_kw=margins | spacing
        )
        yield figure, axes.tolist()
        if families := fonts_for(_letters(figure))[0]:
            for text in figure.findobj(Text):
                text.set_fontfamily(["DejaVu Sans", *families])
    for note in font_notes(figure):
        warnings.warn(note, stacklevel=1)


def _letters(figure: Figure) -> frozenset[str]:
    """Those of the figure that may need another font."""
    written = "".join(text.get_text() for text in figure.findobj(Text))
    return frozenset(letter for letter in written if letter.isprintable() and not letter.isascii())


def font_notes(figure: Figure) -> list[str]:
    lacking = fonts_for(_letters(figure))[1]
    note = (
        f"No font on this computer has {' '.join(lacking)}, so the figures show boxes there. Install a font that "
        "does, such as one of the Noto family, or rename the columns."
    )
    return [note] if lacking else []


def exported(figure: Figure, kinds: tuple[str, ...] = ("png", "pdf"), dpi: int = 300) -> dict[str, bytes]:
    files = {}
    with _own_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for kind in kinds:
            stream = io.BytesIO()
            options: dict[str, Any] = (
                {"metadata": {"CreationDate": None}} if kind == "pdf" else {"pil_kwargs": {"compress_level": 3}}
            )
            figure.savefig(stream, format=kind, dpi=dpi, **options)
            files[kind] = stream.getvalue()
    return files
