#!/usr/bin/env python3
"""Measures the cases of docs/performance.md on the first GPU, and rewrites its first table and its plot.

Run scripts/run once before, to build, and put the newest cuSOLVER on LD_LIBRARY_PATH.
The plot needs matplotlib.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "performance.md"
PEER = "--resident --compare cusolver"

CASES = {
    "double, N=1024": f"-N 1024 {PEER}",
    "double, N=2048": f"-N 2048 {PEER}",
    "double, N=4096": f"-N 4096 {PEER}",
    "double, N=8192": f"-N 8192 {PEER}",
    "double, N=16384": f"-N 16384 {PEER}",
    "double, N=32768": f"-N 32768 {PEER}",
    "double, N=32768, values only": f"-N 32768 -JN {PEER}",
    "single, N=32768": f"-N 32768 --precision s {PEER}",
    "complex double, N=16384": f"-N 16384 --precision z {PEER}",
    "complex single, N=16384": f"-N 16384 --precision c {PEER}",
    "double, N=32768, reflectors": "-N 32768 --resident --eigenvectors reflectors",
    "double, N=32768, poev_geo": "-N 32768 --resident --matrix poev_geo --cond 1e12",
    "double, N=32768, poev_cluster0": "-N 32768 --resident --matrix poev_cluster0",
    "double, N=16384, one-stage": "-N 16384 --resident --reduction one-stage",
    "double, N=32768, host array": "-N 32768",
    "double, N=32768, four ranks on the card": "-N 32768 --resident --devices 0,0,0,0",
}

Row = dict[str, Any]


def measure(program: Path, results: Path) -> dict[str, Row]:
    """Runs the cases that `results` lacks, and saves each one as it ends."""
    rows: dict[str, Row] = json.loads(results.read_text()) if results.exists() else {}
    for case, flags in CASES.items():
        if case in rows:
            continue
        run = subprocess.run([program, "--json", *flags.split()], stdout=subprocess.PIPE, check=False)
        if run.returncode != 0:
            sys.exit(f"bench_syevd {flags} failed")
        rows[case] = json.loads(run.stdout)
        print(f"{case}: {rows[case]['seconds']:.3f} s, peer {rows[case].get('peer_seconds')}", flush=True)
        results.write_text(json.dumps(rows, indent=1))
    return rows


def table(heading: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heading, ["---"] * len(heading), *lines])


def speed_table(rows: dict[str, Row]) -> str:
    def line(case: str, row: Row) -> list[str]:
        peer = row.get("peer_seconds")
        race = [f"{peer:.3g}", f"**{peer / row['seconds']:.2f}**"] if peer else ["", ""]
        return [case, f"{row['seconds']:.3g}", *race]

    return table(["Case", "eigmg, s", "cuSOLVER, s", "Speed-up"], [line(case, rows[case]) for case in CASES])


def plot(rows: dict[str, Row], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    raced = [case for case in CASES if rows[case].get("peer_seconds")]
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(raced, [rows[case]["peer_seconds"] / rows[case]["seconds"] for case in raced])
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="0.35", linewidth=1)
    axes.set(xlabel="Speed-up over cuSOLVER")
    axes.invert_yaxis()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "eigmg"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "bin" / "bench_syevd")
    parser.add_argument(
        "--results",
        type=Path,
        default=ROOT / "build" / "performance.json",
        help="where the figures are kept; cases that are already there are not run again",
    )
    arguments = parser.parse_args()
    rows = measure(arguments.program, arguments.results)
    marked = re.compile("(<!-- speed -->\n).*?(<!-- end -->)", flags=re.DOTALL)
    PAGE.write_text(marked.sub(f"\\g<1>{speed_table(rows)}\n\\g<2>", PAGE.read_text()))
    plot(rows, PAGE.with_suffix(".svg"))


if __name__ == "__main__":
    main()
