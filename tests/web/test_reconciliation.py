import json
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from jsonschema import Draft7Validator
from playwright.sync_api import expect
from referencing import Registry
from referencing.jsonschema import DRAFT7
from starlette.testclient import TestClient

import samewise
from samewise.web.app import make_app
from samewise.web.workspace import Workspace

SCHEMAS = Path(__file__).parents[3] / "shared" / "reconciliation-0.2"
OPENREFINE = {"Origin": "http://127.0.0.1:3333"}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def manifest(server):
    return server.client.get("reconcile").json()


@pytest.fixture(scope="module")
def queries(known):
    record = known[1]
    name = f"{record['first_name']} {record['last_name']}"
    properties = [
        {"pid": "date_of_birth", "v": record["date_of_birth"]},
        {"pid": "ssn", "v": [record["ssn"]]},
        {"pid": "address", "v": {"id": "Q1", "name": record["address"]}},
    ]
    return {
        "whole": {"query": name, "type": "entity", "type_strict": "should", "properties": properties},
        "name": {"query": name, "limit": 1},
        "nameless": {"properties": properties},
        "nobody": {"query": "Zzyzxqq Vvwwq"},
    }


def ask(server, service, **params):
    return server.client.get(service["service_url"] + service["service_path"], params=params).json()


def test_queries_get_the_same_candidates_by_form_and_by_address(server, queries, known):
    sent = {"queries": json.dumps(queries)}
    found = server.client.post("reconcile", data=sent).json()
    assert found == server.client.get("reconcile/", params=sent).json()
    best = found["whole"]["result"][0]
    assert (best["id"], best["match"]) == (str(known[0]), True)
    assert known[1]["last_name"] in best["name"]
    assert [each["id"] for each in found["name"]["result"]] == [best["id"]]
    assert found["nameless"]["result"][0]["id"] == best["id"]
    assert found["nobody"] == {"result": []}


def test_the_manifests_addresses_lead_to_suggestions_and_pages(server, manifest, known):
    entity, record = str(known[0]), known[1]
    prefix = f"{record['first_name']} {record['last_name'][:-1]}".upper()
    assert entity in [
        each["id"] for each in ask(server, manifest["suggest"]["entity"], prefix=prefix)["result"]
    ]
    assert ask(server, manifest["suggest"]["property"], prefix="pho")["result"] == [
        {"id": "phone", "name": "phone"}
    ]
    assert ask(server, manifest["suggest"]["type"], prefix="E")["result"] == manifest["defaultTypes"]
    for page in ("preview", "view"):
        assert record["phone"] in server.client.get(manifest[page]["url"].replace("{{id}}", entity)).text


def test_reconciled_cells_can_fetch_columns(server, manifest, known):
    assert {"id": "phone", "name": "phone"} in ask(server, manifest["extend"]["propose_properties"])[
        "properties"
    ]
    wanted = [{"id": "gender"}, {"id": "id", "settings": {"values": "all"}}]
    extend = json.dumps({"ids": [str(known[0]), "999999"], "properties": wanted})
    rows = server.client.post("reconcile", data={"extend": extend}).json()["rows"]
    assert rows[str(known[0])]["gender"] == [{"str": known[1]["gender"]}]
    ids = samewise.open(server.folder).entity(known[0])["id"]
    assert {each["str"] for each in rows[str(known[0])]["id"]} == set(ids)
    assert rows["999999"] == {"gender": [], "id": []}


def test_openrefines_page_may_read_replies_but_no_script_is_made_of_them(server):
    reply = server.client.get("reconcile", params={"callback": "take"}, headers=OPENREFINE)
    assert (reply.headers["access-control-allow-origin"], reply.json()["versions"]) == ("*", ["0.2"])


def test_what_ends_up_in_exports_holds_no_token(server, manifest):
    assert server.token not in manifest["identifierSpace"] + manifest["schemaSpace"]


@pytest.mark.parametrize("text", ["{", "[]"])
def test_a_batch_that_makes_no_sense_is_refused(server, text):
    reply = server.client.post("reconcile", data={"queries": text})
    assert (reply.status_code, reply.json()["detail"][:7]) == (422, "queries")


def test_one_bad_query_does_not_fail_the_others(server, queries):
    bad = {"unknown": {"properties": [{"pid": "phon", "v": "1"}]}, "malformed": {"properties": [{}]}}
    alone, found = (
        server.client.post("reconcile", data={"queries": json.dumps(batch)}).json()
        for batch in (queries, bad | queries)
    )
    unknown, malformed = found.pop("unknown"), found.pop("malformed")
    assert found == alone
    assert (unknown["result"], malformed["result"]) == ([], [])
    assert "did you mean 'phone'" in unknown["error"]
    assert "properties.0.pid" in malformed["error"]


@pytest.fixture(scope="module")
def linked(people, tmp_path_factory):
    """A link of tables with different headers, and a query with properties of both."""
    folder, rows = tmp_path_factory.mktemp("linked"), people.records.drop_nulls(["ssn", "date_of_birth"])
    right = rows.select("id", born="date_of_birth", surname="last_name", tax="ssn", branch="gender")
    project = samewise.link(rows[:60].drop("gender"), right[:30], id="id", folder=folder)
    row = rows.row(45, named=True)
    values = {"first_name": row["first_name"], "last_name": row["last_name"], "phone": row["phone"]}
    values |= {"born": row["date_of_birth"], "tax": row["ssn"], "branch": "F"}
    return folder, project.catalogue.record(f"left:{row['id']}").entity, values


def test_a_query_may_mix_the_properties_of_a_links_two_sources(linked):
    folder, entity, values = linked
    client = TestClient(make_app(Workspace(folder)))
    suggested = {each["id"] for each in client.get("/reconcile/suggest/property").json()["result"]}
    assert suggested >= values.keys()
    query = {"properties": [{"pid": name, "v": value} for name, value in values.items()]}
    best = client.post("/reconcile", data={"queries": json.dumps({"q": query})}).json()["q"]["result"][0]
    assert best["id"] == str(entity)
    assert {"date_of_birth", "ssn"} <= {each["id"] for each in best["features"]}


def test_another_page_reads_only_what_openrefine_needs_and_its_preview_is_styled(
    browser, server, known, tmp_path
):
    read = "address => fetch(address).then(reply => reply.text(), () => null)"
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        Thread(target=other.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.goto(server.address)  # whatever the browser keeps from a visit must be of no use
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    assert page.evaluate(read, f"{server.origin}/reconcile") is None
    assert page.evaluate(read, f"{server.address}entity/{known[0]}") is None
    assert "identifierSpace" in page.evaluate(read, f"{server.address}reconcile")
    places = (f"reconcile/preview?id={known[0]}", f"entities/{known[0]}")
    page.set_content("".join(f'<iframe sandbox src="{server.address}{place}"></iframe>' for place in places))
    preview, entity = page.main_frame.child_frames
    assert [known[1]["last_name"] in frame.content() for frame in (preview, entity)] == [True, False]
    expect(preview.locator("table")).to_have_css("border-collapse", "collapse")
    page.close()


@pytest.mark.skipif(
    not SCHEMAS.is_dir(), reason="the protocol's schemas are not in ../shared/reconciliation-0.2"
)
def test_every_reply_fits_the_protocols_schemas(server, manifest, queries, known):
    schemas = {path.stem: json.loads(path.read_text()) for path in SCHEMAS.glob("*.json")}
    registry = Registry().with_resources(
        (each["$id"], DRAFT7.create_resource(each)) for each in schemas.values()
    )
    extend = {"ids": [str(known[0])], "properties": [{"id": "phone"}]}
    for schema, document in {
        "manifest": manifest,
        "reconciliation-query-batch": queries,
        "reconciliation-result-batch": server.client.post(
            "reconcile", data={"queries": json.dumps(queries | {"bad": {"limit": -1}})}
        ).json(),
        "suggest-entities-response": ask(server, manifest["suggest"]["entity"], prefix="m"),
        "suggest-properties-response": ask(server, manifest["suggest"]["property"], prefix="name"),
        "suggest-types-response": ask(server, manifest["suggest"]["type"], prefix=""),
        "data-extension-property-proposal": ask(
            server, manifest["extend"]["propose_properties"], type="entity"
        ),
        "data-extension-query": extend,
        "data-extension-response": server.client.get(
            "reconcile", params={"extend": json.dumps(extend)}
        ).json(),
    }.items():
        Draft7Validator(schemas[schema], registry=registry).validate(document)
