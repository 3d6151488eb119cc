#!/usr/bin/env bash
# Solves A.npy on two nodes of four GPUs: sbatch slurm.sh
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --mem=0
#SBATCH --time=00:30:00
set -euo pipefail

# Every task sees its node's four GPUs, and takes one by its rank there. The files are on a file system that
# all nodes share. Without --kill-on-bad-exit, Slurm may let the others wait for a task that has died.
srun --mpi=pmix --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  eigmg solve A.npy --values w.npy --vectors U.npy
