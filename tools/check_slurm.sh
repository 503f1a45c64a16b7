#!/usr/bin/env bash
# Run a small config through workflow/profiles/slurm on a one-node Slurm on loopback, and compare
# its measurements with a local run's. For root on a throwaway Debian machine or container.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
conf=/etc/slurm/slurm.conf

exit_with_error() { echo "check_slurm: $1" >&2; exit 1; }
if [ -e $conf ] || [ -e /etc/slurm-llnl/slurm.conf ] || [ -e /run/slurm/conf/slurm.conf ] ||
  [ -n "${SLURM_CONF:-}${SLURM_CONF_SERVER:-}" ] || pidof slurmctld slurmd sackd >/dev/null; then
  exit_with_error "a Slurm is configured here already; use a throwaway machine"
fi
if command -v sbatch >/dev/null && [ "$(command -v sbatch)" != /usr/bin/sbatch ]; then
  exit_with_error "$(command -v sbatch) is a Slurm of this site's own; use a throwaway machine"
fi
[ "$(id -u)" = 0 ] || exit_with_error "it installs and starts Slurm, so it needs root"

make -C "$checkout" install
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
  slurmctld slurmd slurm-client munge >/dev/null
export PATH=$checkout/.venv/bin:$PATH

scratch=$(mktemp -d)
chmod 755 "$scratch"
daemon_pids=()
stop_daemons() {
  scancel --user root 2>/dev/null || true
  kill "${daemon_pids[@]}" 2>/dev/null || true
  wait
  rm -rf $conf "$scratch"
}
trap stop_daemons EXIT

node=$(hostname -s)
cat >$conf <<CONF
ClusterName=loopback
SlurmctldHost=$node(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$scratch/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
MinJobAge=3600
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=$(awk '/MemTotal/ {print int($2 / 1100)}' /proc/meminfo)
PartitionName=all Nodes=ALL Default=YES State=UP
CONF
mkdir "$scratch/state" "$scratch/spool"

start_daemon() {
  "$@" >"$scratch/$1.log" 2>&1 &
  daemon_pids+=($!)
}
mungekey --create --keyfile "$scratch/munge.key"
start_daemon munged --foreground --force --socket "$scratch/munge.socket" --key-file "$scratch/munge.key" \
  --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed"
sleep 1
start_daemon slurmctld -D
start_daemon slurmd -D
for _ in $(seq 30); do
  [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ] && break
  sleep 1
done
[ "$(sinfo --noheader --format %t)" = idle ] || { tail "$scratch"/*.log; exit_with_error "Slurm did not start"; }

seplimit init "$scratch/work" >/dev/null
cd "$scratch/work"
config_options=(--configfile "$checkout/tests/tiny.yaml")
snakemake --cores all "${config_options[@]}" --config run=local --quiet rules
# This Slurm keeps no accounts.
snakemake --workflow-profile workflow/profiles/slurm "${config_options[@]}" --config run=slurm \
  --slurm-status-command squeue --slurm-no-account --slurm-init-seconds-before-status-checks 2 \
  --seconds-between-status-checks 2

jobs=$(scontrol --oneliner show jobs)
grep -q 'Comment=rule_timing.*OverSubscribe=NO\|OverSubscribe=NO.*Comment=rule_timing' <<<"$jobs" ||
  exit_with_error "the timing job did not have the node to itself"
cmp results/{local,slurm}/measurements.csv
cmp results/{local,slurm}/limits.csv
echo "$(grep -c JobState=COMPLETED <<<"$jobs") Slurm jobs gave the local run's measurements and limits."
