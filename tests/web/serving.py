"""A real `evidraft serve` on loopback, and a simulated reviewer. The benchmarks use them too."""

import subprocess
import sys
import time
from contextlib import contextmanager

import httpx2 as httpx


class Served:
    def __init__(self, process, address):
        self.process, self.address = process, address
        self.origin, _, self.token = address.partition("/?token=")

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token or self.token}"}
        return httpx.Client(base_url=self.origin, headers=headers, timeout=120, trust_env=False)


@contextmanager
def serving(workspace, *options, **popen):
    command = [sys.executable, "-m", "evidraft", "serve", str(workspace), "--port=0", "--reviewer=owner", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            address = process.stdout.readline().strip()
            assert "?token=" in address, "the server did not start"
            yield Served(process, address)
        finally:
            process.terminate()


def ok(response):
    assert response.is_success, (response.status_code, response.text)
    return response.json() if response.content else None


def save(client, sheet, **changes):
    body = {"revision": sheet["revision"], "work": sheet["work"] | changes}
    return client.put(f"/api/cases/{sheet['ref']}/work", json=body)


def sign(client, sheet, text, despite_conflicts=False):
    drafts, model = sheet["suggestions"]["drafts"], sheet["suggestions"]["model"]
    work = sheet["work"] | {"text": text, "draft": drafts[0]["text"] if drafts else "", "model": model}
    body = {"revision": sheet["revision"], "work": work, "despite_conflicts": despite_conflicts}
    return client.post(f"/api/cases/{sheet['ref']}/sign", json=body)


def answer_questions(client, sheet, truth, count=8, times=None):
    """Answers the first question truthfully, `count` times over. `times` collects the seconds that each took."""
    for _ in range(count):
        for keyword in sheet["suggestions"]["questions"][:1]:
            answer = {"keyword": keyword, "reply": "yes" if keyword in truth else "no"}
            started = time.perf_counter()
            sheet = ok(save(client, sheet, answers=[*sheet["work"]["answers"], answer]))
            if times is not None:
                times.append(time.perf_counter() - started)
    return sheet


def wait_for_update(client):
    while (status := ok(client.get("/api/status")))["learning"]:
        time.sleep(0.2)
    return status
