"""Names for a server's tools that every vendor accepts, and that no other tool has."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from anima.schemas.base import digest

LONGEST = 64


def plain_name(server: str, tool: str) -> str:
    """Two tools may share it. Under `approve` and `without` it then means both, so that neither slips through."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}__{tool}")[:LONGEST]


def offered_names(server: str, tools: Iterable[str], servers: Collection[str]) -> dict[str, str]:
    """By each tool's own name. They depend neither on the order of the listing nor on which other servers answer."""
    prefix = "_" * server[0].isdigit()  # Gemini refuses a name that begins with a digit
    plain = {tool: (prefix + plain_name(server, tool))[:LONGEST] for tool in sorted(tools)}
    sharing = Counter(plain.values())
    # The tool b__c of a server `a` would be the tool c of a server `a__b`.
    of_others = tuple(f"{prefix}{other}__" for other in servers if len(other) > len(server))
    names = {
        tool: name
        for tool, name in plain.items()
        if not name.startswith(of_others) and (sharing[name] == 1 or name == f"{prefix}{server}__{tool}")
    }
    for tool in sorted(plain.keys() - names.keys()):
        mark = digest(4, server, tool)
        while (name := f"{plain[tool][: LONGEST - len(mark) - 1]}_{mark}") in (*sharing, *names.values()):
            mark = digest(4, mark)
        names[tool] = name
    return names
