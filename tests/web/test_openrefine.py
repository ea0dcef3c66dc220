"""The reconciliation service, driven by a real OpenRefine on loopback."""

import json
import shutil
import socket
import subprocess
import time

import httpx
import psutil
import pytest

from tests.web.servers import PATIENCE

OPENREFINE = shutil.which("openrefine")

pytestmark = [pytest.mark.slow, pytest.mark.skipif(OPENREFINE is None, reason="openrefine is not on PATH")]


@pytest.fixture
def refine(tmp_path):
    """Yields a function that sends OpenRefine one of its commands."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["-i", "127.0.0.1", "-p", str(port), "-d", tmp_path, "-m", "256M", "-x", "refine.headless=true"]
    with (
        psutil.Popen([OPENREFINE, *options], stdout=subprocess.DEVNULL) as process,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}/command/core/", timeout=PATIENCE, trust_env=False
        ) as client,
    ):

        def command(name, params=None, **body):
            token = client.get("get-csrf-token").json()["token"]
            if not body:
                return client.get(name, params=params)
            return client.post(name, params={**(params or {}), "csrf_token": token}, **body)

        def is_listening():
            assert process.poll() is None
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_until(is_listening)
            yield command
        finally:
            for each in (*process.children(recursive=True), process):
                each.kill()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_openrefine_reconciles_a_column_and_fetches_another(refine, server, known):
    entity, record = known
    table = "who,born,tax\n{first_name} {last_name},{date_of_birth},{ssn}\nZzyzxqq Vvwwq,,\n".format(**record)
    created = refine(
        "create-project-from-upload",
        files={"project-file": ("guests.csv", table)},
        data={"project-name": "guests", "format": "text/line-based/*sv"},
    )
    project = {"project": httpx.URL(created.headers["location"]).params["project"]}
    address = f"{server.address}reconcile"
    manifest = server.client.get(address).json()
    spaces = {name: manifest[name] for name in ("identifierSpace", "schemaSpace")}

    def apply(operation):
        operation["engineConfig"] = {"facets": [], "mode": "row-based"}
        refine("apply-operations", project, data={"operations": json.dumps([operation])})
        wait_until(lambda: not refine("get-processes", project).json()["processes"])
        return [row["cells"] for row in refine("get-rows", project).json()["rows"]]

    properties = [
        {"column": column, "propertyName": name, "propertyID": name}
        for column, name in (("born", "date_of_birth"), ("tax", "ssn"))
    ]
    config = {"mode": "standard-service", "service": address, "autoMatch": True, "columnDetails": properties}
    apply({"op": "core/recon", "columnName": "who", "config": config | spaces})
    wanted = {"properties": [{"id": "gender", "name": "gender"}]}
    found, nobody = apply(
        {"op": "core/extend-reconciled-data", "baseColumnName": "who", "columnInsertIndex": 1}
        | {"endpoint": address, "extension": wanted, **spaces}
    )
    recons = refine("get-rows", project).json()["pool"]["recons"]
    assert recons[found[0]["r"]]["m"]["id"] == str(entity)
    assert found[-1]["v"] == record["gender"]
    assert recons[nobody[0]["r"]]["j"] == "none"
