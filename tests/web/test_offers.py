"""The pretrained writer's route. Its draft in the page is tested with the page."""

import shutil
import time

from families import saved_writer
from web.serving import ok


def test_a_writer_that_fails_is_reported_and_reviewing_goes_on(client, workspace, tmp_path):
    sheet = ok(client.post("/api/next"))
    route, work = f"/api/cases/{sheet['ref']}/pretrained", {"answers": [{"keyword": "nodule", "reply": "yes"}]}
    assert client.post(route, json=work).json() is None
    workspace.writers().use(saved_writer(tmp_path / "mine"))
    shutil.rmtree(tmp_path / "mine")

    assert ok(client.post(route, json=work)) == {"writer": "mine", "writing": True, "draft": None, "problem": None}
    assert ok(client.post(f"/api/cases/{sheet['ref']}/open"))["suggestions"] == sheet["suggestions"]
    while (offer := ok(client.post(route, json=work)))["writing"]:
        time.sleep(0.2)
    assert offer["draft"] is None and "cannot be loaded" in offer["problem"]
