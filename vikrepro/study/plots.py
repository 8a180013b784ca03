"""The figures that several notebooks share."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from vikrepro.study.statistics import Gain


def use_style() -> None:
    """Set how tables and figures look in the notebooks."""
    pd.set_option("display.max_colwidth", None, "display.width", 200, "display.max_columns", 20)
    pd.set_option("display.float_format", "{:.2f}".format)
    plt.rcParams["figure.constrained_layout.use"] = True
    plt.rcParams["savefig.dpi"] = 110
    plt.rcParams["axes.spines.top"] = plt.rcParams["axes.spines.right"] = False


def picture_grid(rows: Sequence[Sequence[np.ndarray]], titles: Sequence[str], heading: str) -> Figure:
    """Draw rows of colour pictures, with values from 0 to 255, under column titles."""
    size = (0.72 * len(titles), 0.72 * len(rows) + 0.8)
    figure, axes = plt.subplots(len(rows), len(titles), figsize=size, squeeze=False)
    for panel in axes.flat:
        panel.set_axis_off()
    for panels, pictures in zip(axes, rows, strict=True):
        for panel, picture in zip(panels, pictures, strict=True):
            panel.imshow(np.clip(picture / 255, 0, 1), interpolation="nearest")
    for panel, title in zip(axes[0], titles, strict=True):
        panel.set_title(title.replace("_", "\n"), fontsize=8)
    figure.suptitle(heading)
    return figure


def rectangle_grid(boxes: np.ndarray, grid: int, shades: np.ndarray, labels: Sequence[str], heading: str) -> Figure:
    """Draw each (top, bottom, left, right) on a small grid of its own, shaded from 0 to 1, twenty to a row."""
    n_rows, pitch = -(-len(boxes) // 20), np.array([1.25, 1.75]) * grid
    figure, panel = plt.subplots(figsize=(10, 0.7 * n_rows + 0.5))
    for index, ((top, bottom, left, right), shade, label) in enumerate(zip(boxes, shades, labels, strict=True)):
        x, y = pitch * divmod(index, 20)[::-1]
        panel.add_patch(Rectangle((x + left, y + top), right - left, bottom - top, color=plt.get_cmap()(shade), lw=0))
        panel.add_patch(Rectangle((x, y), grid, grid, fill=False, color="grey", linewidth=0.6))
        panel.text(x + grid / 2, y + 1.1 * grid, label, ha="center", va="top", fontsize=7)
    panel.set(xlim=(-1, 20 * pitch[0]), ylim=(n_rows * pitch[1], -1), aspect="equal")
    panel.set_axis_off()
    figure.suptitle(heading, fontsize=10)
    return figure


def gain_plot(series: Mapping[str, Mapping[str, Gain]], heading: str) -> Figure:
    """Draw paired gains with their intervals: a line for each comparison, and a colour for each series."""
    names = list(next(iter(series.values())))
    figure, panel = plt.subplots(figsize=(8, 0.36 * len(names) + 1.5))
    for index, (label, gains) in enumerate(series.items()):
        gain, low, high = np.array([gains[name] for name in names]).T
        heights = np.arange(len(names)) + 0.25 * (index - (len(series) - 1) / 2)
        panel.errorbar(gain, heights, xerr=[gain - low, high - gain], fmt="o", capsize=2, label=label)
    panel.axvline(0, color="grey", linewidth=0.8)
    panel.set_yticks(range(len(names)), names)
    panel.set(xlabel="paired gain in accuracy (points, 95% interval)", ylim=(len(names) - 0.5, -0.5))
    figure.suptitle(heading, fontsize=10)
    if len(series) > 1:
        figure.legend(loc="outside lower center", ncols=len(series), frameon=False)
    return figure
