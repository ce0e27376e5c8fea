"""Groups of near-duplicates as a careful NumPy script finds them: half the matrix, in blocks."""

import json
import sys

import numpy as np

BLOCK = 2048


def main() -> None:
    vectors, least = np.load(sys.argv[1]), float(sys.argv[2])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    parents = list(range(len(vectors)))

    def root(row: int) -> int:
        while parents[row] != row:
            row = parents[row]
        return row

    for top in range(0, len(vectors), BLOCK):
        for left in range(top, len(vectors), BLOCK):
            cosines = vectors[top : top + BLOCK] @ vectors[left : left + BLOCK].T
            for row in np.flatnonzero(cosines.max(axis=1) >= least):
                for column in np.flatnonzero(cosines[row] >= least):
                    first, later = sorted((root(top + int(row)), root(left + int(column))))
                    parents[later] = first
    groups: dict[int, list[str]] = {}
    for index in range(len(vectors)):
        groups.setdefault(root(index), []).append(str(index))
    for group in groups.values():
        if len(group) > 1:
            print(json.dumps({"inputs": group}))


if __name__ == "__main__":
    main()
