"""Switches off LiteLLM's own pricing and logging. Anima does both itself, and they are half the cost of a call."""

from contextlib import suppress
from typing import Any

import msgspec
from litellm.litellm_core_utils.litellm_logging import Logging

from anima.schemas.base import Json, now


class NoBookkeeping(Logging):
    """One for each call, as its `litellm_logging_obj`."""

    def __init__(self, model: str) -> None:
        super().__init__(model, [], False, "acompletion", now().replace(tzinfo=None), "", "")
        self.body: Json = {}  # the server's own, of a reply that was not streamed

    def post_call(self, original_response: object, *_: Any, **__: Any) -> None:
        with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
            if isinstance(original_response, str):
                self.body = msgspec.json.decode(original_response, type=Json)
            elif isinstance(original_response, dict):
                self.body = original_response

    def response_cost_calculator(self, *_: Any, **__: Any) -> float:
        return 0.0

    def success_handler(self, *_: Any, **__: Any) -> None:
        pass

    async def async_success_handler(self, *_: Any, **__: Any) -> None:
        pass
