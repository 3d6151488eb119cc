#!/usr/bin/env bash
# Both programs under a launcher.
# Usage: programs.sh BIN_DIRECTORY BAD_LINK_LIBRARY mpirun -np
set -euo pipefail
export PATH=$1:$PATH EIGMG_BACKEND=cpu
bad_link=$2
launch=("${@:3}")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "FAILED: $*"
  cat out err
  exit 1
}

# exits STATUS COMMAND...
exits() {
  local status=0
  timeout 120 "${@:2}" >out 2>err </dev/null || status=$?
  ((status == $1)) || fail "${*:2} gave status $status, not $1"
}

# once FILE PATTERN
once() { [[ $(grep -c -- "$2" "$1") == 1 ]] || fail "$1 should have one line with $2"; }

exits 0 env LD_DEBUG=files bench_syevd -N 5
once out ' ok$'
grep -q 'libeigmg\.so' err || fail "the loader lists no libraries"
if grep -q 'libmpi\|libeigmg_mpi' err; then fail "MPI was loaded without a launcher"; fi

exits 0 "${launch[@]}" 4 bench_syevd -N 150 --precision z -U --matrix heev_arith --block-width 16 --json
once out ''
once out '"ranks":4,.*"ok":true'
exits 3 "${launch[@]}" 1 bench_syevd -N 99 : "${launch[-1]}" 1 env EIGMG_DEVICE_MEMORY=1KiB bench_syevd -N 99
once err 'not enough memory'
exits 2 "${launch[@]}" 1 bench_syevd -N 5 : "${launch[-1]}" 1 bench_syevd -N 6
once err 'rank 1 has "6" where rank 0 has "5"'

awk 'BEGIN { for (i = 1; i <= 300; ++i) { for (j = 1; j <= 300; ++j) printf "%d ", (i * j + i + j) % 17; print "" } }' >A.txt
exits 0 "${launch[@]}" 3 eigmg solve A.txt --values w.npy --vectors U.npy --block-width 16 --slab-width 40 --json
once out '"ranks":3,.*"residual":[0-9].*"ok":true'
exits 0 eigmg check A.txt w.npy U.npy
exits 0 "${launch[@]}" 2 eigmg solve A.txt --check --irange 1,9 --json
once out '"ranks":2,.*"residual":[0-9].*"ok":true'

# U is not symmetric. The small budget makes small tiles, which the processes inspect in turn.
cp w.npy before.npy
exits 2 eigmg solve U.npy --host-memory 1MiB
cause=$(cat err)
exits 2 "${launch[@]}" 3 eigmg solve U.npy --values w.npy --vectors V.npy --host-memory 3MiB
once err "$cause"
cmp w.npy before.npy
[[ $(echo *) == 'A.txt U.npy before.npy err out w.npy' ]] || fail "a failed solve left $(echo *)"

exits 0 "${launch[@]}" 3 eigmg solve A.txt --values w.npy --vectors U.txt --irange 1,99 --slab-width 20
exits 0 eigmg check A.txt w.npy U.txt
# A projector onto 99 vectors has so many eigenvalues of 1.
exits 0 "${launch[@]}" 3 eigmg solve A.txt --smallest 99 --density-matrix P.npy --block-width 16
exits 0 eigmg solve P.npy --vrange 0.999999999,1.000000001 --json
once out '"pairs":99,'
if eigmg solve A.txt --values out.h5:/earlier >out 2>err; then
  exits 0 "${launch[@]}" 3 eigmg solve A.txt --values out.h5:/w --vectors out.h5:/U --slab-width 40
  exits 0 "${launch[@]}" 2 eigmg check A.txt out.h5:/earlier out.h5:/U
else
  once err 'built without HDF5'
  echo "SKIPPED: HDF5 under a launcher, because the program is built without it"
fi
if compgen -G '*.partial'; then fail "a draft was left"; fi

exits 0 "${launch[@]}" 2 eigmg selftest
once out '^ok  *connecting: 2 ranks on the CPU, transport mpi'
once out '^The selftest passed'
exits 1 "${launch[@]}" 3 env LD_PRELOAD="$bad_link" eigmg selftest
once out '^FAILED .*the link from rank 1 to rank 2 changed'
once out '^ok  *links from rank 2'
exits 4 "${launch[@]}" 3 env LD_PRELOAD="$bad_link" BAD_LINK=stall eigmg selftest --time-limit 3
once out '^FAILED  *links from rank 1: stalled'

status=0
timeout 60 "${launch[@]}" 3 test_mpi 'a rank is killed' >out 2>err || status=$?
((status != 0 && status != 124)) || fail "a job with a killed rank gave status $status"
grep -qi 'signal:\? 9\|killed' out err || fail "no rank was killed"

exits 0 eigmg plan -N 110000 --ngpu 64 --backend auto --json
once out '"backend":"cuda","ranks":64,.*"projected_for":"64 x .* 50 GB/s"'
seconds() { sed 's/.*"solve_seconds":\([0-9]*\).*/\1/' out; }
fast=$(seconds)
exits 0 eigmg plan -N 110000 --ngpu 64 --backend auto --link-speed 1GB --json
(($(seconds) > 5 * fast)) || fail "a slow link should cost time"
