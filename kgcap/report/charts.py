"""Training curves, and the plot of a study."""

import io
from collections.abc import Mapping
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kgcap.metrics.bootstrap import Gain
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
        return data_url(_as_svg(figure), "svg+xml")


def gains_chart(gains: Mapping[str, Gain], is_lambda: bool) -> bytes:
    """Each variant's gain over the first, with its interval: along lambda, or side by side."""
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(5.2, 2.6), layout="constrained")
        axes, colour = figure.subplots(), _COLOURS["xe"]
        places: Any = [float(k) if is_lambda else k.replace(", ", ",\n") for k in gains]
        middles, lows, highs = zip(*gains.values(), strict=True)
        axes.axhline(0, color="#8a9099", linewidth=0.8)
        axes.vlines(places, lows, highs, color=colour)
        axes.plot(places, middles, "o-" if is_lambda else "o", color=colour)
        axes.set(xlabel="lambda" if is_lambda else "", ylabel="Gain in test CIDEr (95%)")
        return _as_svg(figure)


def _as_svg(figure: Figure) -> bytes:
    figure.savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})
    return content.getvalue()
