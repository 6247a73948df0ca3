"""The arguments of one request to LiteLLM, as that model's vendor wants them."""

from typing import Any

import litellm
from litellm.constants import OPENAI_CHAT_COMPLETION_PARAMS, openai_compatible_providers
from litellm.responses.bridge_check import responses_api_bridge_check

from anima.adapters.models.concessions import Concessions
from anima.adapters.models.listings import Route
from anima.adapters.models.reasoning import with_reasoning
from anima.mind import dialects
from anima.schemas.base import Json
from anima.schemas.briefing import ResolvedModel
from anima.schemas.dialogue import Prompt

_MARKS_CACHE = ("anthropic", "azure_ai", "bedrock", "openrouter", "vertex_ai")  # for Claude
_THINKING = ("thinking", "reasoning_effort")


def arguments_for(model: ResolvedModel, route: Route, prompt: Prompt, conceded: Concessions) -> Json:
    spec, arguments = model.spec, dialects.request(prompt, model.mode, conceded.asking)
    if conceded.responses and route.provider in ("openai", "azure"):
        route = route._replace(name=f"responses/{route.name.removeprefix('responses/')}")
        arguments["model"] = "/".join(route)
    if "tools" in arguments:
        arguments["messages"][1:] = with_reasoning(arguments["messages"][1:], prompt, model, route, conceded)
    if "claude" in route.name.lower() and route.provider in _MARKS_CACHE:
        # Tools come before the system message, so one mark covers both.
        marked = {"type": "text", "text": arguments["messages"][0]["content"], "cache_control": {"type": "ephemeral"}}
        arguments["messages"][0]["content"] = [marked]
    limit = min(arguments.pop("max_tokens"), conceded.most_tokens or prompt.max_tokens)
    arguments[conceded.limit_name] = limit
    if route.provider == "ollama_chat":
        arguments["num_ctx"] = model.context_window

    wanted = ({} if spec.temperature is None else {"temperature": spec.temperature}) | spec.flat_parameters
    unwanted = ("temperature",) * conceded.no_temperature + _THINKING * conceded.no_thinking
    named, body = _placed({key: value for key, value in wanted.items() if key not in unwanted}, route)
    if spec.prioritised:
        body["priority"] = prompt.priority
    if _uses_responses(route, arguments.get("tools"), wanted.get("reasoning_effort"), spec.api_base):
        # With nothing stored there, reasoning can only be carried on by sending it back.
        include = {} if conceded.no_include else {"include": ["reasoning.encrypted_content"]}
        body = {"store": named.pop("store", False)} | include | body
    return arguments | named | ({"extra_body": body} if body else {})


def _placed(parameters: Json, route: Route) -> tuple[Json, Json]:
    """Those that LiteLLM is given by name, and those for the body as they are. It would drop or refuse some."""
    translated = litellm.get_supported_openai_params(route.name, route.provider) or () if parameters else ()
    others = {key: value for key, value in parameters.items() if key not in translated}
    if route.provider in ("openai", "azure", "openrouter", *openai_compatible_providers):
        return {key: value for key, value in parameters.items() if key in translated}, others
    forced = [key for key in others if key in OPENAI_CHAT_COMPLETION_PARAMS and key != "temperature"]
    return parameters | ({"allowed_openai_params": forced} if forced else {}), {}


def _uses_responses(route: Route, tools: Any, effort: Any, api_base: str | None) -> bool:
    """LiteLLM also turns to the Responses API by itself, for some models and for tools with reasoning."""
    summary = effort.get("summary") if isinstance(effort, dict) else None
    found, _ = responses_api_bridge_check(
        route.name, route.provider, tools=tools, reasoning_effort=effort, reasoning_summary=summary, api_base=api_base
    )
    return found.get("mode") == "responses"
