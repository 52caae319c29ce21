"""The poster's plot of tags sorted by MMCS."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

MOST_NAMES = 80  # along the axis; with more tags, only every so many are named


def plot_tags(mmcs: Mapping[str, float], mcs: Mapping[str, Sequence[float]]) -> Figure:
    tags = sorted(mmcs, key=lambda tag: (mmcs[tag], tag))
    places, every = range(len(tags)), len(tags) // MOST_NAMES + 1
    quartiles = np.array([np.quantile(mcs.get(tag, [mmcs[tag]]), [0.25, 0.75]) for tag in tags]).reshape(-1, 2)
    figure = Figure(figsize=(4 + 0.1 * min(len(tags), MOST_NAMES), 4), layout="constrained")
    axes = figure.subplots()
    axes.vlines(places, quartiles[:, 0], quartiles[:, 1], color="#a8c4e0", linewidth=4, label="middle half of MCS")
    axes.plot(places, [mmcs[tag] for tag in tags], "o", color="#17497a", markersize=3, label="MMCS")
    axes.set_xticks(places[::every], tags[::every], rotation=90, fontsize=8, parse_math=False)
    axes.set(title="Tags sorted by median maximum cosine similarity", ylabel="cosine similarity", ylim=(0, 1.03))
    axes.margins(x=0.01)
    axes.legend(loc="lower right", frameon=False)
    return figure
