"""`cargo xtask bench`. A missed target is printed; a failure or a disagreement also exits 1."""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.card import Card, find_card, stand_in
from bench.inputs import FOLDER, ROOT
from bench.measure import Failure, peer
from bench.rows import CPU_GROUPS, GROUPS, ROWS, SELECTIONS
from bench.table import COLUMNS, Line, markdown
from bench.trial import Trial


def parse_arguments() -> argparse.Namespace:
    groups = "\n".join(f"  {group}: {' '.join(rows)}" for group, rows in GROUPS.items())
    parser = argparse.ArgumentParser(
        prog="cargo xtask bench",
        description="Times purr beside its peers. PURR may name a binary to use, unbuilt.\n"
        "With no cargo: PURR=BINARY PYTHONPATH=xtask python3 -m bench NAME...",
        epilog=f"groups and their rows (`speed` is every group before `accuracy`):\n{groups}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="groups and rows to run (default: all but gpu)")
    add(
        "--purr-only",
        action="store_true",
        help="run no peer; compare with their last saved times, if any",
    )
    add("--eager", action="store_true", help="leave out torch.compile, which is slow to start")
    add("--seed", type=int, help="for the accuracy rows (default: each recipe's own)")
    add("--rehearse", action="store_true", help="try the gpu rows with no card, measuring nothing")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in SELECTIONS]:
        parser.error(f"no group or row is named {', '.join(unknown)}; --help lists them")
    selected = (row for name in arguments.names or CPU_GROUPS for row in SELECTIONS[name])
    arguments.rows = list(dict.fromkeys(selected))
    on_card = [row in GROUPS["gpu"] for row in arguments.rows]
    arguments.on_card = any(on_card)
    if arguments.on_card and not all(on_card):
        parser.error("the gpu rows need their own build and packages; run the others apart")
    if arguments.rehearse and not arguments.on_card:
        parser.error("--rehearse is for the gpu rows")
    if "PURR" not in os.environ:
        parser.error("set PURR to a purr binary, or run `cargo xtask bench`")
    return arguments


def introduce_cpu(eager: bool) -> float:
    """Returns its peak, in FLOP/s."""
    product = peer("peak")
    peak = product.results["flops"] / product.seconds
    print(f"{os.cpu_count()} cores; the peak, by a large f32 product, is {peak / 1e9:.0f} GFLOP/s.")
    print("Shares count the plain algorithm's arithmetic, so a shortcut can pass 100%.")
    if eager:
        print("**torch.compile was left out, so these ratios may flatter purr.**")
    return peak


def introduce_card(rehearse: bool) -> Card:
    try:
        card = stand_in() if rehearse else find_card()
    except Failure as failure:
        sys.exit(f"error: the gpu rows cannot run: {failure}")
    print(card.description)
    return card


def main() -> int:
    arguments = parse_arguments()
    # As cargo does. Each run has an empty cache folder, into which purr would fetch the set again.
    os.environ.setdefault("PURR_DATASETS", str(ROOT / "datasets"))
    np.set_printoptions(threshold=30)
    FOLDER.mkdir(parents=True, exist_ok=True)

    print(f"The load average is {os.getloadavg()[0]:.1f}. Other work slows the peers the most.")
    card = introduce_card(arguments.rehearse) if arguments.on_card else None
    peak = None if card else introduce_cpu(arguments.eager)
    if arguments.purr_only:
        print("**The peers' times are from an earlier run: these ratios are only for tuning.**")
    print(f"\n{markdown(COLUMNS)}\n{markdown(['---'] * len(COLUMNS))}", flush=True)

    failed = False
    with TemporaryDirectory(dir=FOLDER) as scratch:
        for name in arguments.rows:
            trial = Trial(
                name, Path(scratch), arguments.purr_only, arguments.eager, arguments.seed, card
            )
            try:
                line = ROWS[name](trial)
                if arguments.rehearse:
                    line.ratio, line.verdicts = "", ["**a rehearsal, no measurement**"]
            except (Failure, OSError) as failure:
                print(f"{name}: {failure}", file=sys.stderr)
                line, failed = Line("**failed**"), True
            print(markdown(line.cells(name, peak, same_run=not arguments.purr_only)), flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
