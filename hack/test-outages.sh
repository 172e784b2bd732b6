#!/usr/bin/env bash
# Runs the end-to-end specs that wait long for a missing image, node, quota or manager.
# Arguments go to ginkgo, such as: --focus image -v
# A cluster that this script starts is taken down again, however the script ends.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"

require_root
need curl jq
cd "$ROOT"
export CGO_ENABLED=0

cluster_is_up || trap hack/cluster/down.sh EXIT
hack/cluster/up.sh
hack/deploy.sh >/dev/null
go tool ginkgo run --procs 4 --timeout 30m --label-filter outages "$@" ./test/e2e
