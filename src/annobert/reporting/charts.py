"""Charts, as the data and layout that Plotly's script draws."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from annobert.annotators.verdicts import CARELESS, DIFFERENT, UNKNOWN
from annobert.support.arrays import Floats

Chart = dict[str, Any]

# Okabe and Ito's, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
FLAG_COLOURS = {
    UNKNOWN: "#aaaaaa",
    "no flag": "#009e73",
    DIFFERENT: "#0072b2",
    CARELESS: "#d55e00",
}
_MOST_NAMED = 12
_MOST_FIGURES = 150
_HOVER = "%{text}<br>%{customdata} votes<extra></extra>"
# In pixels: the plot on a phone, which is where dots have least room.
_PLOT, _DOT = np.array([260, 300]), 18


def as_text(values: Iterable[object], width: int = 40) -> list[str]:
    """Plotly reads its labels as HTML."""
    shortened = (str(v) if len(str(v)) <= width else f"{str(v)[: width - 1]}…" for v in values)
    return [html.escape(value, quote=False) for value in shortened]


def _chart(
    traces: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any], **more: Any
) -> Chart:
    axis = {"automargin": True, "gridcolor": "#8882", "zerolinecolor": "#8888", "fixedrange": True}
    layout = {
        "xaxis": axis | x,
        "yaxis": axis | y,
        "height": 440,
        "margin": {"t": 30, "r": 20, "b": 50, "l": 60},
        "font": {"family": "system-ui, sans-serif", "size": 13},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        "hovermode": "closest",
        # A swipe over a chart then scrolls the page.
        "dragmode": False,
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
    }
    return {"data": traces, "layout": layout | more}


def titled(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title, "standoff": 10}, **more}


def people(
    points: Floats,
    names: Sequence[str],
    kinds: Sequence[str],
    colours: dict[str, str],
    votes: Floats,
    axes: tuple[dict[str, Any], dict[str, Any]],
    stressed: str | None = None,
) -> Chart:
    """A dot for each annotator, larger with more votes, and named where there is room."""
    is_stressed, labels = np.array(kinds) == stressed, np.array(as_text(names), dtype=object)
    sizes = np.where(is_stressed, 16, 5 + 11 * np.sqrt(votes / votes.max()))
    pixels = (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-9) * _PLOT
    # Pointing at a stressed dot must name it, and not someone who is under it.
    is_under = ~is_stressed & (cdist(pixels, pixels[is_stressed]) < _DOT).any(axis=1)
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": f"{kind} ({kinds.count(kind):,})",
            "legendgroup": kind,
            "showlegend": not hidden,
            "x": points[among, 0].round(4),
            "y": points[among, 1].round(4),
            "text": labels[among],
            "customdata": votes[among],
            "marker": {"color": colour, "size": sizes[among].round(1), "opacity": 0.75},
            **({"hoverinfo": "skip"} if hidden else {"hovertemplate": _HOVER}),
        }
        for kind, colour in colours.items()
        for hidden in (True, False)
        if (among := (np.array(kinds) == kind) & (is_under == hidden)).any()
    ]
    # The page places these itself, since only it knows the plot's size.
    tags = [
        {"x": x, "y": y, "text": name}
        for (x, y), name in zip(points.round(4), as_text(names, 18), strict=True)
        if len(names) <= _MOST_NAMED
    ]
    return _chart(traces, *axes, showlegend=True) | {"tags": tags}


def heatmap(
    values: Floats, rows: Sequence[str], columns: Sequence[str], *, unit: str, reach: float
) -> Chart:
    """From -reach in orange to +reach in blue. An unknown cell is grey."""

    def axis(names: Sequence[str]) -> dict[str, Any]:
        ticks = {"tickvals": list(range(len(names))), "ticktext": as_text(names, 22)}
        return {**ticks, "showgrid": False, "zeroline": False, "tickfont": {"size": 11}}

    has_figures = values.size <= _MOST_FIGURES
    trace = {
        "type": "heatmap",
        # Adding zero turns -0 into 0.
        "z": values.round(2) + 0.0,
        "text": [[f"{row}, {column}" for column in as_text(columns)] for row in as_text(rows)],
        "zmin": -reach,
        "zmax": reach,
        "colorscale": [[0, "#d55e00"], [0.5, "#ffffff"], [1, "#0072b2"]],
        "showscale": not has_figures,
        "colorbar": {"title": {"text": unit}, "thickness": 12},
        "xgap": 1,
        "ygap": 1,
        "hoverongaps": False,
        "hovertemplate": "%{text}: %{z}<extra></extra>",
        "textfont": {"size": 10},
        "texttemplate": "%{z}" if has_figures else "",
    }
    height = int(np.clip(160 + 17 * len(rows), 340, 860))
    y = axis(rows) | {"autorange": "reversed"}
    chart = _chart([trace], axis(columns), y, height=height, plot_bgcolor="rgba(128,128,128,0.3)")
    # On a screen that is narrower than this, it scrolls sideways.
    return chart | {"least_width": min(110 + 24 * len(columns), 640)}


def lines(
    series: Mapping[str, tuple[Floats, Floats]], x: str, y: str, *, diagonal: bool = False
) -> Chart:
    """Shares against shares."""
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers" if diagonal else "lines",
            "name": as_text([name])[0],
            "x": across.round(4),
            "y": up.round(4),
            "line": {"color": COLOURS[at % len(COLOURS)]},
        }
        for at, (name, (across, up)) in enumerate(series.items())
    ]
    shape = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1}
    shapes = [shape | {"line": {"color": "#777", "dash": "dot", "width": 1.5}}]
    share = {"range": [-0.01, 1.02], "tickformat": ".0%"}
    return _chart(traces, titled(x, **share), titled(y, **share), shapes=shapes, showlegend=True)
