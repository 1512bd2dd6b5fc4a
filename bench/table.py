"""A result, as Markdown."""

from dataclasses import dataclass, field


@dataclass
class Table:
    title: str
    note: str
    columns: list[str]
    rows: list[list[str]] = field(default_factory=list)

    def add(self, *cells: object) -> None:
        """A cell of None is left blank."""
        self.rows.append(["" if cell is None else str(cell) for cell in cells])

    def markdown(self) -> str:
        rule = ["---"] + ["---:"] * (len(self.columns) - 1)
        lines = [f"| {' | '.join(row)} |" for row in [self.columns, rule, *self.rows]]
        return "\n".join([f"### {self.title}", "", self.note, "", *lines])


def times(ratio: float) -> str:
    return f"{ratio:.2f}×"
