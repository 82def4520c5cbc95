"""Self-contained HTML pages. The templates escape all text, so names from users' files stay text."""

import base64
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from plumepilot_host.report.look.style import render


def address(data: bytes, kind: str) -> str:
    """A URL that holds the image itself."""
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def picture(figure: Figure) -> str:
    return address(render(figure, "svg"), "svg+xml")


def fill(template: str, **content: object) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    return templates.get_template(template).render(content)
