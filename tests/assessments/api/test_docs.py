"""The examples in the API's pages, run by bash and curl against a live server, and their lists."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from assessments.accounts.models.tokens import Scope
from assessments.accounts.services import tokens
from assessments.api.problem_codes import format_code_table
from tests.support import factories

DOCS = Path(__file__).parents[3] / "docs"
PAGES = "".join(
    (DOCS / name).read_text("utf-8") for name in ("api.md", "api-short-texts.md", "api-courses.md")
)


def test_every_code_and_scope_is_documented():
    assert format_code_table() in (DOCS / "api-errors.md").read_text("utf-8")
    scope_table = PAGES.partition("| Scope | Allows |")[2].partition("\n\n")[0]
    assert [scope for scope in Scope.values if f"`{scope}`" not in scope_table] == []


def select_documented_fields(response, documented):
    """Return the parts of `response` that `documented` has, with close floats made equal."""
    if isinstance(documented, dict) and isinstance(response, dict):
        return {
            key: select_documented_fields(response.get(key, "absent"), value)
            for key, value in documented.items()
        }
    if (
        isinstance(documented, list)
        and isinstance(response, list)
        and len(documented) == len(response)
    ):
        return list(map(select_documented_fields, response, documented, strict=True))
    return (
        documented
        if isinstance(documented, float) and response == pytest.approx(documented, abs=0.1)
        else response
    )


@pytest.mark.django_db(transaction=True, reset_sequences=True)
def test_every_example_returns_the_documented_response(live_server, workers):
    setup, *calls = re.findall(r"```sh\n(.*?)```", PAGES, re.DOTALL)
    documented = [json.loads(block) for block in re.findall(r"```json\n(.*?)```", PAGES, re.DOTALL)]
    secret = tokens.create_token(factories.make_user(superuser=True), "Docs", Scope.values)
    process = subprocess.run(
        ["bash", "-c", setup + "echo\n".join(calls)],
        env=os.environ | {"API": f"{live_server.url}/api/v1", "TOKEN": secret, "no_proxy": "*"},
        capture_output=True,
        check=True,
        timeout=300,
    )
    responses = map(json.loads, process.stdout.splitlines())
    assert len(calls) == len(documented) > 20
    selected = [select_documented_fields(*pair) for pair in zip(responses, documented, strict=True)]
    mismatches = [
        f"{call}gave {actual}"
        for call, actual, expected in zip(calls, selected, documented, strict=True)
        if actual != expected
    ]
    assert not mismatches, "\n".join(mismatches)
