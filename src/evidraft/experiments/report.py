"""report.html: one file, with no script and nothing to fetch."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from evidraft.experiments.plots import NAMES
from evidraft.experiments.results import Json


def report_of(results: Json, plots: dict[str, bytes]) -> str:
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    images = {name: "data:image/png;base64," + b64encode(content).decode() for name, content in plots.items()}
    return pages.get_template("report.html").render(results, plots=images, names=NAMES)
