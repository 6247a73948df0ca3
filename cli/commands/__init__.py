"""One module for each family of commands. Only the one that is called is imported."""

import anima.adapters.broker  # noqa: F401  (before anything else imports nats-py, which it loads more lightly)
