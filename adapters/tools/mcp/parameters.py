"""A tool's input schema, in a shape that every vendor accepts.

MCP allows any JSON Schema. OpenAI and Anthropic want a plain object with `properties` at the top, and refuse the whole
request otherwise. What is let through by this looser schema, the server still checks.
"""

from functools import reduce
from typing import Any

import msgspec

from anima.schemas.base import Json

CHOICES = ("anyOf", "oneOf")
_REFUSED = ("$ref", "$schema", "$id", "allOf", *CHOICES, "enum", "const", "not", "if", "then", "else")
_SCHEMAS = ("items", "additionalProperties", "prefixItems", "allOf", *CHOICES)
_MAPS_OF_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
DEEPEST = 8  # references may go round in a circle


def as_parameters(schema: object) -> Json:
    root = schema if isinstance(schema, dict) else {}
    properties, required = _arguments(root, root, DEEPEST)
    required = [name for name in dict.fromkeys(required) if name in properties]  # Gemini refuses any other
    kept = {key: value for key, value in root.items() if key not in (*_REFUSED, "required") and value is not None}
    whole = kept | {"type": "object", "properties": properties} | ({"required": required} if required else {})
    parameters: Json = _with_items(whole)
    return parameters


def choices_in(schema: object) -> str:
    """In words, the sets of arguments of which the schema asks for one."""
    root = schema if isinstance(schema, dict) else {}
    sets = [", ".join(_arguments(each, root, DEEPEST)[1]) for key in CHOICES for each in _list(root.get(key))]
    return f"Give {' or '.join(f'({each})' for each in sets)}." if len(set(sets)) > 1 and all(sets) else ""


def _arguments(node: object, root: Json, depth: int) -> tuple[Json, list[str]]:
    """All that may be given, and the names of those that must be."""
    if not (isinstance(node, dict) and depth):
        return {}, []
    own = given if isinstance(given := node.get("properties"), dict) else {}
    properties = {name: each if isinstance(each, dict) else {} for name, each in own.items() if each is not False}
    required = [name for name in _list(node.get("required")) if isinstance(name, str)]
    for part in (_target(node.get("$ref"), root), *_list(node.get("allOf"))):
        more, needed = _arguments(part, root, depth - 1)
        properties |= {name: each | properties.get(name, {}) for name, each in more.items()}
        required += needed
    for key in CHOICES:
        branches = [_arguments(each, root, depth - 1) for each in _list(node.get(key))]
        for name in dict.fromkeys(name for more, _ in branches for name in more):
            shapes = list(
                {msgspec.json.encode(more[name]): more[name] for more, _ in branches if name in more}.values()
            )
            properties.setdefault(name, {"anyOf": shapes} if shapes[1:] else shapes[0])
        required += [name for _, needed in branches for name in needed if all(name in each for _, each in branches)]
    return properties, required


def _target(reference: object, root: Json) -> object:
    if not (isinstance(reference, str) and reference.startswith("#/")):
        return None
    keys = (key.replace("~1", "/").replace("~0", "~") for key in reference.split("/")[1:])
    start: object = root
    return reduce(lambda node, key: node.get(key) if isinstance(node, dict) else None, keys, start)


def _with_items(node: Any) -> Any:
    """OpenAI refuses an array that has no `items`, at any depth."""
    if isinstance(node, list):
        return list(map(_with_items, node))
    if not isinstance(node, dict):
        return node
    node = node | {key: _with_items(node[key]) for key in _SCHEMAS if key in node}
    for key in _MAPS_OF_SCHEMAS:
        if isinstance(node.get(key), dict):
            node[key] = {name: _with_items(each) for name, each in node[key].items()}
    is_array = "array" in (node.get("type"), *_list(node.get("type")))
    return node | {"items": node.get("items", {})} if is_array else node


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
