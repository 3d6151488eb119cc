#!/usr/bin/env bash
# Runs one of ScaLAPACK's own testers, on its own input, with the drop-in preloaded.
# Usage: scalapack_tester.sh xdsep LIBRARY mpirun -np
set -euo pipefail
tester=$1 library=$2
shift 2

flavour=mpich
if [[ $("$1" --version) == *Open* ]]; then flavour=openmpi; fi
folders=(/usr/lib/*/scalapack/"$flavour"-tests)
if [[ ! -x ${folders[0]}/$tester ]]; then
  echo "SKIPPED: $tester is not installed; Debian has it in scalapack-mpi-test"
  exit 77
fi

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"
cp "${folders[0]}"/SEP{,R}.dat .
status=0
"$@" 4 env LD_PRELOAD="$library" EIGMG_MIN_N=0 EIGMG_LOG=1 "${folders[0]}/$tester" >out 2>log || status=$?

solves=$(grep -c "^eigmg: n=.* precision=${tester:1:1} " log || true)
grep -E 'tests (completed|skipped)' out || true
grep '^eigmg: calls of' log | sort -u || true
case $tester in
  x[sd]sep) drivers=(ev evd evx) ;;
  x[cz]sep) drivers=(evd evx) ;;
  x?gsep) drivers=(gvx) ;;
  *) drivers=(evr) ;;
esac
for driver in "${drivers[@]}"; do grep -q "^eigmg: n=.* routine=p...$driver$" log || status=1; done
if ((status != 0 || solves < 50)) || grep -q 'failed' log || grep -q FAILED out ||
  ! grep -Eq '^ *0 tests completed and failed' out; then
  cat out log
  exit 1
fi
