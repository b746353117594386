"""Extraction of the schema's response types into components, so that a client defines each once."""

from typing import Any

from django.core.exceptions import ImproperlyConfigured

from assessments.api.shared_serializers import Json

# Published titles that each name two types. Those types stay inline, where generators qualify them.
AMBIGUOUS_TITLES = frozenset(
    {"Flag", "Match", "Passage", "Problem", "Recalled", "Sentence", "Sources", "Version"}
)


def extract_components(result: Json, **kwargs: Any) -> Json:
    """Replace each titled object in the schema `result` by a `$ref`. This is a postprocessing hook.

    Raises:
        ImproperlyConfigured: If two different types would have one component name.
    """
    components = result["components"]["schemas"]

    def extract_node(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(extract_node, node))
        if not isinstance(node, dict):
            return node
        node = {key: extract_node(value) for key, value in node.items()}
        if node.get("type") != "object" or (title := node.get("title")) in (
            None,
            *AMBIGUOUS_TITLES,
        ):
            return node
        if components.setdefault(title, node) != node:
            raise ImproperlyConfigured(
                f'Two types have the schema name "{title}". Rename one, or use set_schema_name.'
            )
        return {"$ref": f"#/components/schemas/{title}"}

    result["paths"] = extract_node(result["paths"])
    return result
