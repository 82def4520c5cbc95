"""Datagrams between a robot and a PC: a version, a JSON object, and a signature. See docs/link.md."""

import hmac
import json
from typing import Any

VERSION = 1
MARK = b"PP"
SIGNATURE_BYTES = 16
Message = dict[str, Any]


def _sign(key: bytes, data: bytes) -> bytes:
    return hmac.digest(key, data, "sha256")[:SIGNATURE_BYTES]


def seal(key: bytes, message: Message, version: int = VERSION) -> bytes:
    data = MARK + bytes([version]) + json.dumps(message, separators=(",", ":")).encode()
    return data + _sign(key, data)


def unseal(key: bytes, packet: bytes) -> Message:
    """Raises ValueError, with the cause, for anything that `seal` did not make with this key and version."""
    data = packet[:-SIGNATURE_BYTES]
    signature = packet[-SIGNATURE_BYTES:]
    if not data.startswith(MARK) or not hmac.compare_digest(signature, _sign(key, data)):
        raise ValueError("it is damaged, or signed with another key")
    if data[2:3] != bytes([VERSION]):
        raise ValueError("it is from another version of PlumePilot")
    return json.loads(data[3:])
