"""Watching a robot through its bridge. The studio sends only `watch` and `stop`, so it can never move one."""

import contextlib
import threading
import time
from typing import Any

from plumepilot_core.sensing.concentration import HAZE_MARGIN
from plumepilot_device.config.schema import LinkSettings
from plumepilot_device.link.channel import new_name, open_channel
from plumepilot_device.link.packets import Message
from plumepilot_host.report.scene import Scene, scene_from

PERIOD = 0.2  # seconds between questions
STALE = 1.0  # seconds until an answer is old
IDLE = 600.0  # seconds until nobody is taken to be looking
MOST_RECORDS = 3000  # of each sort, beyond which every other one is dropped


def _gate_words(view: Message) -> str:
    if view["hold"]:
        return f"holding, as {view['hold']}"
    return "refusing to drive into an obstacle" if view["blocked"] else "armed"


class Watcher:
    def __init__(self, link: LinkSettings) -> None:
        self.link = link
        self._channel = open_channel(link, listen=False)
        self._view: Message = {}
        self._heard_at = -STALE
        self._wanted_at = time.monotonic()
        self._lock = threading.Lock()
        self._records: dict[str, list[Message]] = {"state": [], "scan": []}
        self.thread = threading.Thread(target=self._watch, daemon=True)
        self.thread.start()

    def close(self) -> None:
        self._wanted_at = -IDLE

    def _watch(self) -> None:
        with contextlib.closing(self._channel):
            asked: dict[str, float] = {}
            while time.monotonic() - self._wanted_at < IDLE:
                now = time.monotonic()
                asked = {name: at for name, at in asked.items() if now - at < STALE}
                name = new_name()
                asked[name] = now
                self._channel.send((self.link.address, self.link.port), kind="watch", name=name)
                time.sleep(PERIOD)
                # An answer is as old as its question, however it was delayed, and a recorded one is none.
                for message, _ in self._channel.receive():
                    if message["kind"] == "view" and asked.get(message["name"], -STALE) > self._heard_at:
                        self._take(message, asked[message["name"]])

    def _take(self, view: Message, asked_at: float) -> None:
        with self._lock:
            for sort, records in self._records.items():
                if view["run"] != self._view.get("run"):
                    records.clear()
                if sort in view and (not records or view[sort]["time"] > records[-1]["time"]):
                    records.append(view[sort])
                if len(records) > MOST_RECORDS:
                    del records[1::2]
            self._view = view
            self._heard_at = asked_at

    def status(self) -> dict[str, Any]:
        now = time.monotonic()
        self._wanted_at = now
        view = self._view
        address = f"{self.link.address}:{self.link.port}"
        if now - self._heard_at > STALE:
            since = f"for {now - self._heard_at:.0f} s" if view else "yet"
            cause = self._channel.refusal or "check that run_bridge.py runs there, the network, and that the keys match"
            return {"live": False, "words": f"No answer from {address} {since}; {cause}.", "sensors": []}
        if not view["running"]:
            last = f" The last one ended: {view['end']['message']}." if view.get("end") else ""
            return {"live": False, "idle": True, "words": f"The bridge at {address} has no run.{last}", "sensors": []}
        gate = _gate_words(view)
        return {"live": True, "words": f"Live. The gate is {gate}.", "sensors": view["sensors"], "state": view["state"]}

    def scene(self) -> Scene | None:
        with self._lock:
            view = self._view
            states = list(self._records["state"])
            scans = list(self._records["scan"])
        if not states:
            return None
        # The robot's own baseline is on the PC that runs the mission, so odor is judged against the lowest count.
        clean = min((state["level"] for state in states if state["level"]), default=0)
        stops = [state | {"concentration": float(state["level"] > HAZE_MARGIN * clean)} for state in states[::4]]
        return scene_from(states, stops, scans, view["body"], view["area"], view.get("end") or {})
