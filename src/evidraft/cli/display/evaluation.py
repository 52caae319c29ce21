"""An evaluation as tables for a terminal."""

from collections.abc import Sequence
from dataclasses import asdict

from rich.console import Console

from evidraft.cli.display.cells import plain, table_of
from evidraft.learning.evaluation import Coverage, Evaluation
from evidraft.learning.evaluation.mistakes import DoubtfulLabel, Witness
from evidraft.learning.headings import COLUMNS, FIGURES, SOURCES, figure, percent

MOST_KEYWORDS, MOST_CASES = 25, 5


def show_evaluation(evaluation: Evaluation, in_full: bool = True) -> None:
    console = Console(highlight=False)
    source = SOURCES[evaluation.coverage.source]
    console.rule(f"Model {evaluation.model} on {evaluation.cases} cases of {source}", align="left")
    if in_full:
        _show_keywords(console, evaluation)
        _show_cases(console, evaluation)
        _show_coverage(console, evaluation.coverage)
    if effort := evaluation.effort:
        console.print(
            f"Keys a report: {effort.keys:.1f} ({effort.answering:.1f} to answer, {effort.editing:.1f} to edit). "
            f"That is {abs(effort.saved):.1f} {'fewer' if effort.saved >= 0 else 'more'} than the "
            f"{effort.template:.1f} with a template. Typing takes {effort.typing:.1f}."
        )
    for title, columns in (
        ("Keywords", {"Model": evaluation.keywords}),
        ("Text", {"First draft": evaluation.drafts, "Constant report": evaluation.constant_report}),
    ):
        if figures := {heading: asdict(column) for heading, column in columns.items() if column}:
            table = table_of(title, *figures)
            for name in next(iter(figures.values())):
                table.add_row(FIGURES[name], *(figure(column[name]) for column in figures.values()))
            console.print(table)
    if in_full:
        console.print("--html and --json give longer lists.")


def _show_keywords(console: Console, evaluation: Evaluation) -> None:
    table = table_of("Keyword", *COLUMNS.values())
    table.padding = (0, 0)  # to fit in 80 columns
    for score in evaluation.by_keyword[:MOST_KEYWORDS]:
        table.add_row(plain(score.keyword), *(figure(getattr(score, column)) for column in COLUMNS))
    if more := evaluation.by_keyword[MOST_KEYWORDS:]:
        table.caption = f"and {len(more)} with fewer errors"
    console.print(table if table.rows else "Keywords are scored on images, and the model saw none here.")


def _show_cases(console: Console, evaluation: Evaluation) -> None:
    errors = table_of("Worst errors", "Missed", "False", text_columns=3)
    for case in evaluation.worst_errors[:MOST_CASES]:
        lists = (", ".join(f"{k} {percent(p)}" for k, p in own.items()) for own in (case.missed, case.false_alarms))
        errors.add_row(*map(plain, (case.id, *lists)))
    labels = table_of("Labels to check", "Labelled", "But", text_columns=3)
    for witness in Witness:
        for label in [own for own in evaluation.doubtful_labels if own.witness == witness][:MOST_CASES]:
            given = f"{'with' if label.labelled else 'without'} {label.keyword}"
            labels.add_row(*map(plain, (label.id, given, _objection(label))))
    console.print(*(table for table in (errors, labels) if table.rows))


def _objection(label: DoubtfulLabel) -> str:
    if label.witness == Witness.REPORT:
        return f'the report says "{label.text}"'
    return f"the image gives it {percent(label.probability or 0)}"


def _show_coverage(console: Console, coverage: Coverage) -> None:
    for title, names, style in (
        ("Held-out patients", coverage.held_out, ""),
        ("Test patients", coverage.test, ""),
        ("Scored patients who are in training, so that the figures run high", coverage.in_training, "yellow"),
        ("Keywords that the model does not have", list(coverage.unknown_keywords), "yellow"),
    ):
        if names:
            console.print(plain(f"{title} ({len(names)}): {_some(names)}"), style=style)


def _some(names: Sequence[str]) -> str:
    return ", ".join([*names[:MOST_CASES], *["..."] * (len(names) > MOST_CASES)])
