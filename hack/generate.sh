#!/usr/bin/env bash
# Writes everything that is derived from the Go source: deep copies, CRDs, the manager's ClusterRole,
# the chart's copy of the last two, and the nodes' profiles.
set -euo pipefail
cd "$(dirname "$0")/.."

# allowDangerousTypes admits model.temperature, which people write as a number.
hack/tool.sh controller-gen object crd:allowDangerousTypes=true paths=./api/... \
  output:crd:dir=config/crd
hack/tool.sh controller-gen rbac:roleName=gatehouse-manager paths=./internal/manager \
  output:rbac:dir=config/rbac

go run ./internal/nodeinstall/publish config/profiles

rm -rf charts/gatehouse/generated
mkdir -p charts/gatehouse/generated
cp -r config/crd config/rbac charts/gatehouse/generated/
