"""eigmg with HDF5 files that h5py writes and reads. Usage: hdf5_test.py EIGMG [unittest's arguments]"""

import fcntl
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

try:
    import h5py
    import numpy as np
except ImportError:
    print(f"SKIPPED: HDF5 files, because {sys.executable} has no h5py")
    sys.exit(77)

EIGMG = str(Path(sys.argv.pop(1)).resolve())
MIB = 1 << 20
MATLAB_COMPLEX = [("real", "f8"), ("imag", "f8")]


def hermitian(n, kind=float):
    random = np.random.default_rng(n)
    a = random.normal(size=(n, n)) + (1j * random.normal(size=(n, n)) if kind is complex else 0)
    return a + a.conj().T


def as_records(a, fields):
    records = np.empty(a.shape, fields)
    for name, _ in fields:
        records[name] = a.imag if name.lower().startswith("i") else a.real
    return records


def save(path, **datasets):
    with h5py.File(path, "w") as file:
        for name, data in datasets.items():
            file[name] = data


def save_for_matlab(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, a in variables.items():
            data = as_records(a.T, MATLAB_COMPLEX) if np.iscomplexobj(a) else a.T
            dataset = file.create_dataset(name, data=data, compression="gzip" if a.size > 1000 else None)
            dataset.attrs["MATLAB_class"] = np.bytes_("double")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(116) + bytes(9) + b"\2IM")


def load(path, name):
    with h5py.File(path, "r") as file:
        return file[name][()]


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def start(self, command, stdout=subprocess.PIPE):
        environment = os.environ | {"EIGMG_BACKEND": "cpu", "OPENBLAS_NUM_THREADS": "2"}
        environment["PATH"] = f"{Path(EIGMG).parent}:{environment['PATH']}"
        return subprocess.Popen(
            command, shell=True, env=environment, text=True, stdout=stdout, stderr=subprocess.PIPE
        )

    def succeeds(self, command):
        job = self.start(command)
        out, err = job.communicate(timeout=200)
        self.assertEqual((job.returncode, err), (0, ""), command)
        return out

    def fails(self, command, cause, status=2):
        """The command must also leave every file as it was."""
        before = {path: path.read_bytes() for path in Path().iterdir()}
        job = self.start(command)
        _, err = job.communicate(timeout=60)
        self.assertEqual(job.returncode, status, f"{command}: {err}")
        self.assertIn(cause, err)
        self.assertEqual(err.count("\n"), 1, err)
        self.assertTrue({path: path.read_bytes() for path in Path().iterdir()} == before, command)

    def assert_pairs(self, a, w, u, tolerance=1e-11):
        np.testing.assert_allclose(w, np.linalg.eigvalsh(a)[: len(w)], atol=tolerance)
        np.testing.assert_allclose(a @ u, u * w, atol=tolerance)
        np.testing.assert_allclose(u.conj().T @ u, np.eye(len(w)), atol=tolerance)

    def solves(self, arguments, a, tolerance=1e-11, before=""):
        out = self.succeeds(f"{before}eigmg solve {arguments} --values w.npy --vectors u.npy --json")
        self.assert_pairs(a, np.load("w.npy"), np.load("u.npy"), tolerance)
        return json.loads(out)


class Reading(Case):
    def test_layouts_give_the_same_pairs(self):
        a = hermitian(60, complex)
        spoiled = np.tril(a) + np.triu(np.ones(a.shape), 1)
        layouts = [{}, {"chunks": (1, 1)}, {"chunks": (60, 1)}, {"chunks": (7, 60), "fletcher32": True}]
        layouts += [{"chunks": (11, 3), "compression": "gzip", "shuffle": True}]
        layouts += [{"external": [("entries", 0, a.nbytes)]}]
        for layout in layouts:
            with self.subTest(layout):
                with h5py.File("a.h5", "w", userblock_size=1024, libver="latest") as file:
                    file.create_dataset("group/a", data=spoiled, **layout)
                self.solves("a.h5:/group/a -L", a)

    def test_types(self):
        a, z = np.round(4 * hermitian(9)), hermitian(9, complex)
        cases = [(a.astype(kind), a, "d") for kind in (">f8", "i2", ">i8")]
        cases += [(a.astype("f2"), a, "s"), (a.astype("f4"), a, "s"), (a > 0, 1.0 * (a > 0), "d")]
        cases += [(z.astype("c8"), z, "c"), (z.astype(">c16"), z, "z")]
        for fields in (MATLAB_COMPLEX, MATLAB_COMPLEX[::-1], [("Re", "f8"), ("Im", "f8")]):
            cases.append((as_records(z, fields), z, "z"))
        for data, expected, precision in cases:
            with self.subTest(data.dtype):
                save("a.h5", a=data)
                report = self.solves("a.h5", expected, 1e-4 if precision in "sc" else 1e-11)
                self.assertEqual(report["precision"], precision)

    def test_matlab_stores_by_columns(self):
        for n in (5, 40):
            a = hermitian(n, complex)
            save_for_matlab("a.mat", A=np.triu(a), n=np.array([[n]], float))
            self.solves("a.mat -U", a)
            self.solves("a.mat:A -U", a)

    def test_chunks_that_were_never_written_are_zeros(self):
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("a", (20, 20), "f8", chunks=(4, 4))[:4, :4] = hermitian(4)
        self.solves("a.h5", np.pad(hermitian(4), (0, 16)))

    def test_streams_and_links(self):
        a = hermitian(8)
        save("a.h5", a=a)
        self.solves("-", a, before="gzip <a.h5 | ")
        self.solves("- <a.h5", a)
        save("link.h5", other=np.zeros((8, 8)), a=h5py.ExternalLink("a.h5", "/a"))
        self.solves("link.h5:/a", a)

    def test_the_choice_of_a_dataset(self):
        a = hermitian(6)
        save("one.h5", a=a, places=np.ones((6, 3)), title="text")
        self.assertIn("other than /a", self.solves("one.h5", a)["skipped"])
        save("two.h5", H=a, S=2 * np.eye(6), stack=np.ones((2, 6, 6)))
        self.fails("eigmg solve two.h5", "/H (6 x 6), /S (6 x 6), /stack (2 x 6 x 6); choose one")
        self.fails("eigmg solve two.h5:/A", "no dataset /A; it holds /H")
        self.fails("eigmg solve two.h5:/stack", "3 dimensions")
        out = self.succeeds("eigmg solve two.h5:/H --metric two.h5:/S")
        np.testing.assert_allclose(np.loadtxt(out.splitlines()), np.linalg.eigvalsh(a) / 2)

    def test_refusals_name_their_cause(self):
        with h5py.File("a.h5", "w") as file:
            file["words"] = np.array([[b"a"]])
            file["records"] = np.zeros((2, 2), [("x", "f8"), ("y", "f8")])
            file["packed"] = np.eye(2, dtype="i2")
            file["packed"].attrs["scale_factor"] = 0.5
            file["wide"] = np.ones((2, 3))
            file.create_group("sparse").attrs["MATLAB_sparse"] = 2
            file.create_dataset("lzf", data=np.eye(99), compression="lzf")
            file.create_dataset("huge", (1 << 31, 1 << 31), "f8", chunks=(1, 1))
            file.create_dataset("chunk", (1000, 1000), "f8", chunks=(1000, 1000), compression="gzip")
            layout = h5py.VirtualLayout((2, 2), "f8")
            layout[:] = h5py.VirtualSource("absent.h5", "a", (2, 2))
            file.create_virtual_dataset("virtual", layout)
        causes = {"words": "not numbers", "records": "records", "packed": "scale_factor", "wide": "2 x 3"}
        causes |= {"sparse": "full()", "lzf": "'lzf'", "huge": "counted", "virtual": "virtual dataset"}
        for name, cause in causes.items():
            self.fails(f"HDF5_PLUGIN_PATH=. eigmg solve a.h5:/{name}", cause)
        self.fails("eigmg solve a.h5:/chunk --host-memory 8MiB", "h5repack", 3)
        Path("cut.h5").write_bytes(Path("a.h5").read_bytes()[:-1])
        self.fails("eigmg solve cut.h5", "truncated")
        with h5py.File("a.h5", "r+"):
            self.fails("eigmg solve a.h5:/wide", "open for writing")


class Writing(Case):
    def setUp(self):
        super().setUp()
        self.a = hermitian(150, complex)
        save("a.h5", H=self.a, values=[1, 2], **{"group/notes": "kept"})

    def test_a_new_file(self):
        self.succeeds("eigmg solve a.h5 --irange 1,140 --values out.h5 --vectors out.h5 --host-memory 1MiB")
        self.assert_pairs(self.a, load("out.h5", "values"), load("out.h5", "vectors"))
        self.succeeds("eigmg check a.h5 out.h5 out.h5")
        self.succeeds("eigmg solve a.h5 --vrange 1e5,1e6 --values out.h5 --vectors out.h5")
        self.assertEqual((load("out.h5", "values").shape, load("out.h5", "vectors").shape), ((0,), (150, 0)))
        self.assertEqual(sorted(os.listdir()), ["a.h5", "out.h5"])

    def test_other_data_stays_and_a_second_run_takes_the_same_space(self):
        sizes = []
        for _ in range(2):
            self.succeeds("eigmg solve a.h5:/H --values a.h5:/group/w --vectors ./a.h5:/new/deep/U")
            sizes.append(os.path.getsize("a.h5"))
        self.assert_pairs(load("a.h5", "H"), load("a.h5", "group/w"), load("a.h5", "new/deep/U"))
        self.assertEqual(load("a.h5", "group/notes"), b"kept")
        self.assertLess(max(sizes), 2.1 * self.a.nbytes)

    def test_matlab_gets_its_own_order_and_marks(self):
        save_for_matlab("old.mat", A=self.a)
        for path in ("old.mat", "new.mat"):
            self.succeeds(f"eigmg solve old.mat:A --irange 1,7 --values {path}:w --vectors {path}:U")
            w, u = load(path, "w"), load(path, "U")
            self.assertEqual(w.shape, (1, 7))
            self.assert_pairs(self.a, w[0], (u["real"] + 1j * u["imag"]).T)
            header = Path(path).read_bytes()[:128]
            self.assertEqual((header[:10], header[124:]), (b"MATLAB 7.3", b"\0\2IM"))
            self.succeeds(f"eigmg check old.mat:A {path}:w {path}:U")
        self.fails("eigmg solve a.h5 --values new.mat:/a/b", "MATLAB could not load")

    def test_no_data_is_lost(self):
        save("other.h5", x=1)
        with h5py.File("a.h5", "r+") as file:
            file["alias"] = h5py.SoftLink("/H")
            file["far"] = h5py.ExternalLink("other.h5", "/")
        Path("text.h5").write_text("notes")
        Path("old.mat").write_text("MATLAB 5.0 MAT-file")
        causes = {
            "a.h5:/H": "replace the input",
            "a.h5:/alias": "replace the input",
            "a.h5": "its own dataset /values",
            "a.h5:/group": "is a group",
            "a.h5:/values/w": "not a group",
            "a.h5:/far/x": "leads out of the file",
            "a.h5:/": "needs a name",
            "a.h5:/w --vectors a.h5://w/U": "the same dataset",
            "out:/w --vectors out": "the same file",
            "text.h5:/w": "signature",
            "old.mat:w": "-v7.3",
        }
        for output, cause in causes.items():
            self.fails(f"eigmg solve a.h5 --values {output}", cause)
        self.fails("eigmg solve a.h5 --vectors a.h5:/U --values new.h5 --tol 1e-9", "the check failed", 1)
        self.fails("ulimit -f 1000; eigmg solve a.h5 --vectors a.h5:/U", "a.h5", 3)

    def test_jobs_that_share_a_file_keep_each_others_datasets(self):
        jobs = [self.start(f"eigmg solve a.h5 --vectors out.h5:/U{k} --irange {k},{k}") for k in range(1, 7)]
        self.assertEqual([job.communicate(timeout=60)[1] for job in jobs], [""] * 6)
        with h5py.File("out.h5", "r") as file:
            self.assertEqual(list(file), [f"U{k}" for k in range(1, 7)])

    def test_a_writer_that_comes_during_the_solve_is_waited_for(self):
        os.mkfifo("input")
        job = self.start("exec eigmg solve input --values a.h5:/w --progress 0")
        self.addCleanup(job.kill)
        # The program opens its input once it has accepted its outputs.
        with open("input", "w") as pipe, h5py.File("a.h5", "r+") as file:
            pipe.write("7\n")
            pipe.close()
            self.assertTrue(any("waiting for another program" in line for line in job.stderr))
            file["late"] = 3
        job.communicate(timeout=60)
        self.assertEqual((job.returncode, load("a.h5", "late"), list(load("a.h5", "w"))), (0, 3, [7]))


class Memory(Case):
    BUDGETS = "--host-memory 16MiB --device-memory 16MiB --scratch ."

    def peak_of_solve(self, n, **layout):
        """Returns the peak resident bytes of a checked solve of the matrix min(i, j)."""
        index = np.arange(1.0, n + 1)
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("a", data=np.minimum.outer(index, index), **layout)
        arguments = f"a.h5 --irange {n - 9},{n} {self.BUDGETS} --json"
        plan = json.loads(self.succeeds(f"eigmg plan {arguments}"))
        output = Path(f"out{n}.h5")
        # CUDA's libraries touch enough pages at exit to hide the peak. So a full pipe holds the program at
        # its report, which follows the outputs.
        report, full = os.pipe()
        os.write(full, b" " * fcntl.fcntl(full, fcntl.F_GETPIPE_SZ))
        command = f"exec eigmg solve {arguments} --values {output} --vectors {output} --noprogress"
        with self.start(command, stdout=full) as job, open(report) as text:
            os.close(full)
            deadline = time.monotonic() + 200
            while not output.exists() and job.poll() is None:
                if time.monotonic() > deadline:
                    job.kill()
                time.sleep(0.01)
            if job.poll() is not None:
                self.fail(f"{command} ended with {job.returncode}: {job.stderr.read()}")
            kibibytes = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{job.pid}/status").read_text())[1]
            solved = json.load(text)
            _, err = job.communicate(timeout=200)
        self.assertEqual((job.returncode, err), (0, ""), command)
        self.assertTrue(solved["ok"] and solved["residual"] is not None)
        for key in ("peak_device_bytes", "peak_host_bytes", "disk_bytes"):
            self.assertEqual(plan[key], solved[key], key)
        exact = 0.25 / np.sin(np.pi * np.arange(19, 0, -2) / (4 * n + 2)) ** 2
        np.testing.assert_allclose(load(output, "values"), exact, rtol=1e-10)
        return int(kibibytes) * 1024

    def test_a_matrix_four_times_the_budgets_is_solved_within_them(self):
        baseline = self.peak_of_solve(10)
        peak = self.peak_of_solve(4096, compression="gzip", compression_opts=1)
        print(
            f"A matrix of 128 MiB took {peak / MIB:.1f} MiB, and one of order 10 took {baseline / MIB:.1f}."
        )
        self.assertGreater(peak - baseline, 4 * MIB)
        # The solver fills both budgets, and the BLAS's own buffers come on top.
        self.assertLess(peak - baseline, (16 + 16 + 4) * MIB)


if __name__ == "__main__":
    unittest.main()
