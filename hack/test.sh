#!/usr/bin/env bash
# Runs the unit tests and envtest, then the suites in test/ on the local cluster, except the slow test/model.
# A cluster that this script starts is taken down again, however the script ends.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"

require_root
cd "$ROOT"
need bubblewrap:bwrap python3 git git-lfs curl
[[ $(bwrap --help) == *--overlay-src* ]] || install_packages bubblewrap # rehearsals need 0.11
hack/mcp-server.sh >/dev/null
KUBEBUILDER_ASSETS=$(hack/tool.sh --envtest)
HELM=$(hack/tool.sh --path helm)
PROMETHEUS=$(hack/tool.sh --path prometheus)
PROMTOOL=$(hack/tool.sh --path promtool)
export KUBEBUILDER_ASSETS HELM PROMETHEUS PROMTOOL
# The images are built this way too, so everything is compiled only once.
export CGO_ENABLED=0

say "Running the unit tests and envtest"
# The longest suites start first, so that none is left to run alone.
packages=$(go list ./internal/{manager,agent,toolbox/sandbox} ./... | grep -Ev "^$(go list -m)/test/(cluster|e2e|install|model|upgrade)$")
# Several suites mostly wait, so there are more at a time than a small machine has cores.
xargs go test -p 6 <<<"$packages"

cluster_is_up || trap hack/cluster/down.sh EXIT
CLUSTER_OUTBOUND=0 hack/cluster/up.sh

say "Testing a release's install"
# It needs a cluster without Gatehouse. Resources outlive this, and deploy.sh installs it again.
unset "${!HELM_KUBE@}" # These would override the kubeconfig.
"$HELM" uninstall gatehouse --kubeconfig "$CLUSTER/kubeconfig" \
  --namespace gatehouse-system --ignore-not-found --wait >/dev/null
go test -count=1 -timeout 30m ./test/install
hack/deploy.sh

# These stop the API server and the kubelet, so nothing else may run beside them.
say "Testing the cluster itself"
KUBECONFIG=$CLUSTER/kubeconfig go test -count=1 -timeout 30m ./test/cluster
say "Running the end-to-end tests"
hack/e2e.sh
say "Running the short fault test"
hack/chaos.sh ci
