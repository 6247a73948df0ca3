"""A scripted server for each vendor of models, in its own wire format, which refuses what the real one refuses.

    with closing(VENDORS["gemini"](script)) as server:
        spec = server.spec("gemini/gemini-3.8-flash")    # or put server.environment in the environment

A script is that of a ModelServer. Whatever the vendor, it sees an Asked in the shape of OpenAI's chat API, with the
request as it came in `body["raw"]`, and returns a text, a Reply or a Turn.
"""

from support.vendors.anthropic import Anthropic
from support.vendors.compatible import DeepSeek, OpenRouter, Vllm
from support.vendors.gemini import Gemini
from support.vendors.ollama import Ollama
from support.vendors.openai import Azure, OpenAI
from support.vendors.server import KEY, Turn

__all__ = ["KEY", "VENDORS", "Turn"]

VENDORS = {
    "anthropic": Anthropic,
    "openai": OpenAI,
    "azure": Azure,
    "gemini": Gemini,
    "deepseek": DeepSeek,
    "openrouter": OpenRouter,
    "ollama": Ollama,
    "vllm": Vllm,
}
