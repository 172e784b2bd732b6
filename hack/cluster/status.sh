#!/usr/bin/env bash
# Says whether this checkout's cluster is up, and exits with 0 only if it is.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/state.sh"

[[ -r $CLUSTER/kubeconfig || ! -e $CLUSTER/kubeconfig ]] || die "$CLUSTER/kubeconfig is another user's; run this again with sudo"
if ! cluster_is_up; then
  echo "The cluster is down. Start it with: make cluster-up"
  exit 1
fi
network="cut off from the outside"
[[ $(<"$CLUSTER/outbound") == 0 ]] || network="with outbound access"
[[ $(count_nodes) == 1 ]] || network="on two nodes, $network"
echo "The cluster is up, $network, until $(date -d "@$(<"$CLUSTER/deadline")" '+%F %T %Z')."
printf '  export KUBECONFIG=%q PATH=%q:%s\n' "$CLUSTER/kubeconfig" "$CLUSTER/bin" "\$PATH"
