"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Control characters spelt out, so that a name cannot redraw a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
