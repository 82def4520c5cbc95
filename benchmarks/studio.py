"""The measurements of the studio in docs/results.md, with Debian's Chromium. Name parts to run only those.

    python benchmarks/studio.py [speed] [stop] [pictures]

`pictures` remakes those of docs/studio.md; with a folder in STUDIO_SHOTS, it saves each view at two widths there.
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import expect
from results import table
from runtime import robots, scratch  # which puts tests/ on the path

from plumepilot_host.emulator.robot.builds import EMIR
from studios import chromium, driving, fill, open_page, press, run_trial, studio

DOCS = Path(__file__).parent.parent / "docs"
SCRUB = """async () => {
  const slider = document.querySelector("#player input"), times = [];
  for (let n = 1; n <= 60; n++) {
    const began = performance.now();
    slider.value = slider.max * n / 60;
    slider.dispatchEvent(new Event("input"));
    await new Promise(requestAnimationFrame);
    times.push(performance.now() - began);
  }
  return times;
}"""


def hour_long(folder: Path) -> None:
    """A minute of a search with a lidar, sixty times over."""
    run = robots.run_virtual(folder, robots.make_room(0), build=EMIR, mission={"time_limit": 60})[2]
    header, *records = map(json.loads, run.path.read_text().splitlines())
    timed = [r | {"time": r["time"] + 61 * n} for n in range(60) for r in records if "time" in r]
    (folder / "hour.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in (header, *timed)))


def speed() -> None:
    with scratch() as folder, chromium() as browser:
        hour_long(folder)
        began = time.monotonic()
        with studio(folder) as (url, _):
            page = open_page(browser, url)
            rows = [["From the command to a page that can be used", f"{time.monotonic() - began:.2f} s"]]
            fill(page, "log", log="hour.jsonl")
            began = time.monotonic()
            press(page, "Open the log")
            page.wait_for_function("() => document.querySelector('#player input').max > 3000")
            rows.append(["Opening a log of an hour, with a lidar", f"{time.monotonic() - began:.2f} s"])
            frames = page.evaluate(SCRUB)
            rows.append(
                ["A frame while it is scrubbed: median; longest", f"{np.median(frames):.0f}; {max(frames):.0f} ms"]
            )
            run_trial(page, scenario="gusty")
            page.get_by_role("link", name="Why").click()
            for words in ("Trying an edit in 300 trials: the first", "The next"):
                began = time.monotonic()
                press(page, "Try it")
                expect(page.locator("#effect")).to_contain_text("Success")
                rows.append([words, f"{time.monotonic() - began:.1f} s"])
    table(["Work", "Time"], rows)


def stop() -> None:
    """From the click until the wheels' signals are off, in mid-drive, while the page watches the robot."""
    times = []
    with chromium() as browser:
        for n in range(5):
            with scratch() as folder, driving(folder) as (emulator, _, mission, moving), studio(folder) as (url, _):
                page = open_page(browser, url)
                page.evaluate(
                    "document.querySelector('#stop').addEventListener('pointerdown', () => window.at = Date.now())"
                )
                press(page, "Watch the robot")
                expect(page.locator("#verdict")).to_contain_text("armed")
                page.locator("#stop").hover()
                for wanted in (False, True):
                    while (min(emulator.rig.body.speeds) > 0.1) != wanted:
                        time.sleep(0.01)
                time.sleep(0.2 + n / 100)
                page.mouse.down()
                page.mouse.up()
                mission.wait()
                times.append(1000 * moving[-1] - page.evaluate("window.at"))
    table(["Stop button to motors off, ms"], [[", ".join(f"{each:.0f}" for each in times)]])


def pictures() -> None:
    def shoot(name: str) -> None:
        page.wait_for_timeout(1500)
        if name in ("run", "why"):
            page.screenshot(path=DOCS / f"studio-{name}.png")
        for width, height in ((820, 1100), (1366, 768)) if "STUDIO_SHOTS" in os.environ else ():
            page.set_viewport_size({"width": width, "height": height})
            page.screenshot(path=Path(os.environ["STUDIO_SHOTS"], f"{name}-{width}.png"), full_page=True)

    with scratch() as folder, chromium() as browser, studio(folder) as (url, _):
        page = open_page(browser, url)
        run_trial(page, seed=2)
        shoot("run")
        page.get_by_role("link", name="Why").click()
        expect(page.locator("#edit-form")).to_be_visible()
        page.evaluate("""async () => {
          const {player} = await import("./run.js"), {doing, stops} = player.scene;
          player.seek(stops[doing.indexOf("tracking") + 9][0]);
        }""")
        shoot("why")
        page.get_by_role("link", name="Compare").click()
        press(page, "Compare")
        expect(page.locator("#table")).to_be_visible()
        shoot("compare")
        page.get_by_role("link", name="Train").click()
        fill(page, "train", scenario="wide", length=20)
        press(page, "Start anew")
        expect(page.locator("#train-state")).to_contain_text("Finished")
        expect(page.locator("#best-player canvas")).to_be_visible()
        shoot("train")
        with driving(folder):
            page.get_by_role("link", name="Run").click()
            press(page, "Watch the robot")
            page.wait_for_timeout(9000)
            shoot("live")
        assert not page.errors, page.errors


PARTS = {part.__name__: part for part in (speed, stop, pictures)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(f"## {name}\n", flush=True)
        PARTS[name]()
