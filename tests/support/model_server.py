"""A scripted model, spoken to over HTTP as OpenAI's chat API."""

import json
import socket
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, count

_ids = count()


@dataclass
class Reply:
    text: str | None = None
    calls: list = field(default_factory=list)
    status: int = 200
    usage: tuple = (100, 10)
    pieces: object = None  # of the text, which are streamed if that is asked for. The iterator may block
    raw: tuple | None = None  # a content type and a body, which are sent in place of a reply
    finish: str | None = None  # the `finish_reason`, where it is not the usual one
    headers: dict = field(default_factory=dict)
    more: dict = field(default_factory=dict)  # other fields of the message, such as `refusal`, or of the error
    billed: dict = field(default_factory=dict)  # other fields of `usage`


NONSENSE = [
    Reply(raw=("text/html", b"<html>Please sign in to the network.</html>")),
    Reply(raw=("text/event-stream", b"data: zzz\n\n")),
    *(Reply(raw=("application/json", body)) for body in (b"", b"{}", b"[]", b"null", b"\xff\xfe\x00")),
    *(Reply(raw=("application/json", b'{"choices": [%s]}' % choice)) for choice in (b"", b"{}", b"7")),
]


def call(tool, **arguments):
    return Reply(calls=[(tool, json.dumps(arguments))])


def calls(*replies):
    return Reply(calls=[each for reply in replies for each in reply.calls])


@dataclass
class Asked:
    """One request."""

    body: dict
    headers: dict

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def system(self):
        return self.messages[0]["content"]

    @property
    def last(self):
        return self.messages[-1]["content"]

    @property
    def user(self):
        """The last user message."""
        return next(message["content"] for message in reversed(self.messages) if message["role"] == "user")

    @property
    def text(self):
        """The last line of it, which is the incoming text if that has one line."""
        return self.user.rpartition("\n")[2]

    @property
    def after_tool(self):
        return self.messages[-1]["role"] == "tool"

    @property
    def has_reports(self):
        return self.last.startswith("All reports are in")

    @property
    def everything(self):
        return "\n".join(message.get("content") or "" for message in self.messages)

    @property
    def is_probe(self):
        return self.last == "Ready?"


class ModelServer:
    """`script` takes an Asked and returns a text or a Reply. It runs on the request's own thread, and may block."""

    def __init__(self, script=None, keep=True):
        self.script = script or (lambda asked: "ok")
        self.asked = [] if keep else deque(maxlen=1)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def spec(self, name="scripted", **more):
        return {"model": f"hosted_vllm/{name}", "api_base": self.url, "context_window": 32000, **more}

    def about(self, text):
        """The requests whose incoming text ends with this."""
        return [asked for asked in self.asked if asked.user.endswith(text)]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        with suppress(ConnectionError):
            raise  # noqa: PLE0704, RUF100


class JsonHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def setup(self):
        super().setup()
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def body(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def answer(self, status, value, headers=None):
        self.send(status, "application/json", json.dumps(value).encode(), headers)

    def send(self, status, content_type, body, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Handler(JsonHandler):
    def do_POST(self):
        model, asked = self.server.model, Asked(self.body(), dict(self.headers))
        model.asked.append(asked)
        reply = model.script(asked)
        reply = Reply(reply) if isinstance(reply, str) else reply
        if reply.raw:
            return self.send(reply.status, *reply.raw, reply.headers)
        if reply.pieces is not None and asked.body.get("stream"):
            return self._stream(reply)
        reply = replace(reply, text="".join(reply.pieces)) if reply.pieces is not None else reply
        body = _completion(reply) if reply.status == 200 else {"error": {"message": reply.text} | reply.more}
        return self.answer(reply.status, body, reply.headers)

    def _stream(self, reply):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in chain((f"data: {json.dumps(chunk)}\n\n" for chunk in _chunks(reply)), ["data: [DONE]\n\n", ""]):
            self.wfile.write(f"{len(event):x}\r\n{event}\r\n".encode())
            self.wfile.flush()


def _chunks(reply):
    whole = _completion(reply)
    (choice,), usage = whole.pop("choices"), whole.pop("usage")
    calls = [call | {"index": index} for index, call in enumerate(choice["message"].get("tool_calls", ()))]
    whole["object"] = "chat.completion.chunk"
    pieces = ({"content": piece} for piece in reply.pieces)
    for delta in chain([reply.more] if reply.more else [], pieces, ({"tool_calls": [call]} for call in calls)):
        yield whole | {"choices": [{"index": 0, "delta": delta}]}
    yield whole | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield whole | {"choices": [], "usage": usage}


def _completion(reply):
    message = {"role": "assistant", "content": reply.text} | reply.more
    if reply.calls:
        message["tool_calls"] = [
            {"id": f"c{next(_ids)}", "type": "function", "function": {"name": name, "arguments": arguments}}
            for name, arguments in reply.calls
        ]
    given, made = reply.usage
    finish = reply.finish or ("tool_calls" if reply.calls else "stop")
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": given, "completion_tokens": made, "total_tokens": given + made} | reply.billed,
    }
