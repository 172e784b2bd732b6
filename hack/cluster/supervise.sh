#!/usr/bin/env bash
# Runs the nodes that up.sh prepared in the directory NODE, and their links to the host's network,
# until the deadline passes or one of them ends.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/state.sh"

node=${1:?usage: $0 NODE}

# This script runs itself again as process 1 of a PID namespace. When that process ends, however it
# ends, the kernel kills the whole cluster, and its mounts and network go with it.
if (($$ != 1)); then
  unshare --pid --fork --kill-child --mount-proc "$0" "$node" || true
  touch "$node/stopped" 2>/dev/null || exit 0
  lock_nodes
  remove_node "$node"
  exit
fi

run_node() {
  local cgroup
  while read -r cgroup; do
    echo "$BASHPID" >"$cgroup/cgroup.procs"
  done <"$node/cgroups"
  # The caller's environment may hold API keys and proxy settings; the node gets neither.
  exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin OUTBOUND="$outbound" \
    unshare --mount --propagation unchanged --net --uts --ipc --cgroup "$ROOT/hack/cluster/node.sh" "$node"
}

# connect_outbound PID
connect_outbound() {
  while [[ /proc/$1/ns/net -ef /proc/1/ns/net ]]; do sleep 0.1; done
  exec slirp4netns --configure --mtu 65520 "$1" tap0
}

await_deadline() {
  local deadline
  while deadline=$(cat "$node/checkout/deadline") && ((EPOCHSECONDS < deadline)); do sleep 2; done
  echo "The cluster's time is up."
}

outbound=$(<"$CLUSTER/outbound")
# Both nodes see the volumes that are mounted here. All other mounts of this script's namespace are private.
[[ ! -d $node/second ]] || mount --no-mtab --bind --make-shared "$node/lib/volumes" "$node/lib/volumes"
run_node &
first=$!
[[ $outbound == 0 ]] || { connect_outbound "$first" & }
[[ ! -d $node/second ]] || { "$ROOT/hack/cluster/second-node.sh" "$node" "$first" & }
socat "TCP4-LISTEN:$(<"$node/port"),bind=127.0.0.1,reuseaddr,nodelay,backlog=128,fork" "UNIX-CONNECT:$node/api.sock" &
await_deadline &
wait -n
