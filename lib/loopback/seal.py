"""Ids and encrypted reasoning that carry their own facts, so that a restarted server still knows them."""

import base64
import hmac
import json
import uuid
from typing import NamedTuple

from lib.loopback.exchange import Rejection

_AFTER_REASONING = "0f0110"


class Seal(NamedTuple):
    """What `encrypted_content` holds."""

    id: str
    tokens: int
    model: str
    organization: str
    end_user: str | None
    tools: str

    def close(self) -> str:
        # Padded, because real reasoning makes a request some kilobytes longer.
        text = json.dumps(self).ljust(4 * self.tokens)
        return _signed(base64.urlsafe_b64encode(text.encode()).decode())


def unseal(item_id: str, content: str) -> Seal:
    payload = content.partition(".")[0]
    if content.isascii() and content == _signed(payload):
        seal = Seal(*json.loads(base64.urlsafe_b64decode(payload)))
        if seal.id == item_id:
            return seal
    raise Rejection(
        f"The encrypted content for item {item_id} could not be verified.", code="invalid_encrypted_content"
    )


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


def id_after(reasoning_id: str, prefix: str) -> str:
    """The id of the item that follows a reasoning item."""
    return f"{prefix}_{reasoning_id.partition('_')[2]}{_AFTER_REASONING}"


def reasoning_before(item_id: str | None) -> str | None:
    """The id of the reasoning item that this item followed, if one did."""
    stem = (item_id or "").partition("_")[2]
    return f"rs_{stem[:32]}" if stem[32:] == _AFTER_REASONING else None


def _signed(payload: str) -> str:
    return f"{payload}.{hmac.new(b'loopback', payload.encode(), 'sha256').hexdigest()[:32]}"
