#!/usr/bin/env bash
# Runs the end-to-end specs that wait long for a missing image, node, quota or manager.
# Arguments go to ginkgo, such as: --focus image -v
# A cluster that this script starts is taken down again, however the script ends.

# shellcheck source=hack/suite.sh
source "$(dirname "$0")/suite.sh"

start_and_deploy
go tool ginkgo run --procs 4 --timeout 30m --label-filter outages "$@" ./test/e2e
