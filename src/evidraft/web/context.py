"""What a route can ask for."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Path, Request

from evidraft.web.background import Background
from evidraft.workspace import Workspace
from evidraft.workspace.review.desk import Desk


@dataclass(frozen=True)
class Services:
    workspace: Workspace
    desk: Desk
    background: Background


async def _services(request: Request) -> Services:
    return request.app.state.services


async def _reviewer(request: Request) -> str:
    return request.state.reviewer


Served = Annotated[Services, Depends(_services)]
Reviewer = Annotated[str, Depends(_reviewer)]
Ref = Annotated[str, Path(pattern="^[0-9a-f]{16}$", description="A case's `ref`, which says nothing of the patient.")]
