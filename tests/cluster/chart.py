"""Renders the chart."""

import json
import subprocess

import yaml

from cluster.tools import CHART


class RefusedError(Exception):
    pass


class Manifests(list):
    def all(self, kind):
        return [each for each in self if each["kind"] == kind]

    def one(self, kind, name):
        (found,) = [each for each in self.all(kind) if each["metadata"]["name"] in (name, f"anima-{name}")]
        return found

    def container(self, name):
        (found,) = [each for each in self.all("Deployment") + self.all("StatefulSet") if _called(each, name)]
        return found["spec"]["template"]["spec"]["containers"][0]

    @property
    def file(self):
        return self.one("ConfigMap", "organisation")["data"]["organisation.yaml"]


def _called(manifest, name):
    return manifest["metadata"]["name"] == f"anima-{name}"


def helm(*arguments, values=None, env=None):
    given = ("--values", "-") if values else ()
    done = subprocess.run(
        ["helm", *map(str, arguments), *given], input=json.dumps(values), capture_output=True, text=True, env=env
    )
    if done.returncode:
        raise RefusedError(done.stdout + done.stderr)
    assert not done.stderr, done.stderr
    return done.stdout


def render(values=None, *arguments, namespace="agents"):
    text = helm("template", "anima", CHART, "--namespace", namespace, *arguments, values=values)
    return Manifests(filter(None, yaml.load_all(text, yaml.CSafeLoader)))


MAIN = {"model": "Qwen/Qwen2.5-7B-Instruct", "toolCallParser": "hermes"}
EVERYTHING = {
    "image": {"repository": "registry.example.com/anima"},
    "imagePullSecrets": [{"name": "registry"}],
    "tls": {"enabled": True},
    "ingress": {"enabled": True, "host": "anima.example.com", "tlsSecret": "site"},
    "workClaim": "work",
    "observability": {"bundled": True, "alertmanagers": ["alertmanager.monitoring.svc:9093"]},
    "vllm": {
        "enabled": True,
        "hubTokenSecret": {"name": "hub"},
        "models": {"main": MAIN, "small": {"model": "HuggingFaceTB/SmolLM2-1.7B-Instruct", "contextWindow": 8192}},
    },
}
EXTERNAL = {
    "nats": {
        "external": {"url": "tls://10.1.0.1,tls://10.1.0.2:4333", "user": "acme", "passwordSecret": {"name": "nats"}}
    },
    "postgres": {"external": {"url": "postgresql://anima@db.example.com/anima", "passwordSecret": {"name": "db"}}},
    "qdrant": {"external": {"url": "http://qdrant.vectors.svc:6333"}},
    "api": {"model": "openai/gpt-5.4-mini", "keySecret": {"name": "openai"}},
}
