"""Training curves."""

import io
from collections.abc import Mapping

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kgcap.report.pictures import data_url

Curve = Mapping[int, float]
"""A value for each epoch."""

_COLOURS = {"xe": "#2563a8", "scst": "#c2570c"}
_STYLE = {
    "svg.hashsalt": "kgcap",  # Its ids are random otherwise.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a9099",
    "font.size": 9,
}


def chart(curves: Mapping[str, Curve], kept: Mapping[str, int]) -> str:
    """One figure's curve in each phase, with a ring on the epoch that was kept."""
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(3.2, 2.3), layout="constrained")
        axes = figure.subplots()
        for phase, curve in curves.items():
            colour = _COLOURS[phase]
            axes.plot(list(curve), list(curve.values()), ".-", color=colour, label=phase.upper())
            axes.plot(kept[phase], curve[kept[phase]], "o", ms=10, mfc="none", color=colour)
        axes.set_xlabel("epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(axis="y", color="#e6e8eb")
        axes.legend(frameon=False)
        figure.savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})
    return data_url(content.getvalue(), "svg+xml")
