"""A problem's names in sentences. It loads no library, so that printing rules stays quick."""


def spoken(name: str, sort: str) -> str:
    """A name that is only a number says what it numbers, as in "action 3"."""
    return f"{sort} {name}" if name.isdecimal() else name
