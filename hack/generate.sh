#!/usr/bin/env bash
# Writes everything that is derived from the Go source: deep copies, CRDs, the manager's ClusterRole,
# the chart's copy of the last two, the nodes' profiles, the API reference and the console's templates.
# Also what config/ has for kustomize and Argo CD.
set -euo pipefail
cd "$(dirname "$0")/.."

# allowDangerousTypes admits model.temperature, which people write as a number.
hack/tool.sh controller-gen object crd:allowDangerousTypes=true paths=./api/... \
  output:crd:dir=config/crd
hack/tool.sh controller-gen rbac:roleName=gatehouse-manager paths=./internal/manager \
  output:rbac:dir=config/rbac

hack/tool.sh templ fmt -log-level warn internal/console
hack/tool.sh templ generate -log-level warn -path internal/console

go run ./hack/profiles config/profiles
go run ./hack/apiref config/crd >docs/reference/api.md

rm -rf charts/gatehouse/generated
mkdir -p charts/gatehouse/generated
cp -r config/crd config/rbac charts/gatehouse/generated/
rm -f charts/gatehouse/generated/crd/Kustomization

notice() { echo "# Written by hack/generate.sh from $1. Do not edit."; }

# This spelling of the name keeps the file out of config/crd/*.yaml.
{
  notice "the files here"
  echo "resources:"
  (cd config/crd && printf '  - %s\n' *.yaml)
} >config/crd/Kustomization

rendered=$(mktemp -d)
trap 'rm -r "$rendered"' EXIT
# shellcheck disable=SC2016 # The kubelet expands it: see config/manager/agent-image.yaml.
hack/tool.sh helm template gatehouse charts/gatehouse --namespace gatehouse-system \
  --set-string 'agent.image=$(AGENT_IMAGE)' --output-dir "$rendered" >/dev/null
{
  notice "the chart"
  find "$rendered" -type f ! -name crds.yaml -print0 | LC_ALL=C sort -z | xargs -0 sed 's/managed-by: Helm$/managed-by: kustomize/'
} >config/manager/rendered.yaml

{
  notice health.lua
  printf '%s\n' "apiVersion: v1" "kind: ConfigMap" "metadata: {name: argocd-cm}" "data:"
  sed -n 's/^    kind: //p' config/crd/*.yaml | while read -r kind; do
    echo "  resource.customizations.health.gatehouse.dev_$kind: |"
    sed 's/^./    &/' config/argocd/health.lua
  done
} >config/argocd/health-checks.yaml
