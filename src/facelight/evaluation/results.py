"""What an evaluation found, in the form that the table, the JSON and the report share."""

from dataclasses import dataclass, field
from typing import Any

from facelight.arrays import Pixels

WORST_CASES = 8


@dataclass(frozen=True, eq=False)
class Example:
    """pictures: each (H, W, 3) uint8, by its label."""

    caption: str
    pictures: dict[str, Pixels]


@dataclass(frozen=True, eq=False)
class Results:
    """rows: figures by row and column. plots: for each, a title, its rows and its columns."""

    title: str
    rows: dict[str, dict[str, float]]
    decimals: int
    plots: list[tuple[str, list[str], list[str]]]
    worst: list[Example]
    notes: list[str] = field(default_factory=list)

    def table(self) -> list[list[str]]:
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))

        def cell(value: float | None) -> str:
            return "" if value is None else f"{value:.{self.decimals * isinstance(value, float)}f}"

        body = [[name, *(cell(row.get(c)) for c in columns)] for name, row in self.rows.items()]
        return [["", *columns], *body]

    def as_json(self) -> dict[str, Any]:
        worst = [example.caption for example in self.worst]
        return {"title": self.title, "results": self.rows, "worst": worst, "notes": self.notes}
