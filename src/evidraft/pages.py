"""Reports as HTML files that need no other file, and their plots."""

import io
from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def rendered(package: str, template: str, /, **values: object) -> str:
    """Every value is escaped."""
    pages = Environment(loader=PackageLoader(package, "."), autoescape=True, undefined=StrictUndefined)
    return pages.get_template(template).render(values)


def data_address(image: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{b64encode(image).decode()}"


def panels_of(rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(1.5 + 3.75 * columns, 0.6 + 2.8 * rows), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#eeeeee")
        panel.set_axisbelow(True)
    return figure, panels


def png_of(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110, metadata={"Software": None})
    return file.getvalue()
