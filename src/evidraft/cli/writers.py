"""Commands that choose and tune a workspace's pretrained writer."""

from typing import TYPE_CHECKING, Annotated

import typer

import evidraft
from evidraft.cli.common import Folder

if TYPE_CHECKING:
    from evidraft.workspace.models.writer import Pretrained

app = typer.Typer(help="Let a pretrained model word the drafts.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def use(workspace: Folder, model: Annotated[str, typer.Argument(help="A Hugging Face name or a folder.")]) -> None:
    """Choose the writer. Its drafts pass the same check as evidraft's own."""
    _describe(evidraft.Workspace(workspace).writers().use(model))


@app.command()
def tune(workspace: Folder, epochs: Annotated[int, typer.Option(min=1, help="Passes over the reports.")] = 3) -> None:
    """Fine-tune the writer on the signed reports. It needs the extra 'lora'."""
    _describe(evidraft.Workspace(workspace).writers().tune(epochs))


@app.command()
def show(workspace: Folder) -> None:
    """Name the writer."""
    _describe(evidraft.Workspace(workspace).writers().current())


@app.command()
def remove(workspace: Folder) -> None:
    """Go back to evidraft's own writer alone, and delete any tuned weights."""
    evidraft.Workspace(workspace).writers().remove()
    _describe(None)


def _describe(writer: Pretrained | None) -> None:
    if writer is None:
        print("evidraft writes the drafts")
    else:
        print(
            f"{writer.model} writes the drafts" + (f", tuned on {writer.sentences} sentences" if writer.adapter else "")
        )
