#!/usr/bin/env bash
# Installs the chart on the local cluster, never on any other, with the images that are loaded there.
# Arguments go to "helm upgrade".

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"

need jq

# These would override the kubeconfig.
unset "${!HELM_KUBE@}"

say "Installing the chart"
"$ROOT/hack/tool.sh" helm upgrade --install gatehouse "$ROOT/charts/gatehouse" \
  --kubeconfig "$CLUSTER/kubeconfig" --namespace gatehouse-system --create-namespace --wait \
  --set-string manager.image=gatehouse.local/manager:dev \
  --set-string agent.image=gatehouse.local/agent:dev "$@"

kube() { "$ROOT/hack/tool.sh" kubectl --kubeconfig "$CLUSTER/kubeconfig" "$@"; }

# The node's annotation counts only once it names the image and the profiles of this release.
proved_with=$(kube --namespace gatehouse-system get deployment gatehouse -o json | jq -c '
  .spec.template.spec.containers[0].args as $args
  | def flag(name): $args[] | select(startswith(name)) | ltrimstr(name);
  {image: flag("-agent-image="), seccompProfile: flag("-seccomp-profile="), appArmorProfile: flag("-apparmor-profile=")}')

# outcome NODE prints how the proof of bubblewrap went, or nothing while it is under way.
outcome() {
  kube get "$1" -o json | jq -r --argjson want "$proved_with" '
    .metadata.annotations["gatehouse.dev/sandboxes"] // empty | fromjson
    | select(.with | {image, seccompProfile, appArmorProfile} == $want)
    | if any(.bubblewrap, .bubblewrapWithAppArmor; .outcome == "Passed") then "it works"
      elif .bubblewrapWithAppArmor.outcome == "Failed" or .bubblewrap.cause == "NotTried" then .bubblewrap.message
      else empty end'
}

nodes=$(kube get nodes -o name)
deadline=$((SECONDS + 180))
for node in $nodes; do
  say "Waiting for the proof of $node"
  until said=$(outcome "$node") && [[ -n $said ]]; do
    ((SECONDS < deadline)) || die "$node was not proved; see why with: kubectl gatehouse doctor"
    sleep 0.3
  done
  say "Bubblewrap: $said"
done
