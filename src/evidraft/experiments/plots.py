"""The report's plots, drawn from the results alone."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from evidraft.experiments.plan import Strategy
from evidraft.experiments.results import Json
from evidraft.pages import panels_of, png_of

NAMES = {
    "f1": "Keyword F1",
    "map": "mAP",
    "finding_f1": "Finding F1",
    "log_loss": "Log loss",
    "bleu4": "BLEU-4",
    "rouge_l": "ROUGE-L",
    "meteor_stem": "METEOR (stems)",
}
# Okabe and Ito's colours, and a marker each, for readers who cannot tell colours apart.
_LOOKS: dict[str, Json] = {
    Strategy.EVIDENTIAL: {"color": "#0072b2", "marker": "o", "linewidth": 2.4, "zorder": 3},
    Strategy.VANILLA: {"color": "#56b4e9", "marker": "v"},
    Strategy.DROPOUT: {"color": "#009e73", "marker": "s"},
    Strategy.BAYES: {"color": "#cc79a7", "marker": "D"},
    Strategy.RANDOM: {"color": "#d55e00", "marker": "x"},
    Strategy.FULL: {"color": "#333333", "marker": ".", "linestyle": "--"},
}
_STAGES = {"before": "#e69f00", "after": "#0072b2"}


def plots_of(results: Json) -> dict[str, bytes]:
    """PNG files by name."""
    arms, details = [arm for arm in results["summary"] if not arm["ablation"]], results["details"]
    figures = {"learning": _learning(arms), "uncertainty": _uncertainty(details)}
    if asking := [arm for arm in arms if arm["f1_by_answers"]]:
        figures["answers"] = _answers(asking)
    return {name: png_of(figure) for name, figure in figures.items()}


def _learning(arms: Sequence[Json]) -> Figure:
    drawn = [name for name in ("map", "f1", "rouge_l", "meteor_stem") if arms[0]["rounds"][0][name]]
    figure, panels = panels_of(len(drawn) // 2, 2)
    for name, panel in zip(drawn, panels, strict=True):
        for arm in arms:
            panel.plot([own[name]["mean"] for own in arm["rounds"]], label=arm["name"], **_LOOKS[arm["name"]])
        panel.set(xlabel="Round", ylabel=NAMES[name])
        panel.locator_params(axis="x", integer=True)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(arms), frameon=False)
    return figure


def _answers(arms: Sequence[Json]) -> Figure:
    figure, [panel] = panels_of(1, 1)
    for arm in arms:
        curve = arm["f1_by_answers"]
        panel.plot(list(map(int, curve)), list(curve.values()), label=arm["name"], **_LOOKS[arm["name"]])
    panel.set(xlabel="Answers on a test case", ylabel=NAMES["f1"])
    panel.legend(frameon=False)
    return figure


def _uncertainty(details: Json) -> Figure:
    figure, (reliability, histogram) = panels_of(1, 2)
    reliability.plot([0, 1], [0, 1], color="#999999", linewidth=1)
    for stage, colour in _STAGES.items():
        bins, vacuity = details["calibration"][stage], details["vacuity"][stage]
        label = f"{stage} learning: error {bins['error']:.3f}"
        reliability.plot(bins["probability"], bins["observed"], color=colour, marker="o", label=label)
        label = f"{stage} learning: mean {vacuity['mean']:.3f}"
        histogram.stairs(vacuity["share"], vacuity["edges"], color=colour, linewidth=1.8, label=label)
    reliability.set(xlabel="Predicted probability", ylabel="Share that hold")
    histogram.set(xlabel="Vacuity", ylabel="Share of predictions", xscale="log", ymargin=0.3)
    for panel in (reliability, histogram):
        panel.legend(frameon=False, loc="upper left")
    return figure
