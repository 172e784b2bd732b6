#!/usr/bin/env bash
# Has a scripted agent fix a Python, a Node, a Go and a Java project on the local cluster. See docs/tasks/projects.md.
# Arguments go to ginkgo, such as: --focus Java -v
# A cluster that this script starts is taken down again, however the script ends.

# shellcheck source=hack/suite.sh
source "$(dirname "$0")/suite.sh"

need git
hack/project-packages.sh python >/dev/null
hack/project-packages.sh java >/dev/null

start_and_deploy
hack/images.sh test-languages >/dev/null
go tool ginkgo run --timeout 30m --label-filter projects "$@" ./test/e2e
