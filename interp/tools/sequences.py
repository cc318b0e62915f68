#!/usr/bin/env python3
"""Chooses the superinstructions, and rewrites the list in src/exec/sequences.rs.

Build a VM with CORTADO_CENSUS set, run each program with that naming a file of its own, then:

    tools/sequences.py FILE[:WEIGHT]...

Each file counts as much as its weight says, however long the program ran.
"""

import re
import sys
from collections import Counter
from pathlib import Path

Run = tuple[str, ...]

COUNT = 640
PER_ROUND = 8
ROUNDS = 3 * COUNT // PER_ROUND // 2
LONGEST = 5
TARGET = Path(__file__).parent.parent / "src/exec/sequences.rs"
# Instructions that are rare, or that are types with no name outside their function.
UNFUSED = re.compile(r"\b(This|Unlinked|Remember|StoreReference|Translate|Warm|WarmLoop|Halt|RunLeaf|RunNative|InvokeBasic|LinkTo|Throw|Either)\b")


def read(argument: str) -> Counter[Run]:
    path, _, weight = argument.partition(":")
    runs: Counter[Run] = Counter()
    for line, count in Counter(Path(path).read_text().splitlines()).items():
        runs[tuple(re.sub(r"\w+::|, false(?=>;|>$)", "", line).split(";"))] += count
    total = sum(len(run) * count for run, count in runs.items())
    return Counter({run: count * float(weight or 1) / total for run, count in runs.items()})


def tile(run: Run, chosen: set[Run]) -> list[Run]:
    """Splits a run as the interpreter does: the longest sequence that fits, each time."""
    tiles: list[Run] = []
    while run:
        length = next((n for n in range(min(LONGEST, len(run)), 1, -1) if run[:n] in chosen), 1)
        tiles.append(run[:length])
        run = run[length:]
    return tiles


def choose(runs: Counter[Run]) -> set[Run]:
    """Joins the commonest neighbours again and again, and drops the sequences that longer ones have made rare."""
    chosen: set[Run] = set()
    for round_number in range(ROUNDS):
        uses: Counter[Run] = Counter()
        joins: Counter[Run] = Counter()
        for run, share in runs.items():
            tiles = tile(run, chosen)
            for each in tiles:
                uses[each] += share
            for first, second in zip(tiles, tiles[1:]):
                joins[first + second] += share
        if round_number == ROUNDS - 1:
            print(f"dispatches left: {sum(uses.values()) / sum(len(run) * n for run, n in runs.items()):.1%}")
            break
        fusable = (run for run, _ in joins.most_common() if len(run) <= LONGEST and not UNFUSED.search(";".join(run)))
        added = [run for run, _ in zip((run for run in fusable if run not in chosen), range(PER_ROUND))]
        chosen = set(sorted(chosen, key=lambda run: (-uses[run], run))[: COUNT - len(added)] + added)
    return chosen


def main() -> None:
    runs = sum(map(read, sys.argv[1:]), Counter())
    lines = "".join(f"    {', '.join(run)};\n" for run in sorted(choose(runs)))
    head, opening, _ = TARGET.read_text().rpartition("sequences! {\n")
    TARGET.write_text(head + opening + lines + "}\n")


main()
