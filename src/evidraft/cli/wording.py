"""Commands that decide how drafts are worded: keywords, wordings and usual reports."""

from pathlib import Path
from typing import Annotated

import typer

import evidraft
from evidraft.cli.common import Folder

app = typer.Typer()
keywords, wordings, usual = (
    typer.Typer(help=text, no_args_is_help=True, rich_markup_mode=None)
    for text in (
        "List and delete keywords, and drop their synonyms.",
        "List, approve, veto and edit the wordings that were learned.",
        "List, set, approve and veto what 'rest normal' writes.",
    )
)
for name, group in {"keywords": keywords, "wordings": wordings, "usual": usual}.items():
    app.add_typer(group, name=name)

KeywordArgument = Annotated[str, typer.Argument(help="A keyword.")]
PhraseArgument = Annotated[str, typer.Argument(help="One of its wordings.")]
Kind = Annotated[list[str] | None, typer.Option(metavar="KEYWORD", help="A modality or region. Default: any study.")]


@keywords.command("list")
def list_keywords(workspace: Folder) -> None:
    """List the keywords."""
    from evidraft.cli.display import show_rows

    rows = [(k.name, k.role, k.code, "; ".join(k.synonyms)) for k in evidraft.Workspace(workspace).keywords()]
    show_rows(("Keyword", "Role", "Code", "Synonyms"), rows)


@keywords.command()
def delete(workspace: Folder, keyword: KeywordArgument) -> None:
    """Stop asking about, reading, writing and exporting a keyword. Reports keep their text."""
    evidraft.Workspace(workspace).delete_keyword(keyword)
    print("deleted")


@keywords.command()
def drop_synonym(workspace: Folder, keyword: KeywordArgument, synonym: PhraseArgument) -> None:
    """Stop reading and writing a synonym or a narrower term."""
    evidraft.Workspace(workspace).drop_synonym(keyword, synonym)
    print("dropped")


@wordings.command("list")
def list_wordings(workspace: Folder) -> None:
    """List the wordings. Those that wait for a decision come first."""
    from evidraft.cli.display import show_rows

    rows = [(w.keyword, w.phrase, w.state, w.example) for w in evidraft.Workspace(workspace).wordings().listed()]
    show_rows(("Keyword", "Wording", "State", "Example"), rows)


@wordings.command()
def approve(workspace: Folder, keyword: KeywordArgument, phrase: PhraseArgument) -> None:
    """Let any draft use a wording."""
    evidraft.Workspace(workspace).wordings().approve(keyword, phrase)
    print("approved")


@wordings.command()
def veto(workspace: Folder, keyword: KeywordArgument, phrase: PhraseArgument) -> None:
    """Keep a wording out of every draft."""
    evidraft.Workspace(workspace).wordings().veto(keyword, phrase)
    print("vetoed")


@wordings.command()
def edit(
    workspace: Folder,
    keyword: KeywordArgument,
    phrase: PhraseArgument,
    new: Annotated[str, typer.Argument(help="Your own.")],
) -> None:
    """Veto a wording, and have notes use yours."""
    evidraft.Workspace(workspace).wordings().edit(keyword, phrase, new)
    print("edited")


@usual.command("list")
def list_usual(workspace: Folder) -> None:
    """Show each kind of study's usual report."""
    from evidraft.cli.display import show_rows

    reports = evidraft.Workspace(workspace).wordings().usual_reports()
    show_rows(("Kind", "State", "Report"), [(", ".join(own.kind) or "any", own.state, own.text) for own in reports])


@usual.command("set")
def set_usual(
    workspace: Folder,
    template: Annotated[Path, typer.Argument(help="A text file with your normal report.")],
    kind: Kind = None,
) -> None:
    """Make your own normal template the usual report, creating the workspace if need be."""
    from evidraft.formats.rows import read_text

    text = read_text(template)
    evidraft.Workspace(workspace).wordings(create=True).set_usual(text, kind or ())
    print("set")


@usual.command("approve")
def approve_usual(workspace: Folder, kind: Kind = None) -> None:
    """Keep the learned report as it is now, whatever later versions learn."""
    print(evidraft.Workspace(workspace).wordings().approve_usual(kind or ()).text)


@usual.command("veto")
def veto_usual(workspace: Folder, kind: Kind = None) -> None:
    """Write no routine lines."""
    evidraft.Workspace(workspace).wordings().veto_usual(kind or ())
    print("vetoed")


@usual.command()
def reset(workspace: Folder, kind: Kind = None) -> None:
    """Go back to the learned report."""
    evidraft.Workspace(workspace).wordings().reset_usual(kind or ())
    print("reset")
