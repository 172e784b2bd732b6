#!/usr/bin/env bash
# Starts a Kubernetes cluster for this checkout, unless it is up. See docs/development/local-cluster.md.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/state.sh"

require_root
[[ ${CLUSTER_OUTBOUND:-0} == [01] ]] || die "CLUSTER_OUTBOUND is \"$CLUSTER_OUTBOUND\"; set it to 1 or 0"
[[ ${CLUSTER_NODES:-1} == [12] ]] || die "CLUSTER_NODES is \"$CLUSTER_NODES\"; set it to 1 or 2"
[[ ${CLUSTER_TTL:-1h} =~ ^([1-9][0-9]{0,5})([smh])$ ]] ||
  die "CLUSTER_TTL is \"$CLUSTER_TTL\"; give whole seconds, minutes or hours, such as 90s, 30m or 8h"
declare -A seconds_in=([s]=1 [m]=60 [h]=3600)
ttl=$((BASH_REMATCH[1] * seconds_in[${BASH_REMATCH[2]}]))

# The supervisor reads the deadline at any moment, so it is replaced in one step.
set_deadline() {
  echo $((EPOCHSECONDS + $1)) >"$CLUSTER/deadline.new"
  mv "$CLUSTER/deadline.new" "$CLUSTER/deadline"
}

keep_running() {
  [[ -z ${CLUSTER_OUTBOUND-} || $CLUSTER_OUTBOUND == $(<"$CLUSTER/outbound") ]] ||
    die "the cluster is up with CLUSTER_OUTBOUND=$(<"$CLUSTER/outbound"); to change that, first run: make cluster-down"
  [[ -z ${CLUSTER_NODES-} || $CLUSTER_NODES == $(count_nodes) ]] ||
    die "the cluster is up with CLUSTER_NODES=$(count_nodes); to change that, first run: make cluster-down"
  if [[ ${CLUSTER_TTL-} ]] || (($(<"$CLUSTER/deadline") < EPOCHSECONDS + ttl)); then
    set_deadline "$ttl"
  fi
}

install_tools() {
  need iptables iproute2:ip socat openssl
  [[ ${CLUSTER_OUTBOUND-} != 1 ]] || need slirp4netns
  kubelet=$("$ROOT/hack/tool.sh" --path kubelet)
  containerd=$("$ROOT/hack/tool.sh" --path containerd)
  [[ ${CLUSTER_NODES-} != 2 ]] || enforcer=$("$ROOT/hack/tool.sh" --path kube-network-policies)
}

# free_port stays below the range that the kernel gives to outgoing connections.
free_port() {
  local port=$((20000 + RANDOM % 10000))
  while [[ $(ss -Htan "sport = :$port") ]]; do ((port++)); done
  echo "$port"
}

# record_host_settings notes what Kubernetes usually changes; test/cluster checks that it has not.
record_host_settings() {
  grep -sH . /proc/sys/{vm/{overcommit_memory,panic_on_oom},kernel/{hostname,panic,panic_on_oops,keys/root_*}} \
    /proc/sys/net/{ipv4/{ip_forward,conf/all/route_localnet},netfilter/nf_conntrack_max} \
    >"$CLUSTER/logs/host-settings" || true
}

# prepare_second_node lays out a directory like the first node's. See second-node.sh.
prepare_second_node() {
  local second=$node/second
  install "$enforcer" "$node/bin/"
  # A kubelet renews its lease four times in this period, so node.sh can count it as lost after a short silence.
  echo "nodeLeaseDurationSeconds: 8" >>"$node/config/kubelet.yaml"
  mkdir "$second" "$CLUSTER/logs/second"
  cp -a "$node"/{kubernetes,containerd,config} "$second/"
  cp -al "$node/bin" "$second/"
  ln -s "$CLUSTER/logs/second" "$second/logs"
  ln -s "$node/lib/volumes" "$second/volumes"
  sed -i 's|10\.244\.0\.0/16|10.245.0.0/16|' "$second/config/cni/bridge.conflist"
}

prepare_node() {
  node=$(mktemp -d "$NODES/XXXXXXXX")
  rm -rf "$CLUSTER/logs"
  mkdir -p "$CLUSTER"/{bin,logs}
  ln -s "$CLUSTER" "$node/checkout"
  ln -s "$node" "$CLUSTER/node"
  mkdir -p "$node/lib/volumes"
  ln -s lib/volumes "$node/volumes"
  ln -s "$CLUSTER/logs" "$node/logs"
  ln -s "${kubelet%/bin/*}" "$node/kubernetes"
  ln -s "${containerd%/*}" "$node/containerd"
  install "$node/kubernetes/bin/kubectl" "$CLUSTER/bin/"
  install -D "$ROOT/bin/images/volumes" "$node/bin/volumes"
  cp -r "$ROOT/hack/cluster/config" "$node/"
  free_port >"$node/port"
  [[ ${CLUSTER_NODES-} != 2 ]] || prepare_second_node
  "$ROOT/hack/cluster/pki.sh" "$node" "$(<"$node/port")"
  echo "${CLUSTER_OUTBOUND:-0}" >"$CLUSTER/outbound"
  set_deadline $((ttl + 600))
  record_host_settings
  create_cgroups "$node"
}

kubectl() {
  "$CLUSTER/bin/kubectl" --kubeconfig "$node/pki/host.kubeconfig" --cache-dir "$node/cache" --request-timeout 10s "$@"
}

# await WHAT COMMAND... repeats a command until it succeeds.
await() {
  local give_up=$((SECONDS + 180))
  say "Waiting for $1"
  until "${@:2}" &>/dev/null; do
    if [[ -e $node/stopped ]] || ((SECONDS > give_up)); then
      tail -n 5 "$CLUSTER"/logs/*.log >&2
      die "gave up waiting for $1; the logs are in $CLUSTER/logs"
    fi
    sleep 0.5
  done
}

node_takes_pods() {
  [[ $(kubectl get node "$1" -o 'jsonpath={.spec.taints}{.status.conditions[?(@.type=="Ready")].status}') == True ]]
}

start() {
  say "Building the volume provisioner"
  (cd "$ROOT" && compile -o bin/images/ ./hack/cluster/volumes)
  say "Starting the cluster"
  trap 'remove_node "$node"' EXIT
  prepare_node
  setsid --fork "$ROOT/hack/cluster/supervise.sh" "$node" </dev/null &>"$CLUSTER/logs/node.log" 8<&-
  await "containerd" test -S "$node/containerd.sock"
  [[ ! -d $node/second ]] || await "the second node's containerd" test -S "$node/second/containerd.sock"
  "$ROOT/hack/images.sh" pause >/dev/null
  await "the API server" kubectl get --raw /readyz
  kubectl create --validate=false --filename "$node/config/storageclass.yaml" >/dev/null
  await "the node" node_takes_pods gatehouse
  [[ ! -d $node/second ]] || await "the second node" node_takes_pods gatehouse-2
  await "the controllers" kubectl get serviceaccount/default configmap/kube-root-ca.crt
  set_deadline "$ttl"
  install -m 600 -o "${SUDO_UID:-0}" "$node/pki/host.kubeconfig" "$CLUSTER/kubeconfig"
  trap - EXIT
}

install_tools
lock_nodes
if cluster_is_up; then
  keep_running
else
  remove_nodes
  start
fi
"$ROOT/hack/cluster/status.sh"
