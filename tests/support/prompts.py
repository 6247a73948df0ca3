"""A prompt with one tool, and a model of each vendor to put it to."""

import msgspec
from msgspec.structs import replace

from anima.schemas.dialogue import Heard, Prompt, Returned, Said, ToolSpec

LOOK = ToolSpec("look", "Look.", {"type": "object", "properties": {"at": {"type": "string"}}, "required": ["at"]})
PROMPT = Prompt("Be brief.", (Heard("Hello."),), (LOOK,), max_tokens=2000)
MODELS = {
    "anthropic": "anthropic/claude-sonnet-5-5",
    "openai": "openai/gpt-5.2",
    "openai-responses": "openai/responses/gpt-5.5",
    "azure": "azure/our-deployment",
    "gemini": "gemini/gemini-3.1-pro-preview",
    "deepseek": "deepseek/deepseek-v4-pro",
    "openrouter": "openrouter/anthropic/claude-sonnet-5.5",
    "ollama": "ollama/qwen3:8b",
    "vllm": "hosted_vllm/Qwen/Qwen3-8B",
}


def answered(prompt, said):
    """The next prompt of a tool loop, with the reply as the log gives it back."""
    stored = msgspec.json.decode(msgspec.json.encode(said), type=Said)
    return replace(prompt, steps=(*prompt.steps, stored, *(Returned(call.id, "Seen.") for call in said.calls)))
