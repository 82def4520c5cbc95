"""Remakes the README's animation from a demo's page, with Debian's Chromium.

python benchmarks/pictures.py demo/report.html
"""

import base64
import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

FRAMES, WIDTH = 70, 560


def animation(report: Path, out: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(report.resolve().as_uri())
        page.wait_for_function("player.end")
        grab = "share => (player.play(false), player.seek(share * player.end), player.canvas.toDataURL())"
        shots = [page.evaluate(grab, n / (FRAMES - 1)).partition(",")[2] for n in range(FRAMES)]
    frames = [Image.open(io.BytesIO(base64.b64decode(shot))).convert("RGB") for shot in shots]
    for frame in frames:
        frame.thumbnail((WIDTH, WIDTH), Image.Resampling.LANCZOS)
    palette = frames[-1].quantize(48, Image.Quantize.MAXCOVERAGE, kmeans=3)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(out, save_all=True, append_images=rest, duration=[140] * (FRAMES - 1) + [2500], loop=0)


if __name__ == "__main__":
    animation(Path(sys.argv[1]), Path(__file__).parent.parent / "docs/demo.gif")
