#!/usr/bin/env bash
# Has runs open pull requests in a real Gitea on the local cluster, and follows them up.
# Arguments go to ginkgo, such as: --focus schedule -v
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
hack/images.sh test-gitea >/dev/null
go tool ginkgo run --procs 4 --timeout 30m --label-filter pull-requests "$@" ./test/e2e
