"""A model that does the main job well, on whichever vendor's server."""

import json
import re

from support.model_server import call, calls
from support.vendors import Turn
from vendors.job import FACTS


def capable(asked):
    results = [message["content"] for message in asked.messages if message["role"] == "tool"]
    if asked.is_probe:
        return "Yes."
    if "You are asleep" not in asked.system:
        return _work(asked.user, results)
    if "tools" not in asked.body:
        return json.dumps({"patterns": [], "dreams": ["A warehouse in Osaka that only opens for invoices."]})
    seen = [call("write_memory", text=fact) for fact in FACTS if fact in asked.everything]
    return calls(*seen) if seen and not results else "Done."


def _work(task, results):
    if not results:
        note = re.findall(r'exactly this text: "(.*?)"', task)[-1]
        # It thinks for longer than the 4,096 tokens that were once all that a reply had.
        return Turn("I will note it.", call("write_memory", text=note).calls, thinking=5000)
    if len(results) == 1:
        return call("read_memory", id=re.search(r"Remembered as (\w+)", results[0])[1])
    return f"It is locker {re.search(r'locker ([0-9]+)', results[1])[1]}."
