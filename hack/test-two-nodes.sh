#!/usr/bin/env bash
# Loses, drains and breaks a node, and tests the chart's NetworkPolicies. See docs/development/local-cluster.md.
# Arguments go to ginkgo, such as: --focus drain -v
#
# The specs need two nodes. So this script replaces the checkout's cluster, with whatever a killed run left
# in it, and takes the new cluster down when it ends.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"

require_root
cd "$ROOT"
# The images are built this way too, so everything is compiled only once.
export CGO_ENABLED=0

trap hack/cluster/down.sh EXIT
hack/cluster/down.sh
CLUSTER_OUTBOUND=0 CLUSTER_NODES=2 hack/cluster/up.sh
hack/deploy.sh >/dev/null
go tool ginkgo run --timeout 40m --label-filter two-nodes "$@" ./test/e2e
