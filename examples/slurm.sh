#!/usr/bin/env bash
# Solves A.npy on two nodes of four GPUs: sbatch slurm.sh
# Five minutes before its time is up, the job saves its work and goes back into the queue.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --mem=0
#SBATCH --time=00:30:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# Every task sees its node's four GPUs, and takes one by its rank there. The files are on a file system that
# all nodes share. Without --kill-on-bad-exit, Slurm may let the others wait for a task that has died.
status=0
srun --mpi=pmix --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  eigmg solve A.npy --values w.npy --vectors U.npy --checkpoint saved || status=$?

# Any other failure would only come again.
if ((status == 128 + $(kill -l USR1))); then exec scontrol requeue "$SLURM_JOB_ID"; fi
exit "$status"
