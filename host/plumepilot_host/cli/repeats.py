"""Refusing an option that is given twice. Typer would keep the last value, and drop the first without a word."""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from plumepilot_core.errors import InputError


class _OnceEach(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise InputError(f"{option.opts[0]} is given {count} times, and takes one value; run once for each")
        return super().parse_args(ctx, args)


def refuse_repeated_options(app: typer.Typer) -> None:
    """In every command that the app has so far."""
    for command in app.registered_commands:
        command.cls = _OnceEach
    for group in app.registered_groups:
        if group.typer_instance:
            refuse_repeated_options(group.typer_instance)
