#!/usr/bin/env bash
# Queues runs with the real Kueue on the local cluster, and applies them with Flux's library.
# Arguments go to the test binary, such as: -ginkgo.focus Kueue
#
# Kueue's webhooks see every pod. So this script replaces the checkout's cluster, with whatever a killed run left in
# it, and takes the new cluster down when it ends.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"

KUEUE_MODULE=test/integrations/kueue

# build_kueue DIRECTORY writes Kueue's image and its chart.
build_kueue() {
  say "Building Kueue (once; this can take several minutes)"
  # Kueue does not compile with our version of k8s.io/api, so it shares no build cache. Not optimising saves time.
  go -C "$KUEUE_MODULE" build -gcflags 'all=-N -l -dwarf=false' -ldflags '-s -w' -o "$1/" tool
  go run ./hack/imagebuild -tag gatehouse.local/kueue:dev -out "$1/image.tar" -entrypoint /manager "/manager=$1/kueue"
  cp -r --no-preserve=mode "$(go -C "$KUEUE_MODULE" list -m -f '{{.Dir}}' sigs.k8s.io/kueue)/charts/kueue" "$1/chart"
  # The local cluster has no API aggregation, and an APIService that is down blocks the deletion of namespaces.
  rm -r "$1/kueue" "$1/chart/templates/visibility"
}

require_root
cd "$ROOT"
export CGO_ENABLED=0
kueue=$(cached "kueue-$(cat "$KUEUE_MODULE"/go.{mod,sum} | digest)" build_kueue)
go -C test/integrations test -c -o "$ROOT/bin/integrations.test"
KUBEBUILDER_ASSETS=$(hack/tool.sh --envtest)
export KUBEBUILDER_ASSETS

trap hack/cluster/down.sh EXIT
hack/cluster/down.sh
CLUSTER_OUTBOUND=0 hack/cluster/up.sh
hack/deploy.sh >/dev/null

say "Installing Kueue"
hack/cluster/load.sh "$kueue/image.tar"
unset "${!HELM_KUBE@}" # These would override the kubeconfig.
hack/tool.sh helm install kueue "$kueue/chart" --kubeconfig "$CLUSTER/kubeconfig" --namespace kueue-system --create-namespace \
  --values "$KUEUE_MODULE/values.yaml" --wait >/dev/null

env -C test/integrations "$ROOT/bin/integrations.test" -ginkgo.v -ginkgo.timeout 30m "$@"
