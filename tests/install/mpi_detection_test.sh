#!/usr/bin/env bash
# An MPI is installed in steps: its compiler wrapper, its headers, its library. One build folder must
# configure at each step, and have MPI after the last.
# Usage: mpi_detection_test.sh CMAKE GENERATOR COMPILER
set -euo pipefail
cmake=$1 generator=$2 compiler=$3
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../../scripts/common.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
fail() { say "FAILED: $*" && exit 1; }

mkdir -p mpi/bin mpi/lib project
cat >mpi/bin/mpicxx <<END
#!/bin/sh
case \$1 in
  -showme:compile) echo -I$scratch/mpi/include ;;
  -showme:link) echo -L$scratch/mpi/lib -lmpi_in_steps ;;
  *) exec "$compiler" -I$scratch/mpi/include "\$@" ;;
esac
END
touch mpi/bin/mpiexec
chmod +x mpi/bin/*
PATH=$scratch/mpi/bin:$PATH
unset MPI_HOME MPI_ROOT I_MPI_ROOT CMAKE_PREFIX_PATH CPATH CPLUS_INCLUDE_PATH
cat >project/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(detection LANGUAGES CXX)
set(EIGMG_MPI ON)
include("$root/cmake/Mpi.cmake")
END

# Usage: configures ON|OFF STATE
configures() {
  "$cmake" -S project -B build -G "$generator" "-DCMAKE_CXX_COMPILER=$compiler" >log 2>&1 ||
    fail "cmake stopped $2: $(cat log)"
  grep -q "eigmg: MPI $1" log || fail "MPI should be $1 $2: $(cat log)"
}
# Whether scripts/test would install MPI's headers.
install_packages() { echo "$@"; }
wants_headers() { [[ $(install_test_tools) == *libopenmpi-dev* ]]; }

if "$compiler" -E -x c++ - <<<'#include <mpi.h>' &>/dev/null; then
  echo "SKIPPED: the compiler has an MPI of its own"
  exit 77
fi

configures OFF "without the headers"
wants_headers || fail "scripts/test should install the headers"

mkdir mpi/include
cat >mpi/include/mpi.h <<END
#define MPI_VERSION 3
#define MPI_SUBVERSION 1
int MPI_Init(int*, char***);
int MPI_Finalize();
END
configures OFF "without the library"

"$compiler" -shared -fPIC -x c++ - -o mpi/lib/libmpi_in_steps.so <<END
int MPI_Init(int*, char***) { return 0; }
int MPI_Finalize() { return 0; }
END
configures ON "with all of it"
! wants_headers || fail "scripts/test should leave a whole MPI alone"

rm -r mpi/include
configures OFF "once the headers are removed"
