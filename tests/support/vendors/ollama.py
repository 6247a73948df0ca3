"""Ollama's /api/chat, which cuts a prompt to its window without a word."""

import json

from support.vendors.server import Vendor, Wire, halves, message, refuse_if

DEFAULT_WINDOW = 4096


class _Chat(Wire):
    stream_type = "application/x-ndjson"

    @property
    def streams(self):
        return self.body.get("stream", True)

    @property
    def limit(self):
        return self.body.get("options", {}).get("num_predict")

    def read(self):
        messages = [message(each["role"], each.get("content")) for each in self.body["messages"]]
        window, tools = self.body.get("options", {}).get("num_ctx", DEFAULT_WINDOW), self.body.get("tools") or ()
        while len(messages) > 2 and len(json.dumps([messages, tools])) // 4 > window:
            self.server.tolerated.append(f"A message was cut from the prompt, to fit {window} tokens.")
            del messages[1]
        form = self.body.get("format")
        return {
            "messages": messages,
            "tools": [tool["function"]["name"] for tool in tools],
            "response_format": isinstance(form, dict) and {"type": "json_schema", "json_schema": {"schema": form}},
        }

    def check(self):
        if "num_ctx" not in self.body.get("options", {}):
            self.server.tolerated.append(f"With no num_ctx, the window is {DEFAULT_WINDOW} tokens.")
        for each in self.body["messages"]:
            refuse_if(isinstance(each.get("content"), list), "json: cannot unmarshal array into content of type string")
            for call in each.get("tool_calls") or ():
                refuse_if(
                    isinstance(call["function"]["arguments"], str), "json: cannot unmarshal string into arguments"
                )
            thoughts = [answer.thought for answer in list(self.server.answers.values())]
            if each.get("tool_calls") and each.get("thinking") not in thoughts:
                self.server.tolerated.append("The thinking of a call was not sent back.")

    def error(self, refusal):
        return {"error": refusal.message}

    def frame(self, event):
        return f"{json.dumps(event)}\n"

    def whole(self, answer):
        said = {"content": "".join(answer.pieces), "thinking": answer.thought} | self._calls(answer)
        return self._part(said) | self._done(answer)

    def events(self, answer):
        yield from (self._part({"thinking": half}) for half in halves(answer.thought))
        yield from (self._part({"content": piece}) for piece in answer.pieces)
        if answer.calls:
            yield self._part(self._calls(answer))
        yield self._part({}) | self._done(answer)

    def _calls(self, answer):
        calls = [
            {"id": id, "function": {"index": index, "name": name, "arguments": json.loads(arguments)}}
            for index, (id, name, arguments) in enumerate(answer.calls)
        ]
        return {"tool_calls": calls} if calls else {}

    def _part(self, said):
        head = {"model": self.body["model"], "created_at": "2026-01-01T00:00:00Z", "done": False}
        return head | {"message": {"role": "assistant", "content": ""} | said}

    def _done(self, answer):
        reason = "length" if answer.stop == "length" else "stop"
        return {"done": True, "done_reason": reason, "prompt_eval_count": answer.given, "eval_count": answer.made}


class Ollama(Vendor):
    wires = (("/api/chat", _Chat),)
    prefix, root, keyed = "OLLAMA", "", False

    def look_up(self, path):
        shown = {
            "capabilities": ["completion", "tools", "thinking"],
            "model_info": {"scripted.context_length": 131_072},
        }
        return shown if path == "/api/show" else None
