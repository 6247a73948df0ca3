"""OpenAI and Azure, each with chat completions and the Responses API."""

import re

from support.vendors.chat import Chat
from support.vendors.responses import Responses, check_form, check_function
from support.vendors.server import Vendor, refuse_if

_REASONS_BY_DEFAULT = re.compile(r"gpt-(5\.[6-9]|[6-9])")


class _ReasoningChat(Chat):
    def check(self):
        super().check()
        body, effort = self.body, self.body.get("reasoning_effort")
        refuse_if(
            "max_tokens" in body,
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'.",
            "unsupported_parameter",
        )
        refuse_if(
            body.get("temperature", 1) != 1 and effort != "none",
            f"Unsupported value: 'temperature' does not support {body.get('temperature')} with this model. "
            "Only the default (1) value is supported.",
            "unsupported_value",
        )
        refuse_if(
            self.functions and effort != "none" and (effort or _REASONS_BY_DEFAULT.match(body.get("model", ""))),
            f"Function tools with reasoning_effort are not supported for {body.get('model')} in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        )
        for name in ("num_ctx", "priority", "include", "thinking"):
            refuse_if(name in body, f"Unknown parameter: '{name}'.", "unknown_parameter")
        for call in (call for each in body["messages"] for call in each.get("tool_calls") or ()):
            refuse_if(len(call["id"]) > 40, "Invalid 'tool_calls.id': string too long.", "string_above_max_length")
        for function in self.functions:
            check_function(function)
        check_form((body.get("response_format") or {}).get("json_schema"))

    def whole(self, answer):
        whole = super().whole(answer)
        if answer.stop == "refusal":
            (choice,) = whole["choices"]
            choice["message"] |= {"content": None, "refusal": choice["message"]["content"] or "I cannot help."}
            choice["finish_reason"] = "stop"
        return whole


class OpenAI(Vendor):
    wires = (("/v1/chat/completions", _ReasoningChat), ("/v1/responses", Responses))
    prefix = "OPENAI"


class Azure(Vendor):
    wires = (
        ("/openai/(v1|deployments/[^/]+)/chat/completions", _ReasoningChat),
        ("/openai(/v1)?/responses", Responses),
    )
    prefix, root = "AZURE", ""
