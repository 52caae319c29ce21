"""Running the application."""

import gc
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress

import torch
import uvicorn

from evidraft.errors import EvidraftError
from evidraft.parallel import HALF_THE_CORES
from evidraft.web.app import create_app
from evidraft.web.guard import LOOPBACK, Access
from evidraft.workspace import Workspace
from evidraft.workspace.reviewers import new_token, reviewer_name

YOUNG_OBJECTS = 20_000  # before a collection: more than an answer makes with 2,000 keywords, most of which end with it


def serve(
    workspace: Workspace, host: str, port: int, names: Sequence[str], reviewer: str, learn_every: int, encoder: str
) -> None:
    """Prints the address once it takes connections, and runs until it is interrupted."""
    access = Access(reviewer_name(reviewer), new_token(), {*LOOPBACK, *(name.lower() for name in (host, *names))})
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise EvidraftError(f"cannot listen on {host}, port {port}: {error.strerror}; see --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small reply waits 40 ms for an ACK
    torch.set_num_threads(HALF_THE_CORES)  # the other half is for updates
    app = create_app(workspace, access, learn_every, encoder)
    gc.freeze()  # or each full collection would stall a request while it goes through torch and the worklist
    gc.set_threshold(YOUNG_OBJECTS)
    if host not in LOOPBACK:
        print("warning: others can reach this server, and it does not encrypt: put TLS in front of it", file=sys.stderr)
    print(f"Reviewing as {access.owner}. Open this address; Ctrl+C stops the server.", file=sys.stderr)
    print(
        f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/?token={access.token}", flush=True
    )
    # An access log would hold the tokens.
    config = uvicorn.Config(app, log_level="warning", access_log=False, server_header=False, ws="none")
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
