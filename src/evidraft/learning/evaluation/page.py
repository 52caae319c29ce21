"""An evaluation as one HTML file. Users' words are in its text alone, and never in a plot."""

import io
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from evidraft.errors import EvidraftError, ImageError
from evidraft.files import save
from evidraft.images.pixels import read_image
from evidraft.learning import headings
from evidraft.learning.evaluation import Evaluation
from evidraft.learning.evaluation.keywords import KeywordScore
from evidraft.learning.evaluation.text import Keystrokes
from evidraft.learning.metrics import Calibration
from evidraft.pages import data_address, panels_of, png_of, rendered

BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#999999"
THUMBNAIL = 320  # px


def save_page(evaluation: Evaluation, path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):  # so that a slip cannot overwrite the table
        raise EvidraftError(f"{path} is not the name of a page: it must end in .html")
    figures = {
        "keywords": evaluation.calibration and _keywords(evaluation.by_keyword, evaluation.calibration),
        "effort": evaluation.effort and _effort(evaluation.effort),
    }
    plots = {name: data_address(png_of(figure)) for name, figure in figures.items() if figure}
    images = {case.image for case in (*evaluation.worst_errors, *evaluation.doubtful_labels) if case.image}
    pictures = {image: _thumbnail(Path(image)) for image in images}
    page = rendered(__package__, "page.html", **vars(evaluation), plots=plots, pictures=pictures, headings=headings)
    save(path, page.encode(errors="replace"))


def _keywords(scores: Sequence[KeywordScore], bins: Calibration) -> Figure:
    figure, (ranking, reliability) = panels_of(1, 2)
    points = [(score.holds, score.auroc) for score in scores if score.auroc is not None]
    ranking.plot([holds for holds, _ in points], [auroc for _, auroc in points], "o", color=BLUE, alpha=0.7)
    ranking.axhline(0.5, color=GREY, linewidth=1)
    most = max((holds for holds, _ in points), default=1)
    ranking.set(
        xlabel="Cases in which a keyword holds", ylabel="Its AUROC", xlim=(0.8, max(12, 1.5 * most)), xscale="log"
    )
    ranking.xaxis.set(major_formatter=StrMethodFormatter("{x:.0f}"), minor_formatter=NullFormatter())
    reliability.plot([0, 1], [0, 1], color=GREY, linewidth=1)
    reliability.plot(bins.probability, bins.observed, color=BLUE, marker="o")
    reliability.set(xlabel="Predicted probability", ylabel="Share that hold")
    return figure


def _effort(effort: Keystrokes) -> Figure:
    figure, [panel] = panels_of(1, 1)
    figure.set_size_inches(7, 2.1)
    ways = ["Typing", "With a template", "With evidraft"]
    panel.barh(ways[:2], [effort.typing, effort.template], color=GREY)
    panel.barh(ways[2], effort.answering, color=BLUE, label="answering")
    panel.barh(ways[2], effort.editing, left=effort.answering, color=ORANGE, label="editing")
    panel.set(xlabel="Keys a report")
    panel.invert_yaxis()
    figure.legend(loc="outside right lower", frameon=False)
    return figure


def _thumbnail(path: Path) -> str | None:
    """None for an image that has gone since its features were kept."""
    try:
        picture, file = read_image(path), io.BytesIO()
    except ImageError:
        return None
    picture.thumbnail((THUMBNAIL, THUMBNAIL))
    picture.info.clear()  # a JPEG's comment would be copied
    picture.save(file, "jpeg", quality=85)
    return data_address(file.getvalue(), "jpeg")
