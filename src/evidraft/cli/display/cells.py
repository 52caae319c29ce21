"""Users' words go into a table as Text, so that none is read as markup."""

from rich import box
from rich.table import Table
from rich.text import Text


def plain(text: str) -> Text:
    return Text("".join(character if character.isprintable() else " " for character in text))


def table_of(*headings: str, text_columns: int = 1) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for at, heading in enumerate(headings):
        table.add_column(heading, justify="left" if at < text_columns else "right")
    return table
