#!/usr/bin/env bash
# Breaks parts of this checkout's cluster, for fault tests. See docs/development/local-cluster.md.
# Nothing here needs the API server or the kubelet, so faults can overlap.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/state.sh"

usage() {
  die "usage: $0 stop-api | start-api | freeze-kubelet | thaw-kubelet | kill NAMESPACE POD CONTAINER |
  cut NAMESPACE POD PORT | restore NAMESPACE POD PORT | cut-node | restore-node | stop-node | start-node | undo"
}

# await WHAT COMMAND... repeats a command until it succeeds.
await() {
  local give_up=$((SECONDS + 120))
  until "${@:2}" &>/dev/null; do
    [[ -d $node ]] || die "the cluster has stopped; see $CLUSTER/logs/node.log"
    ((SECONDS < give_up)) || die "gave up waiting for $1; the logs are in $CLUSTER/logs"
    sleep "${interval:-0.02}"
  done
}

# signal SIGNAL DAEMON
signal() {
  local pid
  pid=$(daemon_id "$2") || die "$2 is not running; see $CLUSTER/logs"
  kill "-$1" "$pid"
}

# The two files are read by restartable in node.sh.
stop_api() {
  [[ ! -e $node/api.stopped ]] || return 0
  await "the API server's process" daemon_id kube-apiserver
  touch "$node/api.stopping"
  signal KILL kube-apiserver
  await "the API server to end" test -e "$node/api.stopped"
}

start_api() {
  rm -f "$node/api.stopped"
  interval=0.3 await "the API server" "$CLUSTER/bin/kubectl" --kubeconfig "$CLUSTER/kubeconfig" --request-timeout 5s get --raw /readyz
}

ctr() { CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=1 "$node/containerd/ctr" --address "$node/containerd.sock" --namespace k8s.io "$@"; }

# running NAMESPACE POD LABEL VALUE prints the id of the pod's running container with that label, and its process on the node.
running() {
  local ids
  ids=$(ctr containers list --quiet \
    "labels.\"io.kubernetes.pod.namespace\"==\"$1\",labels.\"io.kubernetes.pod.name\"==\"$2\",labels.\"$3\"==\"$4\"")
  [[ $ids ]] || return 0
  ctr tasks list | awk -v ids="${ids//$'\n'/ }" '$3 == "RUNNING" && index(ids, $1) && !found++ { print $1, $2 }'
}

kill_container() {
  local found
  found=$(running "$1" "$2" io.kubernetes.container.name "$3")
  [[ $found ]] || die "no container $3 is running in the pod $1/$2"
  ctr tasks kill --signal SIGKILL "${found% *}"
}

# sandbox_of NAMESPACE POD prints, as running does, the container that holds the pod's network.
sandbox_of() { running "$1" "$2" io.cri-containerd.kind sandbox; }

# drop_rules -A|-D PROCESS PORT adds or deletes the rules, in the network of a process on the node.
drop_rules() {
  local etcd
  etcd=$(daemon_id etcd) || die "etcd is not running; see $CLUSTER/logs"
  local on_node=(nsenter --target "$etcd" --mount --pid --net)
  if "${on_node[@]}" test "/proc/$2/ns/net" -ef /proc/self/ns/net; then
    die "that pod uses the node's network, so its traffic cannot be cut alone"
  fi
  "${on_node[@]}" nsenter --net="/proc/$2/ns/net" iptables-restore --wait --noflush <<END
*filter
$1 OUTPUT -p tcp --dport $3 -j DROP
$1 INPUT -p tcp --sport $3 -j DROP
COMMIT
END
}

# Each cut is noted with its sandbox, since a new pod of the same name does not have the rules.
is_cut() { [[ -e $1 && $(<"$1") == "$2" ]]; }

cut_port() {
  local note=$node/cuts/$1_$2_$3 sandbox
  sandbox=$(sandbox_of "$1" "$2")
  [[ $sandbox ]] || die "the pod $1/$2 is not running"
  is_cut "$note" "$sandbox" || drop_rules -A "${sandbox#* }" "$3"
  mkdir -p "$node/cuts"
  echo "$sandbox" >"$note"
}

restore_port() {
  local note=$node/cuts/$1_$2_$3 sandbox
  sandbox=$(sandbox_of "$1" "$2")
  if is_cut "$note" "$sandbox"; then
    # The pod may end at this very moment, and its rules with it.
    drop_rules -D "${sandbox#* }" "$3" || [[ $(sandbox_of "$1" "$2") != "$sandbox" ]]
  fi
  rm -f "$note"
}

# drop_link -A|-D adds or deletes the rules that cut the second node off, in its own network.
drop_link() {
  local pid
  pid=$(daemon_id containerd "$second") || die "the second node is not running; see $CLUSTER/logs/second"
  nsenter --target "$pid" --net iptables-restore --wait --noflush <<END
*raw
$1 PREROUTING -i first -j DROP
COMMIT
*mangle
$1 POSTROUTING -o first -j DROP
COMMIT
END
}

cut_node() {
  [[ -e $second/cut ]] || drop_link -A
  touch "$second/cut"
}

restore_node() {
  [[ ! -e $second/cut ]] || drop_link -D
  rm -f "$second/cut"
}

# The files "stopping" and "stopped" are read by second-node.sh.
stop_node() {
  local pid
  [[ ! -e $second/stopped ]] || return 0
  pid=$(daemon_id unshare "$second") || die "the second node is not running; see $CLUSTER/logs/second"
  touch "$second/stopping"
  kill -KILL "$pid"
  await "the second node to stop" test -e "$second/stopped"
  rm -f "$second/cut"
}

start_node() {
  rm -f "$second"/{stopping,stopped}
  interval=0.3 await "the second node's kubelet" daemon_id kubelet "$second"
}

undo() {
  local note namespace pod port
  signal CONT kubelet
  for note in "$node"/cuts/*; do
    [[ -e $note ]] || continue
    IFS=_ read -r namespace pod port <<<"${note##*/}"
    restore_port "$namespace" "$pod" "$port"
  done
  start_api
  [[ ! -d $second ]] || { restore_node && start_node; }
}

for name in "${@:2}"; do
  [[ $name =~ ^[a-z0-9][a-z0-9.-]*$ ]] || die "\"$name\" is not a Kubernetes name or a port"
done
if [[ ${1-} =~ ^(cut|restore)$ && $# == 4 ]] && ! [[ $4 =~ ^[1-9][0-9]{0,4}$ && $4 -le 65535 ]]; then
  die "\"$4\" is not a port; give a number from 1 to 65535"
fi
case ${1-}/$# in
  stop-api/1) action=(stop_api) ;;
  start-api/1) action=(start_api) ;;
  freeze-kubelet/1) action=(signal STOP kubelet) ;;
  thaw-kubelet/1) action=(signal CONT kubelet) ;;
  kill/4) action=(kill_container "${@:2}") ;;
  cut/4) action=(cut_port "${@:2}") ;;
  restore/4) action=(restore_port "${@:2}") ;;
  cut-node/1 | restore-node/1 | stop-node/1 | start-node/1) action=("${1/-/_}") ;;
  undo/1) action=(undo) ;;
  *) usage ;;
esac

require_root
[[ -S $CLUSTER/node/containerd.sock ]] || die "the cluster is down; start it with: make cluster-up"
node=$(realpath "$CLUSTER/node")
second=$node/second
[[ $1 != *-node || -d $second ]] || die "$1 acts on the second node; start the cluster with CLUSTER_NODES=2"
"${action[@]}"
