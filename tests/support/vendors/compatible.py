"""DeepSeek, OpenRouter and vLLM: chat completions, each with its own place for reasoning."""

import json

from support.vendors.chat import Chat
from support.vendors.server import Vendor, halves, refuse_if


class _DeepSeekChat(Chat):
    def check(self):
        super().check()
        form = (self.body.get("response_format") or {}).get("type")
        refuse_if(form == "json_schema", "This response_format type is unavailable now")
        refuse_if(
            form == "json_object" and "json" not in json.dumps(self.body["messages"]).lower(),
            "Prompt must contain the word 'json' in some form to use 'response_format' of type 'json_object'.",
        )
        if (self.body.get("thinking") or {}).get("type") == "disabled":
            return
        forced = self.body.get("tool_choice") not in (None, "auto", "none")
        refuse_if(forced, "Thinking mode does not support this tool_choice")
        refuse_if(
            any(each.get("reasoning_content") != answer.thought for each, answer in self.replayed()),
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        )

    def reasoning(self, answer):
        return [{"reasoning_content": half} for half in halves(answer.thought)]

    def usage(self, answer):
        cache = {"prompt_cache_hit_tokens": answer.cached, "prompt_cache_miss_tokens": answer.given - answer.cached}
        return super().usage(answer) | cache


class _OpenRouterChat(Chat):
    wrong_key = (401, "User not found.", 401)

    def check(self):
        super().check()
        for each, answer in self.replayed():
            details = each.get("reasoning_details") or ()
            kept = "".join(part.get("text") or "" for part in details), [p["data"] for p in details if "data" in p]
            refuse_if(
                kept != (answer.thought, [answer.signature]),
                "Provider returned error: the reasoning_details of a tool call must be sent back unchanged.",
            )

    def reasoning(self, answer):
        for half in halves(answer.thought):
            detail = {"type": "reasoning.text", "text": half, "format": "unknown", "index": 0}
            yield {"reasoning": half, "reasoning_details": [detail]}
        sealed = {"type": "reasoning.encrypted", "data": answer.signature, "format": "unknown", "index": 1}
        yield {"reasoning_details": [sealed]}

    def error(self, refusal):
        return {"error": {"code": refusal.status, "message": refusal.message}}


class _VllmChat(Chat):
    tool_name = r".+"

    def check(self):
        super().check()
        given, window = len(json.dumps([self.body["messages"], self.functions])) // 4, self.server.window
        refuse_if(
            given + (self.limit or 1) > window,
            f"This model's maximum context length is {window} tokens. "
            f"However, you requested {self.limit} output tokens and your prompt contains {given} input tokens.",
        )

    def reasoning(self, answer):
        return [{"reasoning": half} for half in halves(answer.thought)]

    def error(self, refusal):
        return {"error": {"message": refusal.message, "type": "BadRequestError", "param": None, "code": refusal.status}}


class DeepSeek(Vendor):
    wires = ((r"(/v1|/beta)?/chat/completions", _DeepSeekChat),)
    prefix, root = "DEEPSEEK", ""


class OpenRouter(Vendor):
    wires = (("/api/v1/chat/completions", _OpenRouterChat),)
    prefix, root = "OPENROUTER", "/api/v1"


class Vllm(Vendor):
    wires = (("/v1/chat/completions", _VllmChat),)
    prefix, keyed = "HOSTED_VLLM", False
    window = 32_768
