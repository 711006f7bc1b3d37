"""`cargo xtask bench`. A missed target is printed; a failure or a disagreement also exits 1."""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.inputs import FOLDER
from bench.measure import Failure, peer
from bench.rows import GROUPS, ROWS, SELECTIONS
from bench.table import COLUMNS, Line, markdown
from bench.trial import Trial


def parse_arguments() -> argparse.Namespace:
    groups = "\n".join(f"  {group}: {' '.join(rows)}" for group, rows in GROUPS.items())
    parser = argparse.ArgumentParser(
        prog="cargo xtask bench",
        description="Times purr beside its peers. PURR may name a binary to use, unbuilt.",
        epilog=f"groups and their rows (`speed` is every group but the last):\n{groups}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="groups and rows to run (default: all)")
    add("--purr-only", action="store_true", help="compare with the peers' last saved times")
    add("--eager", action="store_true", help="leave out torch.compile, which is slow to start")
    add("--seed", type=int, help="for the accuracy rows (default: each recipe's own)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in SELECTIONS]:
        parser.error(f"no group or row is named {', '.join(unknown)}; --help lists them")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    names = dict.fromkeys(row for name in arguments.names or GROUPS for row in SELECTIONS[name])
    FOLDER.mkdir(parents=True, exist_ok=True)

    product = peer("peak")
    peak = product.results["flops"] / product.seconds
    print(f"{os.cpu_count()} cores; the peak, by a large f32 product, is {peak / 1e9:.0f} GFLOP/s.")
    print("Shares count the plain algorithm's arithmetic, so a shortcut can pass 100%.")
    if arguments.purr_only:
        print("**The peers' times are from an earlier run: these ratios are only for tuning.**")
    if arguments.eager:
        print("**torch.compile was left out, so these ratios may flatter purr.**")
    print(f"\n{markdown(COLUMNS)}\n{markdown(['---'] * len(COLUMNS))}", flush=True)

    failed = False
    with TemporaryDirectory(dir=FOLDER) as scratch:
        for name in names:
            trial = Trial(name, Path(scratch), arguments.purr_only, arguments.eager, arguments.seed)
            try:
                line = ROWS[name](trial)
            except (Failure, OSError) as failure:
                print(f"{name}: {failure}", file=sys.stderr)
                line, failed = Line("**failed**"), True
            print(markdown(line.cells(name, peak, same_run=not arguments.purr_only)), flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
