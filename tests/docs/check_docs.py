#!/usr/bin/env python3
"""Compiles or runs the code in the manual, and checks its links and its list of options.

Each page runs on the CPU in an empty folder, with the programs on PATH and an installation in $PREFIX.
A block of C++, C or Fortran is compiled, and is run if it is a whole program. Shell blocks are run, and a
Python block runs after the page's earlier ones. A comment on the line above a block changes that:

    <!-- test: syntax; REASON -->   The shell or Python block is only parsed.
    <!-- test: file NAME -->        The block is also saved as NAME, for a later shell block.
    <!-- test: mpi -->              The block needs MPI's headers.
"""

import argparse
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^(?:<!-- test: ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SUFFIXES = {"cpp": ".cpp", "c": ".c", "fortran": ".f90"}
NOT_CODE = ("text", "cmake")  # The install test builds examples/ with the same CMake lines.


class Failure(Exception):
    pass


@dataclass
class Block:
    place: str
    mark: str
    language: str
    code: str


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text(encoding="utf-8")
    blocks = []
    for found in FENCE.finditer(text):
        line = text.count("\n", 0, found.start(3))
        blocks.append(Block(f"{page.relative_to(ROOT)}:{line}", *found.groups("")))
    return blocks


def prose_of(page: Path) -> str:
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> list[str]:
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{page.relative_to(ROOT)}: the link {link} is broken")
    return broken


def undocumented_flags(program: Path) -> list[str]:
    page = "docs/reference/options.md"
    named = set(re.findall(r"`([\w-]+)", prose_of(ROOT / page)))
    named |= {f"--{name}" for name in named} | ({"-J"} if "-JN" in named else set())
    missing = []
    for command in ("solve", "plan"):
        usage = subprocess.check_output([program, command, "--help"], text=True)
        # Some versions of CLI11 indent the flags further, and put blanks after the comma.
        lines = re.findall(r"^ {2,10}(-[\w-]+)(?:, *(-[\w-]+))?", usage, re.MULTILINE)
        flags = {flag for line in lines for flag in line if flag}
        if "--backend" not in flags:
            missing.append(f"the help of eigmg {command} could not be parsed")
        missing += [f"{page} lacks {flag} of eigmg {command}" for flag in sorted(flags - named)]
    return missing


class Runner:
    def __init__(self, arguments: argparse.Namespace, prefix: Path):
        build = arguments.build.resolve()
        self.prefix = prefix
        self.compilers = {"cpp": arguments.cxx, "c": arguments.cc, "fortran": arguments.fortran}
        self.mpi_compiler = arguments.mpicxx
        links = {"bin": build / "bin", "lib": build / "lib", "include/eig/fortran": build / "fortran/modules"}
        links |= {f"include/eig/{header.name}": header for header in (ROOT / "include/eig").iterdir()}
        for name, target in links.items():
            (prefix / name).parent.mkdir(parents=True, exist_ok=True)
            (prefix / name).symlink_to(target)

        # The pages' commands must be the tools that made this build.
        tools = prefix / "tools"
        tools.mkdir()
        commands = {"python3": sys.executable, "cc": arguments.cc, "gfortran": arguments.fortran}
        for name, tool in commands.items():
            if tool:
                (tools / name).write_text(f'#!/bin/sh\nexec "{shutil.which(tool)}" "$@"\n')
                (tools / name).chmod(0o755)
        self.environment = {key: value for key, value in os.environ.items() if not key.startswith("EIGMG_")}
        self.environment |= {
            "PREFIX": str(prefix),
            "PATH": f"{prefix / 'bin'}:{tools}:{os.environ['PATH']}",
            "PYTHONPATH": str(build / "python"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "CUDA_VISIBLE_DEVICES": "",  # A large plan must not depend on what a GPU has free.
        }

        # A shell block that matches one of these patterns needs that part.
        self.parts = [
            (r"\b(eigmg|bench_syevd) ", "the programs", (build / "bin/eigmg").exists()),
            ("numpy", "NumPy", importlib.util.find_spec("numpy") is not None),
            ("gfortran", "the Fortran module", bool(arguments.fortran)),
            ("libeigmg_lapack|eigmg run", "the drop-ins", (build / "lib/libeigmg_lapack.so").exists()),
        ]
        self.has_package = any(build.glob("python/eigmg/_core*.so"))

    def call(self, folder: Path, *command: str | Path) -> None:
        done = subprocess.run(
            command, cwd=folder, env=self.environment, capture_output=True, text=True, timeout=120
        )
        if done.returncode != 0:
            raise Failure(f"{command[0]} exited with {done.returncode}\n{done.stdout}{done.stderr}")

    def check(self, block: Block, folder: Path, earlier_python: list[str]) -> str | None:
        """Returns why the block was not run, if it was not."""
        kind, _, detail = block.mark.partition(" ")
        if kind not in ("", "syntax;", "file", "mpi"):
            raise Failure(f"the mark {block.mark!r} is unknown")
        if kind == "file":
            (folder / detail).write_text(block.code, encoding="utf-8")
        if block.language in SUFFIXES:
            return self.compile(block, folder)
        if block.language == "sh":
            self.call(folder, "bash", "-n", "-c", block.code)
            lacking = [
                name for pattern, name, has in self.parts if not has and re.search(pattern, block.code)
            ]
            command = ["bash", "-euo", "pipefail", "-c", block.code]
        elif block.language == "python":
            compile(block.code, block.place, "exec")
            lacking = [] if self.has_package else ["the Python package"]
            command = ["python3", "-c", "".join([*earlier_python, block.code])]
        elif block.language == "julia":
            return "the tests do not install Julia"
        else:
            raise Failure(f"the language {block.language!r} is unknown")

        if kind == "syntax;":
            return detail
        if lacking:
            return f"it needs {lacking[0]}"
        self.call(folder, *command)
        if block.language == "python":
            earlier_python.append(block.code)
        return None

    def compile(self, block: Block, folder: Path) -> str | None:
        compiler = self.mpi_compiler if block.mark == "mpi" else self.compilers[block.language]
        if not compiler:
            return "it needs MPI" if block.mark == "mpi" else "it needs the Fortran module"
        source = folder / f"block{SUFFIXES[block.language]}"
        source.write_text(block.code, encoding="utf-8")
        include, lib = self.prefix / "include", self.prefix / "lib"
        flags = {"cpp": ["-std=c++20"], "c": [], "fortran": [f"-I{include}/eig/fortran"]}[block.language]
        command = [compiler, source, f"-I{include}", *flags]
        if not re.search(r"^(int main\(|program )", block.code, re.MULTILINE):
            self.call(folder, *command, "-c")
            return None
        libraries = ["-leigmg_fortran", "-leigmg"] if block.language == "fortran" else ["-leigmg"]
        self.call(folder, *command, f"-L{lib}", f"-Wl,-rpath,{lib}", *libraries, "-o", "block")
        self.call(folder, folder / "block")
        return None


def check_code(page: Path, runner: Runner, folder: Path) -> list[str]:
    failures = []
    earlier_python: list[str] = []
    for block in blocks_of(page):
        if block.language in NOT_CODE:
            continue
        try:
            reason = runner.check(block, folder, earlier_python)
        except (Failure, OSError, SyntaxError, subprocess.TimeoutExpired) as error:
            failures.append(f"{block.place}: {error}")
        else:
            print(f"SKIPPED: running {block.place}, because {reason}" if reason else f"ok: {block.place}")
    if "```" in prose_of(page):
        failures.append(f"{page.relative_to(ROOT)}: a code fence is indented or not closed")
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("build", type=Path, help="the build folder, which is only read")
    parser.add_argument("--cxx", default="c++")
    parser.add_argument("--cc", default="cc")
    parser.add_argument("--fortran", default="", help="the compiler that built the Fortran module")
    parser.add_argument("--mpicxx", default="", help="MPI's compiler wrapper")
    arguments = parser.parse_args()

    failures = []
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(arguments, Path(scratch, "prefix"))
        for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]:
            failures += broken_links(page) + check_code(page, runner, Path(tempfile.mkdtemp(dir=scratch)))
    if (program := arguments.build / "bin/eigmg").exists():
        failures += undocumented_flags(program)
    else:
        print("SKIPPED: the list of options, because the programs are not built")
    for failure in failures:
        print(f"FAILED: {failure}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
