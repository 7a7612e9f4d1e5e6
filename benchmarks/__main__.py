"""Runs the benchmarks and prints the table that docs/performance.md holds."""

import argparse
import atexit
import compileall
import shutil
import sys
import time
import traceback
from pathlib import Path

import platformdirs

import tfrbrowse
from benchmarks import audit, browser, bulk, exchange, limits, logic, mending, player, scale
from benchmarks.bench import Bench

GROUPS = browser, player, limits, bulk, mending, audit, exchange, logic, scale
CASES = {case.__name__: case for group in GROUPS for case in group.CASES}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of: {', '.join(CASES)}")
    parser.add_argument(
        "--folder",
        type=Path,
        default=platformdirs.user_cache_path("tfrbrowse-benchmarks"),
        help="for the workloads and the peers, about 40 GB",
    )
    parser.add_argument(
        "--scale", type=float, default=1, help="shrink the cases whose peer takes minutes"
    )
    parser.add_argument(
        "--gigabytes",
        type=float,
        default=20,
        help="the input of at_scale, which needs nearly three times as much disk",
    )
    parser.add_argument("--skip", nargs="+", default=[], metavar="CASE", help="leave these out")
    arguments = parser.parse_args()
    if unknown := {*arguments.cases, *arguments.skip} - CASES.keys():
        parser.error(f"no such case: {', '.join(unknown)}")

    compileall.compile_dir(Path(tfrbrowse.__file__).parent, quiet=1)
    bench = Bench(arguments.folder.resolve(), arguments.scale, arguments.gigabytes)
    atexit.register(shutil.rmtree, bench.scratch, ignore_errors=True)
    print("| job | tfrbrowse | beside | result | target |\n|---|---|---|---|---|")
    failed = []
    for name in arguments.cases or CASES:
        if name in arguments.skip:
            continue
        bench.clear()
        started = time.monotonic()
        try:
            for row in CASES[name](bench):
                print(row, flush=True)
        except (Exception, SystemExit):
            # A run takes long, so the other cases still get their turn.
            traceback.print_exc()
            failed.append(name)
        print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr, flush=True)
    if failed:
        raise SystemExit(f"These cases failed: {', '.join(failed)}")


main()
