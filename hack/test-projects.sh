#!/usr/bin/env bash
# Has a scripted agent fix a Python, a Node, a Go and a Java project on the local cluster. See docs/tasks/projects.md.
# Arguments go to ginkgo, such as: --focus Java -v
# A cluster that this script starts is taken down again, however the script ends.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"

require_root
cd "$ROOT"
export CGO_ENABLED=0
need git
hack/project-packages.sh python >/dev/null
hack/project-packages.sh java >/dev/null

cluster_is_up || trap hack/cluster/down.sh EXIT
hack/cluster/up.sh
hack/deploy.sh >/dev/null
hack/images.sh test-languages >/dev/null
go tool ginkgo run --timeout 30m --label-filter projects "$@" ./test/e2e
