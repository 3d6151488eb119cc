#!/usr/bin/env python3
"""Measures the cases of docs/performance.md on the first GPU, and rewrites its tables and its plot.

Run scripts/run once before, to build. The plot needs matplotlib.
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
PLOTTED = list(CASES)[3:10]

# A stage that is in none of these counts as "Other".
STAGES = {
    "Dense reduction": ["band_reduction", "tridiagonalization"],
    "Bulge chase": ["bulge_chase"],
    "Divide and conquer": ["divide_and_conquer", "tridiagonal_vectors"],
    "Inverse iteration": ["inverse_iteration", "orthogonalization"],
    "Bulge reflectors": ["bulge_reflectors"],
    "Panel reflectors": ["panel_reflectors"],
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


def stage_seconds(row: Row) -> dict[str, float]:
    seconds = {group: sum(row["stages"].get(name, 0) for name in names) for group, names in STAGES.items()}
    return seconds | {"Other": max(row["seconds"] - sum(seconds.values()), 0)}


def table(heading: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heading, ["---"] * len(heading), *lines])


def speed_table(rows: dict[str, Row]) -> str:
    def against_peer(row: Row, key: str) -> str:
        if row[key] is None:
            return ""
        peer = row.get(f"peer_{key}")
        return f"{row[key]:.1e}" + (f" ({row[key] / peer:.1f}×)" if peer else "")

    def line(case: str, row: Row) -> list[str]:
        peer = row.get("peer_seconds")
        race = [f"{peer:.3g}", f"**{peer / row['seconds']:.2f}**"] if peer else ["", ""]
        accuracy = [against_peer(row, key) for key in ("residual", "orthogonality")]
        return [case, f"{row['seconds']:.3g}", *race, *accuracy, f"{row['peak_device_bytes'] / 2**30:.1f}"]

    heading = ["Case", "eigmg, s", "cuSOLVER, s", "Speed-up", "Residual", "Orthogonality", "GiB a rank"]
    return table(heading, [line(case, rows[case]) for case in CASES])


def stage_table(rows: dict[str, Row]) -> str:
    lines = [[case, *(f"{s:.2f}" if s else "" for s in stage_seconds(rows[case]).values())] for case in CASES]
    return table(["Case", *STAGES, "Other"], lines)


def plot(rows: dict[str, Row], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4), layout="constrained")
    axes = figure.subplots()
    axes.barh(PLOTTED, 100, color="0.9", label="cuSOLVER")
    left = [0.0] * len(PLOTTED)
    for group in [*STAGES, "Other"]:
        shares = [100 * stage_seconds(rows[case])[group] / rows[case]["peer_seconds"] for case in PLOTTED]
        axes.barh(PLOTTED, shares, left=left, label=group)
        left = [edge + share for edge, share in zip(left, shares, strict=True)]
    for k, case in enumerate(PLOTTED):
        axes.text(left[k] + 1, k, f"{rows[case]['seconds']:.3g} s", va="center")
        axes.text(99, k, f"{rows[case]['peer_seconds']:.3g} s", va="center", ha="right", color="0.35")
    axes.set(xlim=(0, 100), xlabel="Time, as a percentage of cuSOLVER's")
    axes.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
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
    page = PAGE.read_text()
    for name, text in {"speed": speed_table(rows), "stages": stage_table(rows)}.items():
        page = re.sub(f"(<!-- {name} -->\n).*?(<!-- end -->)", f"\\g<1>{text}\n\\g<2>", page, flags=re.DOTALL)
    PAGE.write_text(page)
    plot(rows, PAGE.with_suffix(".svg"))


if __name__ == "__main__":
    main()
