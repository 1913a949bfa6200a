"""Draws the figure in docs/speed.md."""

import importlib

COLOURS = {
    "isobit": "#d1495b",
    "CUB": "#6a994e",
    "torch": "#30638e",
    "CuPy": "#edae49",
    "JAX": "#8d8d8d",
}


def draw(path: str, shares: dict[str, dict[str, float]], errors: dict[str, float]) -> None:
    pyplot = importlib.import_module("matplotlib.pyplot")
    pyplot.rcParams.update(
        {"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False}
    )
    figure, (speed, error) = pyplot.subplots(
        1, 2, figsize=(10, 6), width_ratios=(3, 1), layout="constrained"
    )
    for place, (name, colour) in enumerate(COLOURS.items()):
        bars = [
            (row + (place - 2) / 6, 100 * case[name])
            for row, case in enumerate(shares.values())
            if name in case
        ]
        if bars:
            speed.barh(*zip(*bars, strict=True), height=1 / 6, color=colour, label=name)
            error.bar(name, errors[name], color=colour)
    speed.set(xlim=(0, 100), xlabel="% of a copy", title="float32 cumsum, by shape and axis")
    speed.set_yticks(range(len(shares)), shares)
    speed.invert_yaxis()
    speed.legend(loc="lower right", frameon=False)
    error.set(title="Worst relative error\non 2^24 values")
    figure.savefig(path, metadata={"Date": None, "Creator": None})
