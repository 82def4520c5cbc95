"""What every emulated device on a serial line can do."""

from typing import Protocol


class SerialDevice(Protocol):
    def exchange(self, received: bytes) -> bytes:
        """Take the bytes that came since the last call, catch up with the body's time, and give the bytes to send."""
