"""The schemas of the operators that sennet runs: onnx's, and onnxruntime's for the others."""

from functools import cache
from typing import NamedTuple

import onnx
from onnxruntime.capi import onnxruntime_pybind11_state as onnxruntime_state

from support import paths


class Version(NamedTuple):
    """An operator over the opsets in which it does not change."""

    domain: str
    name: str
    first: int
    last: int
    schema: object

    @property
    def operator(self):
        return f"{self.domain}.{self.name}" if self.domain else self.name

    def __str__(self):
        return f"{self.operator}-{self.first}"


@cache
def supported():
    """Maps (domain, name) to the first and last opset. A test keeps that page up to date."""
    lines = (paths.ROOT / "docs" / "operators.md").read_text().splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:5]] for line in lines]
    return {
        ("" if row[1] == "ai.onnx" else row[1], row[0]): (int(row[2]), int(row[3]))
        for row in rows
        if len(row) == 4 and row[2].isdigit()
    }


@cache
def versions():
    found = {key: {} for key in supported()}
    others = [s for s in onnxruntime_state.get_all_operator_schema() if not s.deprecated]
    for schema in *others, *onnx.defs.get_all_schemas_with_history():
        found.get((schema.domain, schema.name), {})[schema.since_version] = schema
    result = []
    for key, schemas in sorted(found.items()):
        assert schemas, f"{key} has no schema"
        firsts = sorted(schemas)
        lasts = [first - 1 for first in firsts[1:]] + [supported()[key][1]]
        result += [Version(*key, a, b, schemas[a]) for a, b in zip(firsts, lasts, strict=True)]
    return result
