#!/usr/bin/env bash
# Runs the unit tests and envtest, then the suites in test/ on the local cluster, except the slow test/model and test/upgrade.
# A cluster that this script starts is taken down again, however the script ends.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"

require_root
cd "$ROOT"
hack/test-unit.sh
# The images are built this way too, so everything is compiled only once.
export CGO_ENABLED=0

cluster_is_up || trap hack/cluster/down.sh EXIT
CLUSTER_OUTBOUND=0 CLUSTER_NODES=1 hack/cluster/up.sh

say "Testing a release's install"
# That suite needs a cluster without Gatehouse. Uninstalling keeps the user's resources, and deploy.sh installs Gatehouse again.
unset "${!HELM_KUBE@}" # These would override the kubeconfig.
hack/tool.sh helm uninstall gatehouse --kubeconfig "$CLUSTER/kubeconfig" \
  --namespace gatehouse-system --ignore-not-found --wait >/dev/null
go test -count=1 -timeout 30m ./test/install
hack/deploy.sh

# These specs stop the API server and the kubelet, so nothing else may run beside them.
say "Testing the cluster itself"
KUBECONFIG=$CLUSTER/kubeconfig go test -count=1 -timeout 30m ./test/cluster
say "Running the end-to-end tests"
hack/e2e.sh
say "Running the short fault test"
hack/chaos.sh ci
