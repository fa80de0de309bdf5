"""`annobert.to_latex` and `annobert.plot`: a result as a table or a figure for a paper."""

import re
import textwrap
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from annobert.errors import AnnoBERTError
from annobert.reporting.charts import COLOURS, FLAG_COLOURS
from annobert.reporting.exhibits import Panel, exhibit_of
from annobert.support.extras import require_extra
from annobert.support.files import PathLike, atomic, check_output

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "\N{LEFT SINGLE QUOTATION MARK}": "{`}",
    "\N{RIGHT SINGLE QUOTATION MARK}": "{'}",
    "\N{MINUS SIGN}": "$-$",
    "\N{EN DASH}": "--",
    "\N{DOWNWARDS ARROW}": r"$\downarrow$",
}
# TeX would join two of these into a dash or a quotation mark.
_LIGATURE = re.compile(r"([-,'])(?=\1)")
_SET_LEFT = ("Flag", "Finding", "Model")
_ROWS_ON_A_PAGE = 40
_LONGEST_NAME = 40

# Each format's date is left out, so that the same result gives the same file.
_FORMATS: dict[str, dict[str, None]] = {
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
    ".png": {},
}
_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 8,
    # Publishers refuse the Type 3 fonts that are matplotlib's default.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "annobert",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
# A colour and a shape for each kind of dot, so that they differ in black and white too.
_DOTS = {
    kind: (FLAG_COLOURS[kind], shape) for kind, shape in zip(FLAG_COLOURS, ".osX", strict=True)
}
_DOTS["no clear difference"] = ("#888888", ".")
_MOST_QUESTIONS, _MOST_NAMED, _MOST_TICKS = 30, 50, 18


def to_latex(result: Any) -> str:
    """Write a result as a LaTeX table, with a caption that says what was measured.

    Args:
        result: What `prevalence`, `audit`, `differences` or `evaluate` returned. A table's rows
            may have been narrowed down.

    Returns:
        The table's source. It needs the package booktabs and, past 40 rows, longtable.

    Example:
        >>> "toprule" in annobert.to_latex(annobert.audit(data))
        True
    """
    exhibit, body = exhibit_of(result), []
    width = len(exhibit.header)
    for question, rows in exhibit.rows.items():
        body.append(r"\midrule")
        if question:
            body.append(rf"\multicolumn{{{width}}}{{l}}{{\textit{{{_escaped(question)}}}}} \\")
        body += map(_row, rows)
    columns = "l" + "".join("l" if one in _SET_LEFT else "r" for one in exhibit.header[1:])
    caption, top = rf"\caption{{{_escaped(exhibit.caption)}}}", [r"\toprule", _row(exhibit.header)]
    if len(body) <= _ROWS_ON_A_PAGE:
        lines = [
            r"% Needs \usepackage{booktabs}.",
            *(r"\begin{table*}", r"\centering\small", rf"\begin{{tabular}}{{{columns}}}"),
            *(*top, *body, r"\bottomrule"),
            *(r"\end{tabular}", caption, r"\end{table*}"),
        ]
    else:
        lines = [
            r"% Needs \usepackage{booktabs,longtable}, and a page of one column.",
            *(r"\begingroup\small", rf"\begin{{longtable}}{{{columns}}}", caption + r" \\"),
            *(*top, r"\midrule\endfirsthead", *top, r"\midrule\endhead", r"\bottomrule\endfoot"),
            *(*body[1:], r"\end{longtable}", r"\endgroup"),
        ]
    if any(ord(character) > 0x17F for line in lines for character in line):
        lines.insert(1, "% Its names need XeLaTeX or LuaLaTeX, and a font that has their letters.")
    return "\n".join(lines) + "\n"


def _row(cells: list[str]) -> str:
    # The braces keep a row that starts with [ or * from being read as part of the rule before it.
    return "{}" + " & ".join(_escaped(_shortened(cell)) for cell in cells) + r" \\"


def _on_one_line(text: str) -> str:
    return " ".join("".join(one if one.isprintable() else " " for one in text).split())


def _shortened(text: str) -> str:
    """The middle is cut, since long ids often differ only at their ends."""
    text, end = _on_one_line(text), _LONGEST_NAME // 2 - 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:end]}...{text[-end:]}"


def _escaped(text: str) -> str:
    pieces = _LIGATURE.sub("\\1\0", _on_one_line(text)).split("\0")
    return "{}".join("".join(_LATEX.get(one, one) for one in piece) for piece in pieces)


def check_figure_output(path: PathLike, *, overwrite: bool) -> Path:
    if Path(path).suffix.lower() not in _FORMATS:
        raise AnnoBERTError(f"Cannot tell how to draw {path}. End it in {', '.join(_FORMATS)}.")
    require_extra("figures")
    return check_output(path, overwrite=overwrite)


def plot(result: Any, out: PathLike, *, overwrite: bool = False) -> None:
    """Draw a result, with its intervals, as a figure for a paper. It needs the `figures` extra.

    Args:
        result: What `prevalence`, `audit`, `differences` or `evaluate` returned. A table's rows
            may have been narrowed down.
        out: The file to write: .svg, .pdf or .png.
        overwrite: Replace `out` if it exists.

    Example:
        >>> annobert.plot(annobert.audit(data), "audit.pdf")
    """
    target, suffix = check_figure_output(out, overwrite=overwrite), Path(out).suffix.lower()
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    panels = {
        question: own
        for question, own in exhibit_of(result).panels.items()
        if np.isfinite(own[0].values[:, 0]).any()
    }
    if not panels:
        raise AnnoBERTError("There is nothing to draw, since no row of the result has a figure.")
    if len(panels) > _MOST_QUESTIONS:
        raise AnnoBERTError(f"A figure holds up to {_MOST_QUESTIONS} questions. Choose some.")
    inches = [_height(own[0]) for own in panels.values()]
    with rc_context(_STYLE), atomic(target) as draft:
        figure = Figure(figsize=(6.3, sum(inches) + 0.3), layout="constrained")
        across = len(next(iter(panels.values())))
        grid = figure.subplots(len(panels), across, squeeze=False, height_ratios=inches)
        legend: dict[str, Any] = {}
        styles = _beside_styles([one for own in panels.values() for one in own])
        for row, (question, own) in zip(grid, panels.items(), strict=True):
            row[0].set_title(_shortened(question), loc="left", fontweight="bold")
            for axes, panel in zip(row, own, strict=True):
                legend |= _draw(axes, panel, styles)
                (_name_rows if panel.along is None else _name_steps)(axes, panel, across)
                axes.tick_params(labelleft=axes is row[0])
        figure.legend(
            list(legend.values()), list(legend), loc="outside upper center", ncols=5, frameon=False
        )
        figure.savefig(draft, format=suffix[1:], dpi=200, metadata=_FORMATS[suffix])


def _height(panel: Panel) -> float:
    if panel.along is not None:
        return 2.9
    return 0.9 + 0.17 * len(panel.names) if len(panel.names) <= _MOST_NAMED else 4.0


def _beside_styles(panels: list[Panel]) -> dict[str, dict[str, Any]]:
    titles = dict.fromkeys(title for panel in panels for title in panel.beside)
    return {
        title: {"color": colour, "marker": shape, "markersize": 4, "markerfacecolor": "none"}
        for title, colour, shape in zip(titles, cycle(COLOURS[1:]), cycle("s^Dv"))
    }


def _draw(axes: Any, panel: Panel, styles: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Gives what the legend should show, by name."""
    places, (value, low, high), shown = np.arange(len(panel.names)), panel.values.T, {}
    is_trend, is_dense = panel.along is not None, len(places) > _MOST_NAMED
    bars, line = axes.vlines if is_trend else axes.hlines, "-" if panel.is_joined else "none"

    def dots(values: Any, **style: Any) -> Any:
        return axes.plot(*((places, values) if is_trend else (values, places)), **style)[0]

    for kind in dict.fromkeys(panel.kinds):
        if (among := (np.array(panel.kinds) == kind) & np.isfinite(value)).any():
            colour, shape = _DOTS.get(kind, (COLOURS[0], "o"))
            width = 0.3 if is_dense else 1.2
            bars(places[among], low[among], high[among], color=colour, linewidth=width, alpha=0.6)
            style = {"color": colour, "marker": shape, "markersize": 2 if is_dense else 5}
            shown[kind] = dots(np.where(among, value, np.nan), linestyle=line, **style)
    for title, values in panel.beside.items():
        if np.isfinite(values).any():
            shown[title] = dots(
                values, linestyle="--" if panel.is_joined else line, **styles[title]
            )
    if panel.marks_zero:
        axes.axvline(0, color="black", linewidth=0.6, zorder=0)
    axes.grid(axis="y" if is_trend else "x", linewidth=0.4, alpha=0.5)
    return shown


def _name_rows(axes: Any, panel: Panel, across: int) -> None:
    names = [_shortened(name) for name in panel.names] if len(panel.names) <= _MOST_NAMED else []
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(panel.names) - 0.5, -0.5)
    axes.set_xlabel(textwrap.fill(_on_one_line(panel.axis), 80 // across, max_lines=3))
    if not names and axes.get_subplotspec().is_first_col():
        axes.set_ylabel(f"{len(panel.names):,} rows, too many to name")


def _name_steps(axes: Any, panel: Panel, _: int) -> None:
    # Groups with no order cannot be guessed from their neighbours, so more of them are named.
    step = -(-len(panel.names) // (_MOST_TICKS if panel.is_joined else _MOST_NAMED))
    names = [_shortened(name) for name in panel.names[::step]]
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    is_crowded = max(map(len, names)) * len(names) > 75
    axes.set_xticks(range(0, len(panel.names), step), names, **(slant if is_crowded else {}))
    axes.set(xlabel=_shortened(panel.along or ""), ylabel=panel.axis, ylim=(0, None))
    axes.set_xlim(-0.5, len(panel.names) - 0.5)
