"""The secret that notices are signed with, in the form that Standard Webhooks gives it."""

import hmac
import os
from base64 import b64decode, b64encode
from contextlib import suppress

from anima.schemas.errors import AnimaError
from anima.schemas.settings import NoticeSettings

PREFIX = "whsec_"
SHORTEST = 16  # bytes


def webhook_secret(settings: NoticeSettings, token: str) -> str:
    """Made from the organisation's token, it lasts as long as that does, and does not give the token away."""
    if not settings.secret_env:
        return PREFIX + b64encode(hmac.digest(token.encode(), b"webhook secret", "sha256")).decode()
    secret = os.environ.get(settings.secret_env, "").strip()
    with suppress(ValueError):
        if len(key_of(secret)) >= SHORTEST:
            return secret
    form = f"{PREFIX} and {SHORTEST} bytes or more in base64, as from `openssl rand -base64 32`"
    raise AnimaError(f"notices.secret_env: {settings.secret_env} must hold {form}.")


def key_of(secret: str) -> bytes:
    encoded = secret.removeprefix(PREFIX)
    return b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
