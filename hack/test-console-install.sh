#!/usr/bin/env bash
# Enables the chart's console on the local cluster, signs in through an OIDC provider's pod, and approves a call.
# Arguments go to ginkgo. A cluster that this script starts is taken down again, however the script ends.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"

require_root
cd "$ROOT"
export CGO_ENABLED=0

cluster_is_up || trap hack/cluster/down.sh EXIT
hack/cluster/up.sh
hack/deploy.sh >/dev/null
hack/images.sh test-oidc >/dev/null
go tool ginkgo run --timeout 30m --label-filter console "$@" ./test/e2e
