#!/usr/bin/env bash
# Run a command beside a private single-node Slurm: sandbox.sh COMMAND [ARGUMENT ...]
#
# Slurm lives in network, mount, host-name and process namespaces of its own. It sees only loopback,
# its config is mounted over /etc/slurm for itself alone, and its daemons end with the command.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
    for program in slurmctld slurmd sbatch munged ip unshare; do
        command -v "$program" >/dev/null || {
            echo "$program is missing: apt-get install slurmctld slurmd slurm-client munge iproute2" >&2
            exit 1
        }
    done
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    unshare --net --mount --uts --pid --fork --kill-child --mount-proc "$0" --inside "$state" "$@"
    exit
fi

state=$2
shift 2
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # Name look-up fails with no address but 127.0.0.1.
mount -t tmpfs tmpfs /etc/slurm
mkdir "$state/controller" "$state/node"
chmod 755 "$state"

cat >/etc/slurm/slurm.conf <<CONFIG
ClusterName=ensel
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
AccountingStorageType=accounting_storage/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes=localhost Default=YES MaxTime=INFINITE State=UP
CONFIG

mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" --log-file "$state/munge.log"
slurmctld -D >"$state/slurm.log" 2>&1 &
slurmd -D >>"$state/slurm.log" 2>&1 &

for _ in $(seq 60); do
    if [[ $(sinfo --noheader --format %T 2>/dev/null) == idle ]]; then
        "$@"
        exit
    fi
    sleep 1
done
cat "$state/slurm.log" >&2
echo "Slurm did not start" >&2
exit 1
