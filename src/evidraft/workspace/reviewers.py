"""Named reviewers and their tokens. Only a token's digest is kept."""

import hashlib
import secrets

from sqlalchemy import Engine, select, update
from sqlalchemy.dialects.sqlite import insert as upsert

from evidraft.errors import EvidraftError, NotFoundError
from evidraft.workspace.storage.database import begun
from evidraft.workspace.storage.schema import reviewers, work

LONGEST_NAME = 64


def new_token() -> str:
    return secrets.token_urlsafe(32)


def reviewer_name(name: str) -> str:
    name = " ".join(name.split())
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise EvidraftError(f"a reviewer's name has 1 to {LONGEST_NAME} printable characters")
    return name


class Reviewers:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add(self, name: str) -> str:
        """Gives the reviewer's new token. Any earlier one stops working."""
        token = new_token()
        values = {"token_digest": _digest(token)}
        added = upsert(reviewers).values(name=reviewer_name(name), **values)
        with begun(self._engine, writing=True) as connection:
            connection.execute(added.on_conflict_do_update(["name"], set_=values))
        return token

    def revoke(self, name: str) -> None:
        """It takes effect at the next request, and frees the case that they hold."""
        name = reviewer_name(name)
        with begun(self._engine, writing=True) as connection:
            if not connection.execute(update(reviewers).filter_by(name=name).values(token_digest=None)).rowcount:
                raise NotFoundError(f"the workspace has no reviewer '{name}'")
            connection.execute(update(work).filter_by(holder=name).values(holder=None))

    def listed(self) -> dict[str, bool]:
        """Each name, and whether its token works."""
        with begun(self._engine) as connection:
            return {name: bool(digest) for name, digest in connection.execute(select(reviewers).order_by("name"))}

    def named_by(self, token: str) -> str | None:
        with begun(self._engine) as connection:
            return connection.execute(select(reviewers.c.name).filter_by(token_digest=_digest(token))).scalar()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
