"""The OpenAPI description, from the operations' signatures."""

from collections.abc import Sequence
from importlib.metadata import version

import msgspec

from anima.gateway.api.operation import Operation, without_none
from anima.schemas.base import Json, Value

REFUSALS = {
    401: "The token is missing, wrong, expired or revoked.",
    403: "The token does not allow it, or the Host or the Origin is not allowed.",
    404: "There is no such Anima, memory or task.",
    409: "The organisation refuses it.",
    413: "It is too large.",
    422: "The request is malformed.",
    429: "The token has made too many requests, or its person's share of the inbox is full.",
    503: "A part of the organisation is away. Try again.",
}
RANKS = {
    "person": "Any token.",
    "operator": "A token that is bound to no person.",
    "owner": "The organisation's own token.",
}


class Refusal(Value, frozen=True):
    error: str


def describe(operations: Sequence[Operation]) -> Json:
    shapes = [Refusal]
    for operation in operations:
        shapes += [operation.answer, *(without_none(each.type) for each in operation.parameters)]
    listed, components = msgspec.json.schema_components(shapes, ref_template="#/components/schemas/{name}")
    schemas, paths = iter(listed), dict[str, Json]()
    refusal = _json(next(schemas))
    for operation in operations:
        described: Json = {
            "operationId": operation.run.__name__,
            "tags": [operation.run.__module__.rpartition(".")[2]],
            "summary": operation.run.__name__.replace("_", " ").capitalize(),
            "description": f"{' '.join((operation.run.__doc__ or '').split())}\n\n{RANKS[operation.rank]}".strip(),
            "responses": {"200": {"description": "Done.", **_json(next(schemas))}}
            | {str(status): {"$ref": f"#/components/responses/{status}"} for status in REFUSALS},
            "parameters": [],
        }
        for each, schema in zip(operation.parameters, schemas, strict=False):
            if each.place == "body":
                described["requestBody"] = {"required": each.required, **_json(schema)}
            else:
                default = {"default": each.default} if isinstance(each.default, int | str) else {}
                described["parameters"].append(
                    {"name": each.key, "in": each.place, "required": each.required, "schema": schema | default}
                )
        paths.setdefault(operation.path, {})[operation.method.lower()] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": "Anima", "version": version("anima")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": {str(status): {"description": text, **refusal} for status, text in REFUSALS.items()},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _json(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
