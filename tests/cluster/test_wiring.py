"""How the chart joins the organisation to its models and to other servers."""

import os
import subprocess

import pytest
from msgspec.structs import replace

from anima.conf.organisation_file import load_organisation
from anima.conf.settings import load_settings
from anima.schemas.organisation import DEFAULT_MODEL, Model
from cluster.chart import EXTERNAL, render
from cluster.policies import Peer, allowed, own

API, VLLM = {"api": EXTERNAL["api"]}, {"vllm": {"enabled": True}}
OUTSIDE = Peer(address="203.0.113.9")
MODELS = """models:  # ours
  main: {model: openai/old, fallback: 010}

# and another
  010:
    model: &other openai/other
    temperature: .5
"""
REST = """name: 0042
people:
  no: {aliases: [0123456, +81901234567, 1e3]}
animas:
  007:
    tools: {commands: [yes]}
  010:
    supervisor: 007
    identity: |
      You sell these
      models: 1.10, on request.
"""
FILES = {
    "no models": REST,
    "models first": MODELS + REST,
    "models last": REST + MODELS,
    "from Windows": "\ufeff" + (MODELS + REST).replace("\n", "\r\n"),
    "quoted key": REST + MODELS.replace("models:", '"models":'),
    "anchor": MODELS + REST + "vision: *other\n",
    "markers": f"%YAML 1.1\n---\n{REST}...\n",
    "no last newline": REST.rstrip(),
    "braces": "{name: 0042, animas: {007: {identity: no}}, people: {no: {aliases: [0123456]}}}",
}


def loaded(text, folder):
    (folder / "org.yaml").write_text(text)
    return load_organisation(folder / "org.yaml")


@pytest.mark.parametrize("form", FILES)
def test_adding_a_model_changes_nothing_else_in_the_file(form, tmp_path):
    given, manifests = loaded(FILES[form], tmp_path), render(VLLM | {"organisation": FILES[form]})
    wired = loaded(manifests.file, tmp_path)
    assert wired == replace(given, models=given.models | {"main": wired.models["main"]})
    assert wired.models["main"].api_base == "http://anima-vllm-main.agents.svc:8000/v1"
    assert wired.models["main"].fallback == given.models["main"].fallback
    assert manifests.one("Pod", "test")["spec"]["containers"][0]["args"] == ["0042", "007"]
    if form in ("no models", "models first", "models last", "from Windows"):
        assert REST in manifests.file.replace("\r", "")


def test_a_providers_key_does_not_go_to_the_server_that_it_replaces(tmp_path):
    old = {"model": "a/b", "api_base": "http://old.example.com", "mode": "B", "context_window": 512, "max_tokens": 99}
    file = {"name": "solo", "animas": {"ren": {}}, "models": {"main": old}}
    manifests = render(API | {"organisation": file})
    expected = Model("openai/gpt-5.4-mini", api_key_env="ANIMA_API_KEY", max_tokens=99)
    assert loaded(manifests.file, tmp_path).models == {"main": expected}
    assert [port for port in (80, 443) if allowed(manifests, own("ray-worker"), OUTSIDE, port)] == [443]


@pytest.mark.parametrize(
    "values",
    [
        {"settings": ["embedder=minilm"], "downloadModels": True},
        {"settings": ["embedder.model='a/b'"], "image": {"models": ["a/b"]}},
        {"settings": ["embedder.model=/opt/embedder"]},
        {"settings": ["embedder=served", "embedder.model=openai/text-embedding-3-small"]},
        {"settings": [f"embedder.model={load_settings([]).embedder.model}"]},
        {"organisation": {"name": "solo", "animas": {"ren": {}}, "models": {"main": {"model": DEFAULT_MODEL}}}},
    ],
)
def test_a_model_that_the_workers_can_get_is_accepted(values):
    assert set(values.get("settings", ())) <= set(render(values).container("supervisor")["args"])


@pytest.mark.parametrize(("ray", "cause"), [("embedded", "no-embedder"), ("cluster", "http.token_env")])
def test_up_leaves_the_models_to_the_nodes_of_a_cluster(ray, cause, tmp_path):
    """The missing token stops it just after it has fetched what it needs."""
    (tmp_path / "org.yaml").write_text("{name: solo, animas: {ren: {}}, models: {main: {model: openai/a}}}")
    settings = [f"ray={ray}", "broker=external", f"embedder.model={tmp_path}/no-embedder", "http.token_env=NO_TOKEN"]
    env = os.environ | {"ANIMA_HOME": str(tmp_path / "home"), "RAY_ADDRESS": "127.0.0.1:1", "NATS_URL": "127.0.0.1:1"}
    done = subprocess.run(["anima", "up", tmp_path / "org.yaml", *settings], env=env, capture_output=True, text=True)
    assert done.returncode and cause in done.stderr


@pytest.mark.parametrize(
    ("keys", "opened"), [("", False), ("network: no", False), ("network: Yes", True), ("confined: false", True)]
)
def test_commands_open_a_port_only_if_they_may_reach_the_network(keys, opened):
    models = "{main: {model: a/b, api_base: 'http://model:8000'}}"
    file = f"{{name: solo, models: {models}, animas: {{ren: {{tools: {{commands: [git], {keys}}}}}}}}}"
    assert (
        allowed(render({"organisation": file, "vllm": {"enabled": False}}), own("ray-worker"), OUTSIDE, 443) is opened
    )


@pytest.mark.parametrize(("url", "port"), [("https://q.example.com/", 6333), ("https://q.example.com:443", 443)])
def test_the_policies_open_the_port_that_the_client_of_qdrant_dials(url, port):
    from qdrant_client import QdrantClient

    assert QdrantClient(url, check_compatibility=False)._client.rest_uri.startswith(f"https://q.example.com:{port}")
    manifests = render({"qdrant": {"external": {"url": url}}})
    assert [each for each in (443, 6333) if allowed(manifests, own("ray-worker"), OUTSIDE, each)] == [port]


def test_the_pods_of_a_service_in_another_namespace_may_listen_on_any_port():
    models = {"main": {"model": "openai/a", "api_base": "http://litellm.llm/v1"}}
    manifests = render({"organisation": {"name": "solo", "animas": {"ren": {}}, "models": models}})
    peers = [Peer({}, "llm"), Peer({}, "other"), OUTSIDE]
    assert [allowed(manifests, own("ray-worker"), peer, 4000) for peer in peers] == [True, False, False]


@pytest.mark.parametrize(
    ("values", "models", "modes"),
    [
        ({}, {}, {"main": "A"}),
        ({}, {"main": {"model": "a/b"}}, {"main": "B"}),
        (API, {"night": {"model": "a/b"}}, {"night": "B"}),
    ],
)
def test_the_default_model_of_vllm_is_served_only_when_no_other_is_named(values, models, modes, tmp_path):
    manifests = render(values | {"vllm": {"enabled": True, "models": models}})
    wired = loaded(manifests.file, tmp_path).models
    assert {name: model.mode for name, model in wired.items() if model.prioritised} == modes
    names = [each["metadata"]["name"] for each in manifests.all("Deployment")]
    assert [name for name in names if "vllm" in name] == [f"anima-vllm-{name}" for name in modes]


def test_a_model_that_scales_keeps_one_replica():
    vllm = {"enabled": True, "defaults": {"replicas": 0, "autoscaling": {"enabled": True}}}
    manifests = render({"vllm": vllm, "observability": {"bundled": True}})
    assert manifests.one("ScaledObject", "vllm-main")["spec"]["minReplicaCount"] == 1
