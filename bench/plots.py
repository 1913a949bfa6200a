"""Draws the figures of the README and docs/speed.md."""

import importlib
from pathlib import Path
from typing import Any, TypeAlias

Shares: TypeAlias = dict[str, dict[str, float]]
"""By case and library."""

Axes: TypeAlias = Any

COLOURS = {
    "isobit": "#d1495b",
    "CUB": "#6a994e",
    "cuRAND": "#a7c957",
    "torch": "#30638e",
    "CuPy": "#edae49",
    "JAX": "#8d8d8d",
}

HEADLINES = {
    "uniform, float32": "uniform",
    "normal, float32": "normal",
    "truncated, float32": "truncated\nnormal",
    "cumsum (268435456,), 0": "cumsum,\n1-D",
    "cumsum (2048, 131072), 1": "cumsum,\nrows",
    "cumsum (16384, 16384), 0": "cumsum,\ncolumns",
    "powc float32 2.2": "x^2.2",
}


def _axes(**options: object) -> Axes:
    pyplot = importlib.import_module("matplotlib.pyplot")
    pyplot.rcParams.update(
        {"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False}
    )
    return pyplot.subplots(layout="constrained", **options)[1]


def _bars(shares: Shares) -> dict[str, tuple[list[float], list[float]]]:
    """The places and heights of each library's bars, which are a fifth of a case wide."""
    bars: dict[str, tuple[list[float], list[float]]] = {}
    for row, case in enumerate(shares.values()):
        names = [name for name in COLOURS if name in case]
        for place, name in enumerate(names):
            places, heights = bars.setdefault(name, ([], []))
            places.append(row + (place - (len(names) - 1) / 2) / 5.5)
            heights.append(100 * case[name])
    return bars


def _save(axes: Axes, path: Path) -> None:
    axes.figure.savefig(path, metadata={"Date": None, "Creator": None})


def headlines(path: Path, card: str, shares: Shares) -> None:
    axes = _axes(figsize=(9, 2.8))
    for name, bars in _bars({case: shares[case] for case in HEADLINES}).items():
        drawn = axes.bar(*bars, width=1 / 5.5, color=COLOURS[name], label=name)
        axes.bar_label(drawn, fmt="%.0f", fontsize=8)
    axes.set(ylim=(0, 105), ylabel="% of a fill or a copy", title=f"float32 on an {card}")
    axes.set_xticks(range(len(HEADLINES)), HEADLINES.values())
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    _save(axes, path)


def cumsum(path: Path, shares: Shares, errors: dict[str, float]) -> None:
    speed, error = _axes(ncols=2, figsize=(10, 6), width_ratios=(3, 1))
    for name, bars in _bars(shares).items():
        speed.barh(*bars, height=1 / 5.5, color=COLOURS[name], label=name)
        error.bar(name, errors[name], color=COLOURS[name])
    speed.set(xlim=(0, 100), xlabel="% of a copy", title="float32 cumsum, by shape and axis")
    speed.set_yticks(range(len(shares)), shares)
    speed.invert_yaxis()
    speed.legend(loc="lower right", frameon=False)
    error.set(title="Worst relative error\non 2^24 values")
    _save(speed, path)
