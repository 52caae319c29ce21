"""report.html: one file, with no script and nothing to fetch."""

from evidraft.experiments.plots import NAMES
from evidraft.experiments.results import Json
from evidraft.pages import data_address, rendered


def report_of(results: Json, plots: dict[str, bytes]) -> str:
    images = {name: data_address(content) for name, content in plots.items()}
    return rendered(__package__, "report.html", **results, plots=images, names=NAMES)
