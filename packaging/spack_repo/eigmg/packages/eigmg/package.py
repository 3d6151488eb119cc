"""The Spack recipe. It builds the checkout in which it lies."""

from pathlib import Path

from spack.package import conflicts, depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Eigmg(CMakePackage, CudaPackage):  # type: ignore[misc]
    """An out-of-core, multi-GPU eigensolver for dense symmetric and Hermitian matrices."""

    git = Path(__file__).resolve().parents[5].as_uri()

    license("MIT")
    version("main", branch="main")

    variant("mpi", default=False, description="Build libeigmg_mpi, and the drop-ins for ScaLAPACK and ELPA")
    variant("fortran", default=False, description="Build the Fortran modules")
    variant("programs", default=False, description="Build eigmg and bench_syevd, with the system's libcsv")
    variant("hdf5", default=True, when="+programs", description="Let eigmg read and write HDF5")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.25:", type="build")
    depends_on("openblas threads=pthreads")
    depends_on("cuda@12:", when="+cuda")
    depends_on("mpi@3:", when="+mpi")
    depends_on("cli11@2.1:", when="+programs")
    depends_on("fmt@8:", when="+programs")
    depends_on("nlohmann-json@3.9:", when="+programs")
    depends_on("zlib-api", when="+programs")
    depends_on("hdf5@1.10: ~mpi", when="+hdf5")

    conflicts("platform=darwin")
    conflicts("platform=windows")

    def cmake_args(self) -> list[str]:
        """Spack itself turns cuda_arch into CMAKE_CUDA_ARCHITECTURES."""
        variants = ["cuda", "mpi", "fortran", "programs"]
        return [
            *(self.define_from_variant(f"EIGMG_{name.upper()}", name) for name in variants),
            self.define("EIGMG_HDF5", self.spec.satisfies("+hdf5")),
            self.define("EIGMG_TESTS", False),
        ]
