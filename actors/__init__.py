"""Thin Ray shells that wire the mind to the adapters."""

import anima.adapters.broker  # noqa: F401  (before anything else imports nats-py, which it loads more lightly)
