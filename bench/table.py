"""A result, as Markdown."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Table:
    title: str
    note: str
    columns: list[str]
    rows: list[list[str]] = field(default_factory=list)
    comparisons: list[str] = field(default_factory=list)  # of each row with the baseline

    def add(self, *cells: object, against: Iterable[str | None] = ()) -> None:
        """A cell of None is left blank. `against` compares each of the row's measurements with the
        baseline's, as `Result.against` does."""
        self.comparisons.append(", ".join(filter(None, against)))
        self.rows.append(["" if cell is None else str(cell) for cell in cells])

    def markdown(self, baseline: str | None = None) -> str:
        """With the name of a baseline, adds the column that compares with it."""
        columns, rows = self.columns, self.rows
        if baseline and any(self.comparisons):
            columns = [*columns, f"against {baseline}"]
            rows = [[*row, cell] for row, cell in zip(rows, self.comparisons, strict=True)]
        rule = ["---"] + ["---:"] * (len(columns) - 1)
        lines = [f"| {' | '.join(row)} |" for row in [columns, rule, *rows]]
        return "\n".join([f"### {self.title}", "", self.note, "", *lines])


def times(ratio: float) -> str:
    return f"{ratio:.2f}×"
