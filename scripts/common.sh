# shellcheck shell=bash
# Set-up shared by the scripts. It prints only on standard error, so that a program's output stays clean.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

say() { printf '%s\n' "$*" >&2; }

has_program() { command -v "$1" >/dev/null; }

# Whether DIRECTORY/FILE is under a prefix that CMake will search.
has_file() {
  local prefixes prefix
  IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}:${CONDA_PREFIX:-}:/usr/local:/usr"
  for prefix in "${prefixes[@]}"; do
    [[ -n $prefix ]] || continue
    if compgen -G "$prefix/$1*/$2" >/dev/null || compgen -G "$prefix/$1*/*/$2" >/dev/null; then return 0; fi
  done
  return 1
}

# Installs Debian or Ubuntu packages, or stops with the list of them.
install_packages() {
  (($# > 0)) || return 0
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  if has_program apt-get && has_program "${as_root[0]}"; then
    say "Installing: $*"
    "${as_root[@]}" apt-get update -qq >&2 || true # The lists that are here may do.
    if "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@" >&2; then return 0; fi
  fi
  say "These packages are missing, and could not be installed: $*"
  say "Those are their names on Debian and Ubuntu. Install them or their equivalents, and run this again."
  say "For libraries outside /usr, set CMAKE_PREFIX_PATH."
  exit 3
}

install_build_tools() {
  local missing=()
  has_program "${CXX:-c++}" || missing+=(g++)
  has_program cmake || missing+=(cmake)
  has_program ninja || has_program make || missing+=(ninja-build)
  has_file lib libopenblas.so || missing+=(libopenblas-dev)
  has_file include lapacke.h || missing+=(liblapacke-dev)
  has_file include zlib.h || missing+=(zlib1g-dev)
  has_file lib libcsv.so || missing+=(libcsv-dev)
  has_file include CLI/CLI.hpp || missing+=(libcli11-dev)
  has_file include fmt/core.h || missing+=(libfmt-dev)
  has_file include nlohmann/json.hpp || missing+=(nlohmann-json3-dev)
  has_file include catch2 || missing+=(catch2)
  install_packages "${missing[@]}"
  has_file include hdf5.h || has_file include/hdf5 hdf5.h || (install_packages libhdf5-dev) ||
    say "Going on without HDF5."
}

# The tests that need these are skipped without them.
install_test_tools() {
  local missing=()
  has_program "${FC:-gfortran}" || missing+=(gfortran)
  has_file lib lapack/xeigtstd || missing+=(liblapack-test)
  /usr/bin/python3 -c 'import numpy' 2>/dev/null || missing+=(python3-numpy)
  /usr/bin/python3 -c 'import h5py' 2>/dev/null || missing+=(python3-h5py)
  has_program plink1.9 || missing+=(plink1.9)
  has_program plink2 || missing+=(plink2)
  # Debian's openmpi-bin has the compiler wrapper, but not the headers.
  mpicxx -E -x c++ - <<<'#include <mpi.h>' &>/dev/null || missing+=(libopenmpi-dev openmpi-bin)
  has_file lib 'libscalapack*.so' || missing+=(libscalapack-openmpi-dev)
  has_file lib scalapack/openmpi-tests/xdsep || missing+=(scalapack-mpi-test)
  has_file lib libelpa.so || missing+=(libelpa-dev)
  (install_packages "${missing[@]}") || say "Going on without them."
}

# Makes an environment that builds, tests and lints the Python package. Fails if it cannot.
python_tools=$build/python-tools
install_python_tools() {
  local wanted=('nanobind>=2.9,<4' 'scikit-build-core>=0.11,<2' numpy 'scipy>=1.14' pytest h5py
    'ruff~=0.6.0' 'mypy~=1.18.0')
  [[ $(cat "$python_tools/installed" 2>/dev/null) != "${wanted[*]}" ]] || return 0
  local headers='import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")'
  python3 -c "import ensurepip; $headers" 2>/dev/null || (install_packages python3-venv python3-dev) || return 1
  say "Installing into $python_tools: ${wanted[*]}"
  python3 -m venv "$python_tools" &&
    "$python_tools/bin/pip" install --quiet --no-compile --retries 1 "${wanted[@]}" >&2 &&
    echo "${wanted[*]}" >"$python_tools/installed"
}

# The compute capabilities of this machine's cards, such as 90, a line each.
card_capabilities() {
  { nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null || true; } |
    sed -n 's/^\([0-9]*\)\.\([0-9]\)$/\1\2/p' | sort -u
}

# What the given nvcc should build for those cards, such as "80-real;90-real". A card that is newer than the
# toolkit gets PTX, which its driver compiles.
card_architectures() {
  local known card below
  known=$("$1" --list-gpu-arch | sed 's/^compute_//' | sort -n)
  for card in $(card_capabilities); do
    below=$(awk -v card="$card" '$1 <= card' <<<"$known" | tail -n 1)
    if [[ -z $below ]]; then
      say "This nvcc cannot build for compute capability ${card%?}.${card: -1}. Use CUDA 12 for it."
      return 1
    fi
    if [[ $below == "$card" ]]; then echo "$card-real"; else echo "$below-virtual"; fi
  done | sort -u | paste -sd ';'
}

configure() {
  install_build_tools
  local architectures nvcc flags=(-DEIGMG_PROGRAMS=ON -DEIGMG_TESTS=ON)
  nvcc=${CUDACXX:-$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v nvcc || true)}
  if [[ -n $nvcc ]]; then
    export CUDACXX=$nvcc
    # CMake remembers a search that failed before the toolkit was installed.
    if grep -qs '^CMAKE_CUDA_COMPILER:.*NOTFOUND' "$build/CMakeCache.txt"; then flags+=(-UCMAKE_CUDA_COMPILER); fi
    architectures=${CUDAARCHS:-$(card_architectures "$nvcc")}
    # With no card, as on a login node, CMake's default builds for all of them.
    if [[ -n $architectures ]]; then
      flags+=("-DCMAKE_CUDA_ARCHITECTURES=$architectures")
    else
      flags+=(-UCMAKE_CUDA_ARCHITECTURES)
    fi
  elif [[ -n $(card_capabilities) ]]; then
    say "There is a GPU but no nvcc, so this build is for the CPU only. Install the CUDA toolkit, 12.0 or later."
  fi
  if [[ -f $python_tools/installed ]]; then
    flags+=(-DEIGMG_PYTHON=ON "-DPython_EXECUTABLE=$python_tools/bin/python")
  fi
  if [[ -n ${EIGMG_WERROR:-} ]]; then flags+=("-DEIGMG_WERROR=$EIGMG_WERROR"); fi
  if [[ ! -f $build/CMakeCache.txt ]] && has_program ninja; then flags+=(-G Ninja); fi
  cmake -S "$root" -B "$build" --log-level=WARNING "${flags[@]}" >&2
}

build_targets() {
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@" >&2
}
