#!/bin/bash
# One Slurm array task for each shard. A task that is requeued or submitted again goes on from
# where it stopped.
#
#   sbatch --array=0-15 array.sbatch 16 shards/ model.onnx photos/ [OPTION]...
#   sennet merge shards/*.jsonl -o found.csv
#
# The number of shards is an argument, so that some tasks can be submitted again alone.
#SBATCH --job-name=sennet
#SBATCH --cpus-per-task=4
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

shards=$1 folder=$2
shift 2
shard=$SLURM_ARRAY_TASK_ID

# Not every cluster confines a task to the CPUs that it asked for.
sennet run --threads "${SLURM_CPUS_PER_TASK:-1}" "$@" \
    --shard "$shard/$shards" -o "$folder/$shard.jsonl" --resume
status=$?

# Status 4 means that some images were unreadable. They are recorded, and the shard is done.
exit $((status == 4 ? 0 : status))
