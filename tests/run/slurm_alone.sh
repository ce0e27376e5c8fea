#!/bin/bash
# Starts a one-node Slurm in the current folder, submits its arguments, kills task 1 in mid-run,
# and waits for the queue to empty. test_full.py runs it in namespaces of its own, where the only
# network is loopback and every daemon ends with this script.
set -euo pipefail

hostname localhost
ip link set lo up
# Slurm resolves with AI_ADDRCONFIG, which finds no IPv4 while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo
mkdir -p slurm/state slurm/spool
here=$PWD/slurm
export SLURM_CONF=$here/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$here/munge.socket,cred_expire=5
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation=$here/state
SlurmdSpoolDir=$here/spool
SlurmctldPidFile=$here/slurmctld.pid
SlurmdPidFile=$here/slurmd.pid
SlurmctldLogFile=$here/slurmctld.log
SlurmdLogFile=$here/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8
PartitionName=all Nodes=ALL Default=YES State=UP
END

mungekey --create --keyfile="$here/munge.key"
munged --force --key-file="$here/munge.key" --socket="$here/munge.socket" \
    --pid-file="$here/munge.pid" --log-file="$here/munge.log" --seed-file="$here/munge.seed"
slurmctld
slurmd

wait_until() {
    for _ in {1..3000}; do
        "$@" && return
        sleep 0.1
    done
    echo "gave up waiting for: $*" >&2
    tail -n 20 "$here"/*.log >&2
    return 1
}

queue_is_empty() {
    [[ -z $(squeue --noheader) ]]
}

job=$(sbatch --parsable "$@")
wait_until test -s shards/1.jsonl
scontrol requeue "${job}_1"
wait_until queue_is_empty
