"""Commands that look after a workspace: its versions, reviewers, keywords, patients and backups."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import evidraft
from evidraft.cli.common import Folder, note_all, printable

if TYPE_CHECKING:
    from evidraft.workspace.forgetting import Forgotten

app = typer.Typer()
reviewers = typer.Typer(help="Give and revoke reviewers' tokens.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(reviewers, name="reviewers")

Name = Annotated[str, typer.Argument(help="The name that their reports are signed with.")]


@app.command()
def versions(workspace: Folder) -> None:
    """List the model versions."""
    from evidraft.cli.display import show_versions

    show_versions(evidraft.Workspace(workspace).versions())


@app.command()
def rollback(workspace: Folder, version: Annotated[int, typer.Argument(help="The version to use.")]) -> None:
    """Make another model version the live one."""
    evidraft.Workspace(workspace).roll_back(version)
    print(f"model {version} is live")


@app.command()
def rename(
    workspace: Folder,
    old: Annotated[str, typer.Argument(help="A keyword.")],
    new: Annotated[str, typer.Argument(help="Its new name, or another keyword to merge it into.")],
) -> None:
    """Rename a keyword, or merge two. The old name stays as a synonym."""
    keyword = evidraft.Workspace(workspace).rename_keyword(old, new)
    print(f"{keyword.name}: {'; '.join(keyword.synonyms)}")


@app.command()
def backup(workspace: Folder, out: Annotated[Path, typer.Argument(help="A folder that does not exist yet.")]) -> None:
    """Copy a workspace, even one that is being served."""
    evidraft.Workspace(workspace).back_up(out)
    print(f"backed up to {out}")


@app.command()
def forget(
    workspace: Folder,
    patient: Annotated[str, typer.Argument(help="As the worklist and exports name them.")],
    issuer: Annotated[str, typer.Option(help="Who gave the id, where several issuers have given the same.")] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be deleted.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Delete a patient whole, and replace every model version by one trained without them. It first shows what goes."""
    opened = evidraft.Workspace(workspace)
    for line in _described(opened.forget(patient, issuer, dry_run=True)):
        print(printable(line), file=sys.stdout if dry_run else sys.stderr)
    if dry_run:
        return
    if not yes:
        typer.confirm("Delete all this for good?", abort=True, err=True)
    forgotten = opened.forget(patient, issuer)
    note_all(forgotten.problems)
    model = f"model {forgotten.model} was trained without them" if forgotten.model else "there is no model"
    print(f"{forgotten.cases} cases deleted; {model}")


def _described(planned: Forgotten) -> Iterator[str]:
    yield "To be deleted:"
    yield f"  {planned.cases} cases, with {planned.reports} reports: {', '.join(planned.ids)}"
    if planned.keywords:
        yield f"  keywords that no other patient has: {'; '.join(planned.keywords)}"
    if planned.files:
        yield f"  {len(planned.files)} image files in the workspace that no other case uses"
    if planned.versions:
        yield f"  model versions: {', '.join(map(str, planned.versions))}"
    if planned.untuned:
        yield "  the writer's tuned weights; `evidraft writer tune` makes new ones"
    if planned.outside:
        yield f"{len(planned.outside)} of their image files are outside the workspace, and stay."


@reviewers.command()
def add(workspace: Folder, name: Name) -> None:
    """Print a new token, which replaces any that the reviewer had. They open the server's address with ?token=..."""
    print(evidraft.Workspace(workspace).reviewers().add(name))


@reviewers.command()
def revoke(workspace: Folder, name: Name) -> None:
    """End a reviewer's token at once. Their reports stay."""
    evidraft.Workspace(workspace).reviewers().revoke(name)
    print("revoked")


@reviewers.command("list")
def list_(workspace: Folder) -> None:
    """List the reviewers."""
    for name, active in evidraft.Workspace(workspace).reviewers().listed().items():
        print(name, "active" if active else "revoked", sep="\t")
