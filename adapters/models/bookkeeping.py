"""Switches off LiteLLM's own pricing and logging. Anima does both itself, and they are half the cost of a call."""

from typing import Any

from litellm.litellm_core_utils.litellm_logging import Logging

from anima.schemas.base import now


class NoBookkeeping(Logging):
    """One for each call, as its `litellm_logging_obj`."""

    def __init__(self, model: str) -> None:
        super().__init__(model, [], False, "acompletion", now().replace(tzinfo=None), "", "")
        self.body: object = None  # of the server's answer

    def post_call(self, original_response: object, *_: Any, **__: Any) -> None:
        self.body = original_response

    def response_cost_calculator(self, *_: Any, **__: Any) -> float:
        return 0.0

    def success_handler(self, *_: Any, **__: Any) -> None:
        pass

    async def async_success_handler(self, *_: Any, **__: Any) -> None:
        pass
