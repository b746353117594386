"""The names that client generators take from the OpenAPI schema do not change."""

import json
import re
from pathlib import Path


def test_schema_keeps_every_published_name(api):
    schema = api.get("schema/")
    names = {f"component {name}" for name in schema["components"]["schemas"]}
    names |= {f"title {title}" for title in re.findall(r'"title": "(\w+)"', json.dumps(schema))}
    for path_item in schema["paths"].values():
        for operation in path_item.values():
            names |= {f"operation {operation['operationId']}", f"tag {operation['tags'][0]}"}
    expected = Path(__file__).with_name("schema_names.txt").read_text("utf-8").splitlines()
    assert expected
    assert set(expected) - names == set()
