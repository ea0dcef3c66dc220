"""A user's text reaches every page as text, and a message names the pages' own controls."""

from html.parser import HTMLParser

import polars as pl
import pytest
from starlette.testclient import TestClient

import samewise
from samewise.web.app import make_app
from samewise.web.rendering import in_app_terms
from samewise.web.workspace import Workspace, version_of

TEXT = "\"'></textarea><evil evil=1>{{7*7}}"


class Markup(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert "evil" not in (tag, *dict(attributes))


@pytest.mark.slow
def test_no_value_header_id_source_or_reviewer_becomes_markup(people, tmp_path):
    rows = people.records.head(150).with_columns(pl.col("id", "last_name", "address") + TEXT)
    rows = rows.rename({"address": f"address {TEXT}"})
    project = samewise.dedupe({f"people{TEXT}": rows}, id="id", folder=tmp_path)
    entity = project.catalogue.find()[0]
    left, right = project.entity(entity)["_id"][:2]
    project.tell((left, right), None, TEXT)
    project.open_audit(2)
    client = TestClient(make_app(Workspace(tmp_path)), headers={"accept": "text/html"})
    asked = {"left": left, "right": right, "id": entity, "coverage": 1, "degree": "high", "diversity": "low"}
    places = ["", "columns", "entities", f"entities/{entity}", "evidence", "reviewers", "reconcile/preview"]
    places += ["records", "records/found", "docs", "download", "files"]
    places += ["descriptions/found", "suspicious/found", "download/report.html"]
    row = {"source": f"people{TEXT}", "id": left}
    replies = [client.get(f"/{place}", params=row if "records" in place else asked) for place in places]
    row |= {"version": version_of(project.catalogue.treatment)}
    row |= {
        f"value.{at}": value or "" for at, value in enumerate(project.catalogue.record(left).values.values())
    }
    replies += [client.post(place, data=row) for place in ("/records/lookup", "/records/add")]
    replies += [
        client.get(place, params={"q": TEXT}) for place in ("/entities", f"/entities/{entity}/others")
    ]
    replies += [
        client.post(place, data={"who": TEXT}) for place in ("/questions/train/ask", "/questions/audit/ask")
    ]
    replies += [client.get("/evidence", params={"left": TEXT, "right": right})]
    assert [reply.status_code for reply in replies] == [200] * (len(replies) - 1) + [400]
    for reply in replies:
        Markup().feed(reply.text)
        assert "evil" in reply.text, reply.url


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("read sheet 'A', not 'B' (--sheet)", "read sheet 'A', not 'B' (“Sheet”)"),
        (
            "the file's row holds '--sheet'; give --header-row 0",
            "the file's row holds '--sheet'; give “Header row” 0",
        ),
        (
            "there is nothing to compare (Your settings are in /a/settings.toml.)",
            "there is nothing to compare",
        ),
    ],
)
def test_a_message_names_controls_and_leaves_quoted_values_alone(message, shown):
    assert in_app_terms(message) == shown
