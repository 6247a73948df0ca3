"""Who serves a model, and what LiteLLM's bundled list says of it."""

from typing import Any, NamedTuple

import litellm

from anima.schemas.organisation import Model

Listing = dict[str, Any]

# OpenRouter's names for the makers of models, where LiteLLM has others.
_MAKERS = {"google": "gemini", "mistralai": "mistral", "moonshotai": "moonshot", "x-ai": "xai", "z-ai": "zai"}
_FREE = {"input_cost_per_token": 0, "output_cost_per_token": 0}


class Route(NamedTuple):
    provider: str
    name: str


def route_of(spec: Model) -> Route:
    """Raises LiteLLM's BadRequestError if nobody is known to serve it."""
    if spec.local:
        return Route("hosted_vllm", "local")
    name, provider, *_ = litellm.get_llm_provider(spec.model, api_base=spec.api_base)
    return Route("ollama_chat" if provider == "ollama" else provider, name)  # only its chat API has tools


def listing_of(route: Route) -> Listing:
    provider, name = route.provider.removesuffix("_chat"), route.name.removeprefix("responses/")
    found = _listed(route.provider, name) or _listed(provider, name)
    return found or (_behind_openrouter(name) if provider == "openrouter" else {})


def _listed(provider: str, name: str) -> Listing:
    listing: Listing = litellm.model_cost.get(f"{provider}/{name}") or litellm.model_cost.get(name) or {}
    return listing if str(listing.get("litellm_provider")).startswith(provider) else {}


def _behind_openrouter(name: str) -> Listing:
    """It passes on its makers' prices. For open weights, the dearest other host's is the safe guess."""
    name, _, variant = name.removeprefix("~").partition(":")
    maker, _, bare = name.partition("/")
    maker = _MAKERS.get(maker, maker)
    found = _listed("openrouter", name) or _listed(maker, bare) or _listed(maker, bare.replace(".", "-"))
    if not found:
        hosts = [
            listing
            for key, listing in litellm.model_cost.items()
            if key.lower().endswith(f"/{bare.lower()}") and listing.get("mode") == "chat"
            if listing.get("max_input_tokens") and listing.get("output_cost_per_token")
        ]
        if not hosts:
            return dict(_FREE) if variant == "free" else {}
        window = sorted(listing["max_input_tokens"] for listing in hosts)[(len(hosts) - 1) // 2]
        dearest = max(hosts, key=lambda listing: listing["output_cost_per_token"])
        # One host's limits and plans are its own, and few say whether a model thinks.
        found = {key: value for key, value in dearest.items() if "cost" in key}
        found |= {"max_input_tokens": window, "supports_reasoning": True}
    return {key: value for key, value in found.items() if "cost" not in key} | _FREE if variant == "free" else found
