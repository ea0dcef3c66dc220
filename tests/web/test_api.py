import gc
import os
import re
import signal
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

import samewise
from samewise.evaluation.synthetic.people import make_people
from samewise.web.app import make_app
from samewise.web.workspace import Workspace
from tests.web.servers import PATIENCE, serving

CLIENTS = 16
STRANGER = {"first_name": "Quenby", "last_name": "Zwolinska"}

pytestmark = pytest.mark.slow


def test_a_lookup_gives_what_the_library_gives(server, known):
    entity, record = known
    matches = server.client.post("lookup", json={"record": record}).json()["matches"]
    assert matches == [asdict(match) for match in samewise.open(server.folder).lookup(record)]
    assert (matches[0]["entity"], matches[0]["decision"]) == (entity, "match")


def test_a_batch_keeps_its_order_and_can_find_nothing(server, known):
    entity, record = known
    records = [
        {"first_name": "Vvwwq", "last_name": "Zzyzxqq", "phone": 5},
        record,
        f"{record['first_name']} {record['last_name']}",
        {},
    ]
    results = server.client.post("lookup/batch", json={"records": records, "limit": 1}).json()["results"]
    assert [[match["entity"] for match in matches] for matches in results] == [[], [entity], [entity], []]


def test_an_entity_has_its_rows(server, known):
    rows = samewise.open(server.folder).entity(known[0])
    found = server.client.get(f"entity/{known[0]}").json()
    assert (found["entity"], found["size"]) == (known[0], rows.height)
    assert {row["id"]: row["values"]["phone"] for row in found["rows"]} == dict(rows["_id", "phone"].rows())


@pytest.mark.parametrize(
    ("place", "body", "status", "cause"),
    [
        ("lookup", {"record": {"phon": "1"}}, 400, "did you mean 'phone'"),
        ("lookup", {"record": "Ann", "source": "staff"}, 400, "no source 'staff'"),
        ("lookup", {"record": "Ann", "limit": 0}, 422, "limit"),
        ("lookup", {"first_name": "Ann"}, 422, "record: Field required"),
        ("add", {"records": [{"first_name": "Ann"}]}, 400, "id"),
        ("entity/999999", None, 404, "no entity"),
        ("entity/" + "9" * 30, None, 404, "no entity"),
        ("entity/one", None, 404, "no entity"),
    ],
)
def test_a_mistake_is_told_in_a_line(server, place, body, status, cause):
    reply = server.client.post(place, json=body) if body else server.client.get(place)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_additions_leave_no_earlier_results_for_the_garbage_collector_to_free(folder):
    space = Workspace(folder)
    client = TestClient(make_app(space))
    client.post("lookup", json={"record": STRANGER}).raise_for_status()
    gc.disable()
    try:
        runs = []
        for number in range(4):
            row = STRANGER | {"id": f"new{number}", "phone": f"555-010-{number}123"}
            client.post("add", json={"records": [row]}).raise_for_status()
            runs.append(weakref.ref(space._latest.found[1]))
        assert [run() is None for run in runs] == [True, True, True, False]
    finally:
        gc.enable()


def test_the_documentation_covers_the_api_and_names_no_other_host(server):
    paths = server.client.get("openapi.json").json()["paths"]
    assert {"/lookup", "/lookup/batch", "/add", "/entity/{id}", "/health", "/reconcile"} <= paths.keys()
    page = server.client.get("docs").text
    assert all(f"<h3>{path}</h3>" in page for path in paths)
    assert "//" not in page.replace(server.origin, "")


def test_the_manuals_example_runs(server, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "review-app.md").read_text(encoding="utf-8")
    monkeypatch.setenv("SAMEWISE_ADDRESS", server.address)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    exec(re.search("```python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("ok")


def test_sixteen_clients_that_look_up_and_add_at_once_lose_nothing(folder, known, people):
    others = make_people(400, seed=99)
    rows = others.records.drop_nulls().join(others.truth, "id", maintain_order="left")
    strangers = rows.unique("entity", maintain_order=True).drop("entity")  # one row of each person
    new = [row | {"id": f"new-{n}"} for n, row in enumerate(strangers.head(2 * CLIENTS).to_dicts())]

    def work(rows):
        with httpx.Client(base_url=server.address, timeout=PATIENCE, trust_env=False) as client:

            def best(record):
                return client.post("lookup", json={"record": record}).json()["matches"][0]

            for row in rows:
                assert best(known[1])["entity"] == known[0]
                assert client.post("add", json={"records": [row]}).json()["added"] == 1
                assert best(row)["id"] == row["id"]

    with (
        serving(folder, first=OUTPUTS_WAIT.format(seconds=0.2)) as server,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        list(pool.map(work, [new[at::CLIENTS] for at in range(CLIENTS)]))
    saved = samewise.open(folder).entities.select(people.records.columns)
    assert sorted(saved.rows(), key=str) == sorted(
        [*people.records.rows(), *(tuple(row.values()) for row in new)], key=str
    )


HELD_UP = """
import pathlib, time
from samewise.project.project import Project
update = Project.update
def held_up(project, progress):
    while not (project.folder.parent / "go").exists():
        time.sleep(0.01)
    update(project, progress)
Project.update = held_up
"""


HELD_UP_AFTER_SAVING = """
import time
from samewise.project.project import Project
add = Project.add
def held_up(project, *rows, **options):
    done = add(project, *rows, **options)
    (project.folder.parent / "saved").touch()
    while not (project.folder.parent / "go").exists():
        time.sleep(0.01)
    return done
Project.add = held_up
"""


def test_lookups_do_not_wait_for_an_addition_and_find_its_row_once_it_returns(folder, known):
    row = STRANGER
    with serving(folder, first=HELD_UP_AFTER_SAVING) as server, ThreadPoolExecutor() as pool:

        def found(record):
            return [
                each["id"] for each in server.client.post("lookup", json={"record": record}).json()["matches"]
            ]

        before = found(known[1])
        adding = pool.submit(server.client.post, "add", json={"records": [row | {"id": "new"}]})
        try:
            while not (folder.parent / "saved").exists() and not adding.done():
                time.sleep(0.01)
            assert (found(known[1]), "new" in found(row), adding.done()) == (before, False, False)
        finally:
            (folder.parent / "go").touch()
        assert adding.result().status_code == 200
        assert found(row)[0] == "new"


OUTPUTS_WAIT = """
from samewise.project import state
from samewise.web import workspace
state.ROWS_FOR_LATER_OUTPUTS, workspace.OUTPUTS_DELAY_SECONDS = 0, {seconds}
"""


def add_stranger(server, id):
    return server.client.post("add", json={"records": [STRANGER | {"id": id}]})


def is_in_the_csv(folder, id):
    return f",people,{id}," in (folder / "entities.csv").read_text(encoding="utf-8")


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize("ending", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_the_csv_files_follow_an_addition_however_the_server_ends(folder, ending):
    with serving(folder, first=OUTPUTS_WAIT.format(seconds=PATIENCE)) as server:
        [entity] = add_stranger(server, "new").json()["entities"]
        assert not is_in_the_csv(folder, "new")
        server.process.send_signal(getattr(signal, ending))
        server.process.wait(PATIENCE)
    assert is_in_the_csv(folder, "new") == (ending != "SIGKILL")
    project = samewise.open(folder)
    assert project.entities.write_csv() == (folder / "entities.csv").read_text(encoding="utf-8")
    assert project.changes.write_csv() == (folder / "changes.csv").read_text(encoding="utf-8")
    assert project.lookup(STRANGER)[0].entity == entity


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process's files")
def test_a_full_disk_refuses_an_addition_or_delays_its_csv_files_but_loses_none(folder):
    import resource

    def allow(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with serving(folder, first=OUTPUTS_WAIT.format(seconds=0.1)) as server:
        assert add_stranger(server, "first").status_code == 200
        while not is_in_the_csv(folder, "first"):
            time.sleep(0.05)
        allow(100)
        assert add_stranger(server, "refused").json()["detail"].startswith("cannot write to")
        allow(resource.RLIM_INFINITY)
        assert add_stranger(server, "last").status_code == 200
        allow(100)
    assert server.status == 0
    assert samewise.open(folder).entities["_id"][-2:].to_list() == ["first", "last"]
    assert is_in_the_csv(folder, "last")


def first_form(reply):
    """The first value of each hidden field on a page."""
    return dict(reversed(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', reply.text)))


def test_answers_pages_and_lookups_go_on_while_the_results_are_updated(folder, known):
    with serving(folder, first=HELD_UP) as server:
        client = server.client
        size = client.get(f"entity/{known[0]}").json()["size"]
        split = first_form(client.get(f"entities/{known[0]}")) | {"verdict": "split", "who": "Ada"}
        assert client.post(f"entities/{known[0]}", data=split).status_code == 200
        answer = first_form(client.post("questions/train/ask", data={"who": "Ada"}))
        answer |= {"verdict": "unsure", "who": "Ada"}
        assert client.post("questions/train/answer", data=answer).status_code == 200
        assert client.post("lookup", json={"record": known[1]}).json()["matches"][0]["entity"] == known[0]
        assert client.get("entities").status_code == 200
        assert client.get(f"entity/{known[0]}").json()["size"] == size
        assert client.get("health").json()["updating"]

        (folder.parent / "go").touch()
        while client.get("health").json()["updating"]:
            pass
        assert client.get(f"entity/{known[0]}").json()["size"] < size
