"""One server for the makers' agent programs, each of which speaks its own vendor's format."""

from dataclasses import replace

from support.vendors.anthropic import Messages
from support.vendors.gemini import GenerateContent
from support.vendors.responses import Responses
from support.vendors.server import Vendor

_PREFIXES = ("mcp__anima__", "mcp__anima.", "mcp_anima_")


class VendorServer(Vendor):
    """A script names an Anima's tool plainly, and any other name is sent as it is."""

    wires = (
        (".*/v1/messages", Messages),
        (".*/v1/responses", Responses),
        (".*:streamGenerateContent", GenerateContent),
    )

    def admit(self, wire):
        """The requests are the makers' own, and need no check."""

    def turn(self, asked):
        turn, tools = super().turn(asked), asked.body.get("tools", ())
        calls = [
            (next((prefix + name for prefix in _PREFIXES if prefix + name in tools), name), arguments)
            for name, arguments in turn.calls
        ]
        return replace(turn, calls=calls, thinking=0, cached=turn.usage[0] // 4)
