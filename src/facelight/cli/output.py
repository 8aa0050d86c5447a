"""What commands print."""

import sys


def printable(text: object) -> str:
    """One line, in which a file's name cannot move the cursor or start another."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def complain(problem: object) -> None:
    print(f"facelight: {printable(problem)}", file=sys.stderr)
