#!/usr/bin/env bash
# Loads image archives (OCI, or as "docker save" writes them) into the cluster.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/state.sh"

(($#)) || die "usage: $0 ARCHIVE..."
require_root
[[ -S $CLUSTER/node/containerd.sock ]] || die "the cluster is down; start it with: make cluster-up"
# The real path is short enough for a socket's address, however deep the checkout lies.
sockets=("$(realpath "$CLUSTER/node/containerd.sock")")
[[ $(count_nodes) == 1 ]] || sockets+=("$(realpath "$CLUSTER/node/second/containerd.sock")")
[[ ! -e $CLUSTER/node/second/stopping ]] || die "the second node is stopped; start it with: hack/cluster/fault.sh start-node"

export CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=1
for archive; do
  [[ -f $archive ]] || die "$archive is not a file; give the path of an image archive"
  for socket in "${sockets[@]}"; do
    "$ROOT/hack/tool.sh" ctr --address "$socket" --namespace k8s.io images import - <"$archive" >/dev/null ||
      die "could not load $archive"
  done
done
