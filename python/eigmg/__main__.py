"""The `eigmg` command, which is a compiled program that lies in this package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).with_name("eigmg")
    if not program.exists():
        sys.exit(
            "eigmg: this package was built without the program. Install zlib, libcsv, CLI11, fmt and "
            "nlohmann-json with their headers, and then the package again."
        )
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, ["eigmg", *sys.argv[1:]])


if __name__ == "__main__":
    main()
