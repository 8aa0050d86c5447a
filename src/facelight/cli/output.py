"""What commands print."""

import sys
from collections.abc import Sequence


def printable(text: object) -> str:
    """One line, in which a file's name cannot move the cursor or start another."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def complain(problem: object) -> None:
    sys.stderr.write(f"facelight: {printable(problem)}\n")


class Problems:
    """Names each file that is passed over, so that the rest go on and the exit still says so."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, problem: object) -> None:
        self.count += 1
        complain(problem)

    @property
    def status(self) -> int:
        return int(self.count > 0)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def as_cell(value: object) -> object:
    """Text that a spreadsheet will not run as a formula; numbers as they are."""
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
