#!/usr/bin/env bash
# Builds the images and installs the chart on the local cluster, never on any other.
# Arguments go to "helm upgrade".

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"

images=$("$ROOT/hack/images.sh")
build=$(sed -n 's|^gatehouse.local/manager:dev ||p' <<<"$images")

# These would override the kubeconfig.
unset "${!HELM_KUBE@}"

say "Installing the chart"
# The tag never changes, so it is the annotation that restarts a rebuilt manager.
"$ROOT/hack/tool.sh" helm upgrade --install gatehouse "$ROOT/charts/gatehouse" \
  --kubeconfig "$CLUSTER/kubeconfig" --namespace gatehouse-system --create-namespace --wait \
  --set-string manager.image=gatehouse.local/manager:dev \
  --set-string agent.image=gatehouse.local/agent:dev \
  --set-string "podAnnotations.gatehouse\.dev/build=$build" "$@"
