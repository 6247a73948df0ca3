"""A real chat model: fetched, converted, and served by llama.cpp."""

import asyncio
import json
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx
import litellm
import psutil
import pytest
import pytest_asyncio

from anima.adapters.local.chat_model import fetch_chat_model
from anima.adapters.local.gguf_conversion import check_supported
from anima.adapters.local.llama_server import LlamaServer
from anima.schemas.errors import AnimaError

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
PARENT = """
import asyncio, sys
from anima.adapters.local.chat_model import fetch_chat_model
from anima.adapters.local.llama_server import LlamaServer

async def main():
    await LlamaServer(fetch_chat_model(sys.argv[1]), 256).start()
    print("started", *{"gguf", "huggingface_hub", "numpy", "xllamacpp"} & set(sys.modules), flush=True)
    await asyncio.Event().wait()

asyncio.run(main())
"""


def closed(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


DELEGATION = closed(tool={"const": "delegate_task"}, to={"enum": ["a", "b"]}, text={"type": "string", "maxLength": 20})
REPLY = closed(reply={"type": "string", "maxLength": 20})


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def server() -> AsyncIterator[LlamaServer]:
    server = LlamaServer(fetch_chat_model(MODEL), 1024)
    await server.start()
    yield server
    await server.stop()


def ask(server: LlamaServer, system: str, question: str, **options: Any) -> Any:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    return litellm.completion(
        "openai/local", messages, api_base=server.api_base, api_key=server.api_key, temperature=0, **options
    )


def test_the_converted_model_reads_its_prompt_and_stops(server: LlamaServer) -> None:
    choice = ask(server, "Answer briefly.", "My dog is called Biscuit. What is my dog called?", max_tokens=30).choices[
        0
    ]
    assert "Biscuit" in choice.message.content and choice.finish_reason == "stop"


@pytest.mark.parametrize("shapes", [[DELEGATION, REPLY], [DELEGATION]])
def test_a_schema_is_enforced(server: LlamaServer, shapes: list[dict[str, Any]]) -> None:
    schema = {"type": "json_schema", "json_schema": {"name": "step", "schema": {"anyOf": shapes}}}
    response = ask(server, "Never use JSON.", "Say hello.", response_format=schema, max_tokens=80)
    step = json.loads(response.choices[0].message.content)
    assert list(step) in [shape["required"] for shape in shapes]
    assert "reply" in step or (step["tool"] == "delegate_task" and step["to"] in ("a", "b"))


def test_animas_that_take_turns_keep_their_prompts(server: LlamaServer) -> None:
    shared = "You work in a small company, where people answer briefly and politely. " * 3
    systems = [f"{shared}You are {name}, and you have worked here for years, mostly at night." for name in "XYZ"]
    for system in systems:
        ask(server, system, "Hello", max_tokens=1)
    for system in systems:
        usage = ask(server, system, "Goodbye", max_tokens=1).usage
        assert usage.prompt_tokens - usage.prompt_tokens_details.cached_tokens < 12


def test_the_key_is_required(server: LlamaServer) -> None:
    assert server.api_base.startswith("http://127.0.0.1:")
    assert httpx.post(f"{server.api_base}/chat/completions", json={"messages": []}).status_code == 401


async def test_a_server_that_died_can_be_started_again() -> None:
    server = LlamaServer(fetch_chat_model(MODEL), 256)
    others = set(psutil.Process().children())
    await server.start()
    [child] = set(psutil.Process().children()) - others
    child.kill()
    while server.alive:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    await server.start()
    assert server.alive
    await server.stop()
    assert not server.alive and set(psutil.Process().children()) <= others


def test_the_server_is_quiet_and_dies_with_a_killed_parent() -> None:
    fetch_chat_model(MODEL)
    command = [sys.executable, "-c", PARENT, MODEL]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as parent:
        try:
            assert parent.stdout and parent.stdout.readline() == "started\n"
            [child] = psutil.Process(parent.pid).children()
        finally:
            parent.kill()
    # Where nothing reaps orphans, it stays as a zombie.
    while psutil.wait_procs([child], timeout=0.05)[1] and child.status() != psutil.STATUS_ZOMBIE:
        pass


async def test_a_damaged_file_is_named(tmp_path: Path) -> None:
    damaged = tmp_path / "cut.gguf"
    with fetch_chat_model(MODEL).open("rb") as whole:
        damaged.write_bytes(whole.read(5_000_000))
    server = LlamaServer(fetch_chat_model(str(damaged)), 256)
    with pytest.raises(AnimaError, match=f"Cannot load {damaged}: .*corrupted or incomplete"):
        await server.start()
    assert not server.alive


@pytest.mark.parametrize(
    ("name", "cause"), [("missing.gguf", "No such file"), ("page.gguf", "not a GGUF file"), ("smollm", "owner/name")]
)
def test_a_name_that_is_no_model_is_refused(tmp_path: Path, name: str, cause: str) -> None:
    (tmp_path / "page.gguf").write_text("<html>")
    with pytest.raises(AnimaError, match=cause):
        fetch_chat_model(str(tmp_path / name))


@pytest.mark.parametrize(
    ("config", "cause"),
    [({"model_type": "gpt2"}, "architecture is gpt2"), ({"model_type": "llama", "rope_scaling": {"a": 1}}, "scales")],
)
def test_an_unsupported_model_is_refused_without_weights(tmp_path: Path, config: dict[str, Any], cause: str) -> None:
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(AnimaError, match=cause):
        check_supported(tmp_path)


class NotFound(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_error(404)


@pytest.fixture
def empty_hub() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), NotFound) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{hub.server_port}"
        hub.shutdown()


def test_an_unknown_repository_is_named(empty_hub: str, tmp_path: Path) -> None:
    # The hub's client reads its address when it is imported.
    environment = {"HF_ENDPOINT": empty_hub, "ANIMA_CACHE": str(tmp_path), "HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", PARENT, "no/such"], env=environment, capture_output=True, text=True)
    assert "UnknownError: The model hub has no repository no/such" in done.stderr.splitlines()[-1]
    assert not list(tmp_path.rglob("*.gguf"))
