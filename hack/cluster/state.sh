# shellcheck shell=bash
# Where a cluster keeps its state, and how it is removed.
#
# Each start makes a directory under $NODES, outside the checkout so that it can still be found when
# the checkout is gone. In it, "checkout" links to the owner's .cluster, whose "node" links back, and
# "cgroups" lists the cgroups made for it. Only processes in those cgroups are ever killed.
# A second node has the subdirectory "second", with the same layout.

# shellcheck source=hack/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

NODES=/var/lib/gatehouse
CLUSTER=$ROOT/.cluster
# On a busy machine the whole cluster would otherwise get the CPU of one process, and its pods next to none.
CPU_WEIGHT=4

require_root() {
  ((EUID == 0)) || die "the local cluster needs root, to create namespaces and cgroups; run this again with sudo"
}

# lock_nodes keeps other starts and stops, of any checkout, waiting until this script ends.
lock_nodes() {
  install -d -m 700 "$NODES"
  exec 8<"$NODES"
  flock -n 8 || { say "Waiting for another cluster to start or stop" && flock 8; }
}

# cluster_is_up needs no root. The kubeconfig appears only once a start has finished.
cluster_is_up() {
  [[ -e $CLUSTER/kubeconfig ]] &&
    "$CLUSTER/bin/kubectl" --kubeconfig "$CLUSTER/kubeconfig" --request-timeout 30s get --raw /version &>/dev/null
}

count_nodes() { if [[ -d $CLUSTER/node/second ]]; then echo 2; else echo 1; fi; }

# create_cgroups NODE gives the cluster a cgroup of its own in each hierarchy.
create_cgroups() {
  local name=gatehouse-${1##*/} controllers path parent
  if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    # In v2 a cgroup with processes cannot delegate, so ours cannot be a child of the caller's.
    for controllers in cpu memory pids; do
      grep -qw "$controllers" /sys/fs/cgroup/cgroup.subtree_control ||
        die "the cluster needs a cgroup controller: echo +$controllers >/sys/fs/cgroup/cgroup.subtree_control"
    done
    echo "/sys/fs/cgroup/$name" >"$1/cgroups"
    mkdir "/sys/fs/cgroup/$name"
    echo $((CPU_WEIGHT * 100)) >"/sys/fs/cgroup/$name/cpu.weight"
    return
  fi
  while IFS=: read -r _ controllers path; do
    [[ $controllers ]] || continue
    parent=/sys/fs/cgroup/${controllers#name=}
    # A container often has its own cgroup mounted as the top of the hierarchy.
    [[ ! -d $parent$path ]] || parent=$parent${path%/}
    echo "$parent/$name" >>"$1/cgroups"
    mkdir "$parent/$name"
    [[ $controllers != *cpuset* ]] || cp "$parent"/cpuset.{cpus,mems} "$parent/$name"
    [[ ,$controllers, != *,cpu,* ]] || echo $((CPU_WEIGHT * 1024)) >"$parent/$name/cpu.shares"
  done </proc/self/cgroup
}

# join_cgroups moves this shell in among the running node's daemons, which end with the cluster.
join_cgroups() {
  local cgroup
  while read -r cgroup; do
    [[ ! -d $cgroup/daemons ]] || cgroup+=/daemons
    echo "$BASHPID" >"$cgroup/cgroup.procs"
  done <"$CLUSTER/node/cgroups"
}

# find_in_cgroups NODE EXPRESSION... runs find on a node's cgroups, which may vanish meanwhile.
find_in_cgroups() {
  local cgroup
  [[ -e $1/cgroups ]] || return 0
  while read -r cgroup; do
    find "$cgroup" -depth "${@:2}" 2>/dev/null || true
  done <"$1/cgroups"
}

# processes_of NODE leaves out id 0, which stands for a process of another PID namespace.
processes_of() { find_in_cgroups "$1" -name cgroup.procs -exec cat {} + | sort -u | sed '/^0$/d'; }

# daemon_id NAME [NODE] looks only in the cgroup of the node's daemons, which holds no pod.
daemon_id() {
  local cgroup pid name
  read -r cgroup <"${2:-$CLUSTER/node}/cgroups"
  [[ ! -d $cgroup/daemons ]] || cgroup+=/daemons
  [[ -d $cgroup ]] || return 1
  for pid in $(<"$cgroup/cgroup.procs"); do
    if read -r name 2>/dev/null <"/proc/$pid/comm" && [[ $name == "$1" ]]; then
      echo "$pid"
      return
    fi
  done
  return 1
}

is_wanted() { [[ $(readlink "$1/checkout/node") == "$1" ]]; }

# remove_cgroups NODE kills a node's processes, and removes its cgroups.
remove_cgroups() {
  local node=$1 pid give_up=$((SECONDS + 60))
  while [[ $(find_in_cgroups "$node" -maxdepth 0) ]]; do
    ((SECONDS < give_up)) || die "could not empty the cgroups listed in $node/cgroups"
    for pid in $(processes_of "$node"); do
      kill -KILL "$pid" 2>/dev/null || true
    done
    sleep 0.2
    find_in_cgroups "$node" -type d -delete
  done
}

remove_node() {
  if is_wanted "$1"; then
    rm -f "$1"/checkout/{kubeconfig,node}
  fi
  remove_cgroups "$1"
  rm -rf --one-file-system "$1"
}

# remove_nodes removes this checkout's cluster, and any other that has died or lost its checkout.
remove_nodes() {
  local node
  for node in "$NODES"/*; do
    [[ -d $node ]] || continue
    if [[ $node/checkout -ef $CLUSTER ]]; then
      say "Stopping the cluster"
    elif is_wanted "$node" && [[ $(processes_of "$node") ]]; then
      continue
    else
      say "Removing the abandoned cluster $node"
    fi
    remove_node "$node"
  done
  rm -f "$CLUSTER"/{kubeconfig,node}
}
