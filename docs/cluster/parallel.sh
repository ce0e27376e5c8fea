#!/bin/bash
# Runs shards with GNU parallel, and merges them. Run it again to go on after an interruption.
#
#   parallel.sh 16 shards/ found.csv model.onnx photos/ [OPTION]...
#
# Each shard uses one thread. For machines that share this folder, give parallel its options:
#   PARALLEL='--sshlogin a,b --workdir .' parallel.sh ...
set -eu

shards=$1 folder=$2 merged=$3
shift 3
mkdir -p "$folder"
printf -v command '%q ' sennet run --threads 1 "$@" --resume
printf -v results '%q' "$folder"

# Status 4 means that some images were unreadable. They are recorded, and the shard is done.
seq 0 $((shards - 1)) |
    parallel --retries 3 "$command --shard {}/$shards -o $results/{}.jsonl || [ \$? = 4 ]"
sennet merge "$folder"/*.jsonl -o "$merged" --overwrite
