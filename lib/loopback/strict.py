"""The part of JSON Schema that strict function tools allow."""

from collections import Counter

from jsonschema import Draft202012Validator, SchemaError

from lib.loopback.exchange import Json

# Only what the guide names: a keyword that it is silent on may be refused by the real server.
_KEYWORDS = {
    *("type", "title", "description", "enum", "const", "anyOf", "$defs", "$ref"),
    *("properties", "required", "additionalProperties", "items", "minItems", "maxItems"),
    *("pattern", "format", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_CAPS = {"properties": 5000, "enum values": 1000}
_MAX_LEVELS = 10


def check_schema(schema: Json, strict: bool) -> None:
    """Raise SchemaError at the first flaw of a tool's parameters."""
    Draft202012Validator.check_schema(schema)
    if schema.get("type") != "object" or "anyOf" in schema:
        raise SchemaError("the root must be of type 'object', and not 'anyOf'")
    if strict:
        counts: Counter[str] = Counter()
        _walk(schema, schema, (), 0, counts)
        for name, cap in _CAPS.items():
            if counts[name] > cap:
                raise SchemaError(f"{counts[name]} {name} exceed the limit of {cap}")


def _walk(node: object, root: Json, path: tuple[str, ...], level: int, counts: Counter[str]) -> None:
    def flaw(words: str) -> SchemaError:
        return SchemaError(f"In context={path}, {words}")

    if not isinstance(node, dict):
        raise flaw("a schema must be an object")
    if refused := sorted(node.keys() - _KEYWORDS):
        raise flaw(f"'{refused[0]}' is not permitted")
    if "$ref" in node:
        if len(node) > 1:
            raise flaw("$ref cannot have other keywords")
        if node["$ref"] not in ("#", *(f"#/$defs/{name}" for name in root.get("$defs", {}))):
            raise flaw(f"reference {node['$ref']} does not resolve")
        return
    if "type" not in node and "anyOf" not in node:
        raise flaw("schema must have a 'type' key")
    types = node.get("type", [])
    types = [types] if isinstance(types, str) else types
    properties = node.get("properties", {})
    if "object" in types:
        level += 1
        if level > _MAX_LEVELS:
            raise flaw(f"nesting exceeds the limit of {_MAX_LEVELS} levels")
        if node.get("additionalProperties") is not False:
            raise flaw("'additionalProperties' is required to be supplied and to be false")
        if "properties" not in node:
            raise flaw("object schema missing properties")
        if set(node.get("required", ())) != properties.keys():
            raise flaw("'required' must be an array of every key in properties, and no other")
    if "array" in types and "items" not in node:
        raise flaw("array schema missing items")
    counts.update({"properties": len(properties), "enum values": len(node.get("enum", ()))})

    for name, child in properties.items():
        _walk(child, root, (*path, "properties", name), level, counts)
    for name, child in node.get("$defs", {}).items():
        _walk(child, root, (*path, "$defs", name), level, counts)
    for index, child in enumerate(node.get("anyOf", ())):
        _walk(child, root, (*path, "anyOf", str(index)), level, counts)
    if "items" in node:
        _walk(node["items"], root, (*path, "items"), level, counts)
