#!/usr/bin/env bash
# Loads image archives (OCI, or as "docker save" writes them) into the cluster.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/state.sh"

(($#)) || die "usage: $0 ARCHIVE..."
require_root
[[ -S $CLUSTER/node/containerd.sock ]] || die "the cluster is down; start it with: make cluster-up"
# The real path is short enough for a socket's address, however deep the checkout lies.
socket=$(realpath "$CLUSTER/node/containerd.sock")

export CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=1
for archive; do
  [[ -f $archive ]] || die "$archive is not a file; give the path of an image archive"
  "$ROOT/hack/tool.sh" ctr --address "$socket" --namespace k8s.io images import - <"$archive" >/dev/null ||
    die "could not load $archive"
done
