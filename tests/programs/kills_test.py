"""The programs with --checkpoint, killed at seeded random times.

Usage: kills_test.py BIN_DIRECTORY [mpirun -np]
"""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

BIN = Path(sys.argv[1]).resolve()
LAUNCH = sys.argv[2:]
N = 300
SOLVE = "eigmg solve A.txt --values w.npy --vectors U.npy --json --block-width 32 --deferred-columns 32"
SOLVE += " --slab-width 30 --reduction two-stage --bandwidth 16"
SAVING = " --checkpoint saved --checkpoint-every 0"


def write_matrix(path, seed, diagonal=0):
    draw = random.Random(seed)
    lower = [[draw.uniform(-1, 1) + diagonal * (i == j) for j in range(i + 1)] for i in range(N)]
    rows = (" ".join(repr(lower[max(i, j)][min(i, j)]) for j in range(N)) for i in range(N))
    path.write_text("\n".join(rows) + "\n")


def kill_all(job):
    """Ends a job and the processes that its launcher has started, which share its session."""
    while True:
        members = []
        for entry in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                state, _, _, session = entry.read_text().rpartition(")")[2].split()[:4]
                if int(session) == job.pid and (state != "Z" or len(os.listdir(entry.parent / "task")) > 1):
                    members.append(int(entry.parent.name))
                    os.kill(members[-1], signal.SIGKILL)
        if not members:
            return job.communicate()


class Kills(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.state = self.folder / "saved" / "checkpoint-state.eigmg"
        write_matrix(self.folder / "A.txt", 1)

    def start(self, command, ranks=1):
        program, *flags = command.split()
        line = [str(BIN / program), *flags]
        line = [*LAUNCH, str(ranks), *line] if LAUNCH else [*line, "--ranks", str(ranks)]
        job = subprocess.Popen(
            line,
            cwd=self.folder,
            env={**os.environ, "EIGMG_BACKEND": "cpu", "TMPDIR": str(self.folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.addCleanup(lambda: job.poll() is None and kill_all(job))
        return job

    def finish(self, command, ranks=1, status=0):
        job = self.start(command, ranks)
        out, err = job.communicate(timeout=120)
        self.assertEqual(job.returncode, status, err)
        return json.loads(out)

    def take_outputs(self):
        paths = sorted([*self.folder.glob("[wUP].npy"), *self.folder.glob("U.txt")])
        contents = [path.read_bytes() for path in paths]
        for path in paths:
            path.unlink()
        return contents

    def wait_for(self, job, holds):
        while not holds():
            self.assertIsNone(job.poll(), "the job has ended too soon")
            time.sleep(0.0005)

    def saved_at(self):
        with contextlib.suppress(FileNotFoundError):
            return self.state.stat().st_mtime_ns
        return None

    def kill_until_done(self, command, ranks, draw, seconds):
        """Kills each run some time after its first save. Returns the report of the one that ends."""
        for kills in range(1000):
            before = self.saved_at()
            job = self.start(command + SAVING, ranks(kills))
            while job.poll() is None and self.saved_at() == before:
                time.sleep(0.0005)
            time.sleep(draw.uniform(0, seconds) if kills > 0 else 0)
            # A run that has removed its checkpoint has only to exit.
            if job.poll() is not None or not self.state.exists():
                out, err = job.communicate(timeout=120)
                self.assertEqual(job.returncode, 0, err)
                self.assertEqual(list(self.state.parent.iterdir()), [])
                return json.loads(out)
            kill_all(job)
        self.fail("the solve makes no headway")

    def test_kills_leave_the_same_bits(self):
        write_matrix(self.folder / "B.txt", 2, diagonal=N)
        cases = [(3, ""), (2, " --metric B.txt --density-matrix P.npy --irange 1,200")]
        for seed, (ranks, more) in enumerate(cases if LAUNCH else [(1, ""), *cases]):
            with self.subTest(ranks=ranks, more=more):
                self.finish(SOLVE + more, ranks)
                unbroken = self.take_outputs()
                seconds = self.finish(SOLVE + more + SAVING, ranks)["seconds"]
                self.assertEqual(self.take_outputs(), unbroken)
                self.kill_until_done(
                    SOLVE + more, lambda _, count=ranks: count, random.Random(seed), seconds / 4
                )
                self.assertEqual(self.take_outputs(), unbroken)

    def test_each_run_has_other_ranks(self):
        seconds = self.finish(SOLVE + SAVING, 2)["seconds"]
        self.take_outputs()
        self.kill_until_done(SOLVE, lambda kills: 3 - kills % 3, random.Random(7), seconds / 4)
        self.assertTrue(self.finish("eigmg check A.txt w.npy U.npy --json")["ok"])

    def test_a_signal_saves_and_stops(self):
        # This matrix is large enough for the signal to come within the solve.
        bench = "bench_syevd -N 2500 --nowarmup --json --checkpoint saved --checkpoint-every 1e9"
        bench += " --reduction two-stage --smallest 100"
        reflectors = self.state.with_name("checkpoint-reflectors.eigmg")
        # A launcher takes SIGTERM for itself.
        for number in [signal.SIGUSR1] if LAUNCH else [signal.SIGTERM, signal.SIGUSR1]:
            job = self.start(bench, 2)
            self.wait_for(job, lambda: reflectors.exists() and reflectors.stat().st_size > 8e6)
            self.assertFalse(self.state.exists())
            job.send_signal(number)
            _, err = job.communicate(timeout=120)
            self.assertIn(job.returncode, [-number, 128 + number], err)
            self.assertIn("the solve can go on from the checkpoint in 'saved'", err)
            self.assertGreater(self.finish(bench, 2)["resumed_from"], 0.05)

    def test_the_checkpoint_outlasts_an_output_that_fails(self):
        self.finish(SOLVE, 2)
        unbroken = self.take_outputs()
        failed = self.finish(SOLVE + SAVING + " --plot /dev/full", 2, status=3)
        self.assertIn("No space left", failed["error"])
        self.assertEqual(self.take_outputs(), [])
        vectors = self.state.with_name("checkpoint-vectors.eigmg").stat()

        write_matrix(self.folder / "A.txt", 3)
        self.assertIn("entries of A differ", self.finish(SOLVE + SAVING, 2, status=2)["error"])
        write_matrix(self.folder / "A.txt", 1)
        report = self.finish(SOLVE + SAVING, 2)
        self.assertNotIn("panel_reflectors", report["stages"])
        self.assertEqual((self.folder / "U.npy").stat().st_ino, vectors.st_ino)
        self.assertEqual(self.take_outputs(), unbroken)

    def test_outputs_from_a_kept_checkpoint_are_files_of_their_own(self):
        self.finish(SOLVE + SAVING + " --keep-checkpoint on", 2)
        self.assertEqual((self.folder / "U.npy").stat().st_nlink, 1)
        first = self.take_outputs()
        os.link(self.state.with_name("checkpoint-vectors.eigmg"), self.folder / "earlier.npy")
        self.finish(SOLVE + SAVING, 2)
        self.assertFalse((self.folder / "U.npy").samefile(self.folder / "earlier.npy"))
        self.assertEqual(self.take_outputs(), first)

    def test_the_checkpoint_outlasts_a_listing_that_fails(self):
        command = [BIN / "eigmg", "solve", "A.txt", "--checkpoint", "saved", "--smallest", "3"]
        with open("/dev/full", "w") as full:
            done = subprocess.run(command, cwd=self.folder, stdout=full, stderr=subprocess.PIPE, text=True)
        self.assertEqual((done.returncode, done.stderr), (4, "eigmg: cannot write to standard output\n"))
        self.assertTrue(self.state.exists())

    def test_outputs_that_are_not_the_saved_file(self):
        for flags in ["--vectors U.txt", "--vectors U.npy --vrange 100,101", "--check", ""]:
            command = f"eigmg solve A.txt --json --values w.npy {flags}"
            self.finish(command, 2)
            unbroken = self.take_outputs()
            self.finish(command + SAVING, 2)
            self.assertEqual(self.take_outputs(), unbroken)


unittest.main(argv=sys.argv[:1])
