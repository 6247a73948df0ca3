"""An operation is a typed function. Its signature both checks a request and describes it in OpenAPI."""

import inspect
from codecs import BOM_UTF8
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Meta
from starlette.datastructures import QueryParams

from anima.gateway.caller import Caller, Rank
from anima.gateway.refusals import RefusalError
from anima.schemas.base import Value

F = TypeVar("F", bound=Callable[..., Awaitable[Any]])

Limit = Annotated[int, Meta(ge=1, le=1000, description="How many at most.")]
Cursor = Annotated[int, Meta(ge=0, le=2**53, description="The `next` of the page before.")]
Id = Annotated[str, Meta(pattern="^[A-Za-z0-9_-]+$", max_length=128)]
Label = Annotated[str, Meta(min_length=1, max_length=200)]
Words = Annotated[str, Meta(pattern=r"\S", description="Up to 256 KB.")]
Time = Annotated[datetime, Meta(tz=True)]


class Body(Value, frozen=True, forbid_unknown_fields=True):
    pass


class Parameter(NamedTuple):
    name: str
    key: str  # in the request
    place: Literal["path", "query", "body"]
    type: Any
    default: Any

    @property
    def required(self) -> bool:
        if self.place == "body":
            return any(field.required for field in msgspec.structs.fields(self.type))
        return self.default is inspect.Parameter.empty


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    rank: Rank
    writes: bool
    narrows: bool
    run: Callable[..., Awaitable[Any]]
    parameters: tuple[Parameter, ...]
    answer: Any

    async def arguments(self, caller: Caller, path: dict[str, str], query: QueryParams, body: bytes) -> dict[str, Any]:
        caller.require(self.rank, writing=self.writes)
        if "anima" in path:
            await caller.check_known(path["anima"])
        elif not self.narrows:
            caller.require_all_animas()
        return {each.name: _read(each, path, query, body) for each in self.parameters}


class Operations(list[Operation]):
    def __call__(
        self, route: str, *, rank: Rank = "operator", writes: bool | None = None, narrows: bool = False
    ) -> Callable[[F], F]:
        """A parameter is in the path if the route names it, in the body if it is `body`, and else in the query.

        With no Anima in its path, it refuses a token that is limited to some, unless it `narrows` itself to those."""
        method, path = route.split()

        def register(run: F) -> F:
            hints = get_type_hints(run, include_extras=True)
            parameters = tuple(
                Parameter(
                    name,
                    "from" if name == "sender" else name,
                    "body" if name == "body" else "path" if f"{{{name}}}" in path else "query",
                    hints[name],
                    parameter.default,
                )
                for name, parameter in list(inspect.signature(run).parameters.items())[1:]
            )
            changing = method != "GET" if writes is None else writes
            self.append(Operation(method, f"/api{path}", rank, changing, narrows, run, parameters, hints["return"]))
            return run

        return register


def decoded(body: bytes, shape: Any, status: int = 422) -> Any:
    try:
        return msgspec.json.decode(body.removeprefix(BOM_UTF8), type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise RefusalError(status, f"The body is wrong: {error}.") from error


def _read(parameter: Parameter, path: dict[str, str], query: QueryParams, body: bytes) -> Any:
    if parameter.place == "body":
        return decoded(body or b"{}", parameter.type)
    given = [path[parameter.key]] if parameter.place == "path" else query.getlist(parameter.key)
    if not given:
        if parameter.required:
            raise RefusalError(422, f"The parameter {parameter.key} is missing.")
        return parameter.default
    many, shape = get_origin(parameter.type) is tuple, without_none(parameter.type)
    try:
        return msgspec.convert(given if many or len(given) > 1 else given[0], shape, strict=False)
    except msgspec.ValidationError as error:
        raise RefusalError(422, f"The parameter {parameter.key} is wrong: {error}.") from error


def without_none(shape: Any) -> Any:
    """A query has no null: a parameter is left out."""
    members = get_args(shape)
    return members[0] if type(None) in members else shape
