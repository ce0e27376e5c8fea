"""A section's figures, and their form in Markdown."""

from dataclasses import dataclass, field
from statistics import geometric_mean

Cell = str | float

MEAN = "geometric mean"


@dataclass
class Target:
    measure: str
    value: float
    bound: float
    at_least: bool = False

    @property
    def is_met(self) -> bool:
        return self.value >= self.bound if self.at_least else self.value <= self.bound


@dataclass
class Table:
    title: str
    rows: list[dict[str, Cell]] = field(default_factory=list)  # by column; the first names the row
    targets: list[Target] = field(default_factory=list)

    def add_means(self) -> dict[str, float]:
        """Appends and returns the geometric mean of each ratio: the columns with a ÷."""
        first, *others = self.rows[0]
        means = {
            column: geometric_mean(float(row[column]) for row in self.rows)
            for column in others
            if "÷" in column
        }
        self.rows.append({first: MEAN, **means})
        return means

    def judge(self, column: str, measure: str, mean: float | None, worst: float | None) -> None:
        """Sets bounds on a column's geometric mean and on its largest ratio."""
        *rows, means = self.rows
        if mean:
            self.targets.append(Target(f"{measure}, mean", float(means[column]), mean))
        if worst:
            row = max(rows, key=lambda row: float(row[column]))
            name = next(iter(row.values()))
            self.targets.append(Target(f"{measure}, worst ({name})", float(row[column]), worst))

    def to_markdown(self) -> str:
        first, *others = columns = list(self.rows[0])
        lines = [columns, ["---"] + ["---:"] * len(others)]
        for row in self.rows:
            lines.append([format_cell(row.get(column, "")) for column in [first, *others]])
        return f"### {self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def format_cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:.{0 if cell >= 100 else 1 if cell >= 10 else 2}f}"


def name_threads(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


def summarise_targets(tables: list[Table]) -> Table:
    summary = Table("Targets")
    for target in (target for table in tables for target in table.targets):
        summary.rows.append(
            {
                "measure": target.measure,
                "measured": target.value,
                "target": f"{'≥' if target.at_least else '≤'} {target.bound:g}",
                "met": "yes" if target.is_met else "**no**",
            }
        )
    return summary
