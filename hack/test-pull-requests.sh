#!/usr/bin/env bash
# Has runs open pull requests in a real Gitea on the local cluster, and follows them up.
# Arguments go to ginkgo, such as: --focus schedule -v
# A cluster that this script starts is taken down again, however the script ends.

# shellcheck source=hack/suite.sh
source "$(dirname "$0")/suite.sh"

start_and_deploy
hack/images.sh test-gitea >/dev/null
go tool ginkgo run --procs 4 --timeout 30m --label-filter pull-requests "$@" ./test/e2e
