import json
import os
import re
import subprocess
import sys

import httpx
import pytest

from samewise.tables import limits
from tests.web.servers import PATIENCE, serving

PLACES = [
    "",
    "health",
    "entity/1",
    "entities",
    "reconcile",
    "openapi.json",
    "static/app.js",
    "download/entities.csv",
]
SHARED = ("reconcile", "static/app.js")  # OpenRefine's page may use these

pytestmark = pytest.mark.slow


def test_only_this_computer_can_connect_by_default(server):
    assert server.origin.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("place", PLACES)
def test_nothing_is_served_without_the_whole_token(server, place):
    assert server.client.get(place).status_code == 200
    for start in ("", f"/{server.token[:-1]}", f"/{server.token}x", "/é"):
        reply = server.client.get(f"{server.origin}{start}/{place}")
        assert reply.status_code == 401
        assert "access-control-allow-origin" not in reply.headers


def test_the_address_works_without_its_last_slash(server):
    assert server.client.get(server.address[:-1], follow_redirects=True).url == server.address


def test_the_token_can_be_a_header(server):
    def status(token):
        return server.client.get(
            f"{server.origin}/health", headers={"Authorization": f"Bearer {token}"}
        ).status_code

    assert (status(server.token), status("wrong")) == (200, 401)


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:1", 200), ("other.test", 400), ("127.0.0.1.other.test", 400), ("[", 400)],
)
def test_a_name_that_is_not_ours_is_refused(server, host, status):
    assert server.client.get("health", headers={"Host": host}).status_code == status


@pytest.mark.parametrize("origin", ["http://other.test", "null", "http://127.0.0.1:1"])
def test_another_page_is_refused_even_with_the_token(server, origin):
    for method, place in (("POST", "add"), ("POST", "update"), ("GET", "entity/1"), ("OPTIONS", "lookup")):
        reply = server.client.request(method, place, headers={"Origin": origin})
        assert reply.status_code == 403
        assert "access-control-allow-origin" not in reply.headers


@pytest.mark.parametrize("place", [*PLACES, "nowhere"])
def test_no_reply_is_cached_or_passes_on_the_address(server, place):
    headers = server.client.get(place).headers
    assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")
    assert headers["content-security-policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["content-security-policy"]
    assert "set-cookie" not in headers
    assert ("frame-ancestors 'none'" in headers["content-security-policy"]) == (place not in SHARED)


@pytest.mark.parametrize(
    ("place", "kind"),
    [("lookup", "json"), ("reconcile", "x-www-form-urlencoded"), ("columns", "x-www-form-urlencoded")],
)
def test_a_large_body_is_refused_whether_or_not_its_length_is_declared(server, place, kind):
    chunks = [b"a=" + b"a" * 100_000 + b"&"] * (limits.BODY_BYTES // 100_000 + 1)
    for body in (b"".join(chunks), iter(chunks)):
        reply = server.client.post(place, content=body, headers={"Content-Type": f"application/{kind}"})
        assert reply.status_code == 413


def test_a_large_batch_is_refused_by_its_limit(server):
    too_many = range(limits.LOOKUPS + 1)
    for limit, reply in (
        (limits.LOOKUPS, server.client.post("lookup/batch", json={"records": ["a" for _ in too_many]})),
        (
            limits.LOOKUPS,
            server.client.post("reconcile", data={"queries": json.dumps({n: {} for n in too_many})}),
        ),
        (limits.ADDITIONS, server.client.post("add", json={"records": [{}] * (limits.ADDITIONS + 1)})),
    ):
        assert reply.status_code == 422
        assert f"at most {limit} items" in reply.json()["detail"]


FAULTS = """
from samewise.project.project import Project
def fail(project, given, *rest):
    raise ValueError(given, "Quibble" + "worth")
Project.lookup = Project.update = fail
"""


def test_records_and_the_token_stay_out_of_the_log_even_after_a_fault(folder):
    secret, token = "Quibbleworth", "a-token-of-my-own-choosing"
    with serving(folder, first=FAULTS, SAMEWISE_TOKEN=token) as server:
        client = server.client
        assert server.token == token
        assert client.get("entities", params={"q": secret}).status_code == 200
        assert client.post("lookup", json={secret: secret}).status_code == 422
        broken = {"Content-Type": "multipart/form-data; boundary=b"}
        assert client.post("upload", content=secret, headers=broken).status_code == 400
        client.post("update")
        reply = client.post("lookup", json={"record": secret})
        assert (reply.status_code, secret in reply.text) == (500, False)
        while client.get("health").json()["updating"]:
            pass
    assert server.status == 0
    assert len(re.findall(r"in fail\nValueError", server.said)) == 2
    assert secret not in server.said
    assert token not in server.said


def test_a_name_can_be_allowed(tmp_path):
    with serving(tmp_path / "new", "--allow-host", "Desk.test") as server:
        assert server.client.get("health", headers={"Host": "desk.test:1"}).json()["status"] == "no results"
        assert server.client.post("lookup", json={"record": "Ann"}).status_code == 409
    assert not server.folder.exists()


def test_a_server_that_cannot_start_says_why_in_a_line(server, tmp_path):
    def refusal(folder, port=0, token=""):
        command = [sys.executable, "-m", "samewise", "serve", folder, "--port", str(port)]
        environment = os.environ | {"SAMEWISE_TOKEN": token}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=PATIENCE)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        return done.stderr

    (tmp_path / "mine.txt").touch()
    assert "not empty and not a Samewise project" in refusal(tmp_path)
    assert "already in use" in refusal(server.folder, port=httpx.URL(server.origin).port)
    assert "16 or more" in refusal(server.folder, token="short")
