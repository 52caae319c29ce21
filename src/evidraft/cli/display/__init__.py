"""Results as tables for a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from evidraft.cli.display.cells import plain, table_of
from evidraft.learning.headings import figure, percent

if TYPE_CHECKING:
    from evidraft.demo import Demo
    from evidraft.drafting.results import Draft, Result
    from evidraft.workspace.labelling import Labelled
    from evidraft.workspace.models.versions import Version


def show_result(result: Result, out: TextIO | None = None) -> None:
    from evidraft.drafting.results import OWN_WRITER

    console = Console(file=out)
    console.rule(plain(f"{result.id} (model {result.model})"), align="left")
    if result.unfamiliar:
        console.print(
            "Unfamiliar: this image is unlike those the model learned from. Only answers are drafted.", style="yellow"
        )
    if 0 < len(result.seen) < result.views:
        console.print(f"The model saw {len(result.seen)} of {result.views} views.")
    table = table_of("Keyword", "State", "Probability", "Vacuity", "Dissonance", "Question", text_columns=2)
    for name, opinion in sorted(result.keywords.items(), key=lambda item: -item[1].probability):
        if name in result.questions or opinion.state in ("confirmed", "predicted"):
            figures = (f"{own:.2f}" for own in (opinion.probability, opinion.vacuity, opinion.dissonance))
            table.add_row(
                plain(name),
                opinion.state,
                *figures,
                str(result.questions.index(name) + 1) if name in result.questions else "",
            )
    console.print(table)
    for number, draft in enumerate(result.drafts, 1):
        author = plain(f" by {draft.writer}") if any(d.writer != OWN_WRITER for d in result.drafts) else ""
        console.print(Text.assemble((f"Draft {number}", "bold"), author, ": ", _marked(draft)))
    if not result.drafts:
        console.print(
            "No draft: nothing is sure enough to write yet. Give findings with --say or --yes, and add --rest-normal."
        )
    console.print()


def show_findings(labelled: Labelled) -> None:
    parts = (f"{f.keyword} ({', '.join(dict.fromkeys([f.status.value, *f.qualifiers]))})" for f in labelled.findings)
    print(plain(f"{labelled.id}: {'; '.join(parts) or 'no findings'}").plain)


def show_rows(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = table_of(*headings, text_columns=len(headings))
    for row in rows:
        table.add_row(*map(plain, row))
    Console().print(table if rows else "There are none.")


def show_versions(versions: list[Version]) -> None:
    table = table_of("Version", "Made (UTC)", "Outcome", "Cases", "F1", "ROUGE-L", "Keys", text_columns=3)
    for version in versions:
        record, quality = version.record, version.record.quality
        figures = (quality.f1, quality.rouge_l, quality.keys and round(quality.keys)) if quality else (None, None, None)
        table.add_row(
            f"{version.number} live" if version.live else str(version.number),
            f"{record.created:%Y-%m-%d %H:%M}",
            record.reason if record.promoted else f"refused: {record.reason}",
            *map(figure, (record.cases, *figures)),
        )
    Console().print(table if versions else "There is no model yet.")


def show_demo(demo: Demo) -> None:
    from evidraft.cli.display.evaluation import show_evaluation

    console = Console()
    console.print(demo.notice + "\n", style="yellow")
    show_evaluation(demo.evaluation, in_full=False)
    for case in demo.showcases:
        console.rule(plain(case.answered.id), align="left")
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold", no_wrap=True)
        table.add_row("Truth", "; ".join(case.truth))
        table.add_row(
            "Before", _marked(case.before.drafts[0]) if case.before.drafts else "(nothing is sure enough to write)"
        )
        table.add_row(
            "Questions",
            ", ".join(f"{name} {percent(case.before.keywords[name].probability)}" for name in case.before.questions),
        )
        table.add_row("Yes to", "; ".join(case.answered.yes) or "none")
        table.add_row("After", _marked(case.after.drafts[0]) if case.after.drafts else "")
        console.print(table, "")
    console.print("Underlined words rest on a prediction and not on an answer. Now try your own answers:")
    image = demo.showcases[0].answered.images[0] if demo.showcases else "IMAGE"
    console.print(
        plain(f'  evidraft draft {demo.workspace} {image} --say "{demo.example_answer}" --rest-normal'), soft_wrap=True
    )


def _marked(draft: Draft) -> Text:
    text = Text("\n").join(map(plain, draft.text.split("\n")))
    for span in draft.spans:
        if span.state in ("predicted", "absent"):
            text.stylize("underline", span.start, span.end)
    for span in draft.unapproved:
        text.stylize("yellow", span.start, span.end)
    if draft.unapproved:
        text.append("  (in a wording that nobody has approved: see `evidraft wordings`)", "yellow")
    return text if draft.checked else text.append("  (fails the check)", "red")
