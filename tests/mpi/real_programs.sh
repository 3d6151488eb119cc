#!/usr/bin/env bash
# Runs one of Debian's programs under `eigmg run`. It must give its known energy, with every call taken.
# Usage: real_programs.sh CASE EIGMG INPUTS mpirun -np
set -euo pipefail
case=$1 inputs=$3
run=("$2" run --log --min-n 1)
launch=("${@:4}")

case $case in
  espresso) program=pw.x energy=-15.816405 routine=zhegvx command=("${run[@]}" pw.x -in espresso_si.in) ;;
  espresso_scalapack)
    program=pw.x energy=-15.816405 routine=pzheevd
    command=("${launch[@]}" 4 "${run[@]}" pw.x -ndiag 4 -in espresso_si.in)
    ;;
  cp2k)
    program=cp2k.psmp energy=-51.3695987 routine=pdsyevd
    command=("${launch[@]}" 2 "${run[@]}" cp2k.psmp -i cp2k_scalapack.inp)
    ;;
  gpaw_lcao) program=gpaw energy=-35.8582326 routine=dsygv command=("${run[@]}" /usr/bin/python3 gpaw_si.py lcao) ;;
  gpaw_sl | gpaw_elpa)
    program=gpaw energy=-35.8582326 routine=pdsyevd
    [[ $case == gpaw_sl ]] || routine=elpa_
    command=("${launch[@]}" 2 "${run[@]}" gpaw python gpaw_si.py "${case#gpaw_}")
    ;;
esac
if ! command -v "$program" >/dev/null || [[ ! -d $inputs ]]; then
  echo "SKIPPED: $program or its input in $inputs is missing"
  exit 77
fi

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"
cp "$inputs"/*.{in,inp,py} .
status=0
OMP_NUM_THREADS=1 "${command[@]}" >report 2>log </dev/null || status=$?
grep '^eigmg: calls of' log | sort -u || true
if ((status != 0)) || ! grep -qF -- "$energy" report || ! grep -q "^eigmg: n=.* routine=$routine" log ||
  grep -q ', [1-9][0-9]* forwarded' log; then
  tail -n 40 report log
  exit 1
fi
