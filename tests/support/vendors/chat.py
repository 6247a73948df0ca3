"""OpenAI's chat completions, which several vendors speak with differences of their own."""

from support.vendors.server import Wire, halves, message, refuse_if

_FINISH = {"end": "stop", "calls": "tool_calls", "length": "length", "refusal": "content_filter"}


class Chat(Wire):
    @property
    def limit(self):
        return self.body.get("max_completion_tokens") or self.body.get("max_tokens")

    @property
    def functions(self):
        return [tool["function"] for tool in self.body.get("tools") or ()]

    def read(self):
        return {
            "messages": [
                message(each["role"].replace("developer", "system"), each.get("content"))
                for each in self.body["messages"]
            ],
            "tools": [function["name"] for function in self.functions],
            "response_format": self.body.get("response_format"),
        }

    def check(self):
        self.check_names([function["name"] for function in self.functions])
        waiting = set()
        for each in [*self.body["messages"], {"role": "end"}]:
            if each["role"] == "tool":
                refuse_if(each["tool_call_id"] not in waiting, "A 'tool' message must answer one of the 'tool_calls'.")
                waiting.remove(each["tool_call_id"])
            else:
                refuse_if(waiting, f"No 'tool' message answers these 'tool_calls': {sorted(waiting)}")
                waiting = {call["id"] for call in each.get("tool_calls") or ()}

    def replayed(self):
        """Each message whose calls this server made, with the answer that it was."""
        for each in self.body["messages"]:
            if each.get("tool_calls") and (answer := self.server.answers.get(each["tool_calls"][0].get("id"))):
                yield each, answer

    def reasoning(self, answer):
        """The parts of a message that hold it, as they are streamed."""
        return []

    def usage(self, answer):
        return {
            "prompt_tokens": answer.given,
            "completion_tokens": answer.made,
            "total_tokens": answer.given + answer.made,
            "prompt_tokens_details": {"cached_tokens": answer.cached},
            "completion_tokens_details": {"reasoning_tokens": answer.thinking},
        }

    def whole(self, answer):
        said = {"role": "assistant", "content": "".join(answer.pieces) or None}
        for part in self.reasoning(answer):
            said |= {key: said[key] + value if key in said else value for key, value in part.items()}
        if answer.calls:
            said["tool_calls"] = [_call(*call) for call in answer.calls]
        choice = {"index": 0, "message": said, "finish_reason": _FINISH[answer.stop]}
        return self._head(answer, "chat.completion") | {"choices": [choice], "usage": self.usage(answer)}

    def events(self, answer):
        head = self._head(answer, "chat.completion.chunk")
        for delta in self._deltas(answer):
            yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": _FINISH[answer.stop]}]}
        if (self.body.get("stream_options") or {}).get("include_usage"):
            yield head | {"choices": [], "usage": self.usage(answer)}
        yield "[DONE]"

    def _deltas(self, answer):
        yield {"role": "assistant", "content": ""}
        yield from self.reasoning(answer)
        yield from ({"content": piece} for piece in answer.pieces)
        for index, (id, name, arguments) in enumerate(answer.calls):
            yield {"tool_calls": [_call(id, name, "") | {"index": index}]}
            for half in halves(arguments):
                yield {"tool_calls": [{"index": index, "function": {"arguments": half}}]}

    def _head(self, answer, kind):
        return {"id": f"chatcmpl-{answer.id}", "object": kind, "created": 1, "model": self.body.get("model")}


def _call(id, name, arguments):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
