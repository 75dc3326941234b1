"""Text for people to read."""


def printable(text: object) -> str:
    """Names and paths stay text: nothing in them reaches the terminal as a control code."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
