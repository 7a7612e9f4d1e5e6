"""Runs the benchmarks and prints the table that docs/performance.md holds."""

import argparse
import compileall
from pathlib import Path

import platformdirs

import tfrbrowse
from benchmarks import browser, bulk
from benchmarks.bench import Bench

CASES = {case.__name__: case for case in [*browser.CASES, *bulk.CASES]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of: {', '.join(CASES)}")
    parser.add_argument(
        "--folder",
        type=Path,
        default=platformdirs.user_cache_path("tfrbrowse-benchmarks"),
        help="for the workloads and the peers, about 20 GB",
    )
    parser.add_argument(
        "--scale", type=float, default=1, help="shrink the cases whose peer takes minutes"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - CASES.keys():
        parser.error(f"no such case: {', '.join(unknown)}")

    compileall.compile_dir(Path(tfrbrowse.__file__).parent, quiet=1)
    bench = Bench(arguments.folder.resolve(), arguments.scale)
    print("| job | tfrbrowse | beside | result | target |\n|---|---|---|---|---|")
    for name in arguments.cases or CASES:
        bench.clear()
        for row in CASES[name](bench):
            print(row, flush=True)


main()
