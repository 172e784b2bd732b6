#!/usr/bin/env bash
# Runs the second node of the cluster in the directory NODE, linked to the first node, whose process is FIRST.
# If fault.sh stops the node, this script boots it again when told to. Its disk, NODE/second/lib, outlives the stop.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/state.sh"

node=${1:?usage: $0 NODE FIRST} first=${2:?usage: $0 NODE FIRST}
((PPID == 1)) || die "only supervise.sh runs this script; run: CLUSTER_NODES=2 make cluster-up"
second=$node/second

on_first() { nsenter --target "$first" --net "$@"; }

# A kubelet kills the pods that it finds in its cgroups and does not know, so the second one gets a subtree.
create_child_cgroups() {
  local parent
  sed 's|$|/second|' "$node/cgroups" >"$second/cgroups"
  while read -r parent; do
    mkdir "$parent/second"
    [[ ! -e $parent/cpuset.cpus ]] || cp "$parent"/cpuset.{cpus,mems} "$parent/second"
  done <"$node/cgroups"
}

# With a PID namespace of its own, all of the node's processes can end at once, as in a power loss.
boot() {
  local cgroup
  while read -r cgroup; do
    echo "$BASHPID" >"$cgroup/cgroup.procs"
  done <"$second/cgroups"
  exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin \
    unshare --pid --fork --kill-child --mount-proc --propagation unchanged --net --uts --ipc --cgroup \
    "$ROOT/hack/cluster/node.sh" "$second"
}

# link_to PID joins the two nodes' networks. Each names its end after the other.
link_to() {
  while [[ /proc/$1/ns/net -ef /proc/1/ns/net ]]; do sleep 0.1; done
  on_first ip link delete second 2>/dev/null || true
  on_first ip link add second up type veth peer name first netns "$1"
  on_first ip route add 10.245.0.0/16 via 10.245.0.1 dev second onlink
}

# By then the first node has its network and its cgroups.
until [[ -S $node/containerd.sock ]]; do sleep 0.1; done
# While the node is stopped, its packets must not take the default route.
on_first ip route add unreachable 10.245.0.0/16 metric 1

while true; do
  create_child_cgroups
  boot &
  link_to $!
  wait $! || true
  [[ -e $second/stopping ]] || die "the second node has ended; see $CLUSTER/logs/second"
  remove_cgroups "$second"
  touch "$second/stopped"
  while [[ -e $second/stopped ]]; do sleep 0.2; done
done
