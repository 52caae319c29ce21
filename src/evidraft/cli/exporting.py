"""The command that sends reports out."""

from typing import Annotated

import typer

import evidraft
from evidraft.cli.common import Folder, Timeout, finish, place
from evidraft.formats.reports import Format


def export(
    workspace: Folder,
    form: Annotated[Format, typer.Option("--format", help="The form of the reports.")],
    out: Annotated[
        str,
        typer.Option(
            metavar="PATH", help="A file for a table or a FHIR bundle (.json); else a folder, or a DICOMweb address."
        ),
    ],
    drafts: Annotated[
        bool, typer.Option("--drafts", help="Add the unsigned cases' drafts, marked unverified.")
    ] = False,
    labels: Annotated[
        bool, typer.Option("--labels", help="Add the unsigned cases' answers and keywords to a table.")
    ] = False,
    organization: Annotated[str, typer.Option(help="Who verifies a DICOM SR. Default: the images' institution.")] = "",
    timeout: Timeout = 30,
) -> None:
    """Write the signed reports for other tools to read."""
    outcome = evidraft.Workspace(workspace).export(form, place(out, timeout, {}), drafts, organization, labels)
    finish(
        f"{outcome.signed} signed, {outcome.drafts} unverified" + f", {outcome.labelled} unsigned" * labels,
        outcome.problems,
    )
