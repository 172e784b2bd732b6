#!/usr/bin/env bash
# Runs the real Claude Code and Codex, and a hostile stand-in, on the local cluster against the scripted model.
# Arguments go to ginkgo, such as: --focus codex -v
# A cluster that this script starts is taken down again, however the script ends.

# shellcheck source=hack/suite.sh
source "$(dirname "$0")/suite.sh"

start_and_deploy
hack/harness-images.sh >/dev/null
hack/cluster/load.sh bin/images/{claude-code,codex}.tar
hack/images.sh test-busybox test-standin >/dev/null
# One process spends the whole time on the long wait.
go tool ginkgo run --procs 4 --timeout 30m --label-filter harnesses "$@" ./test/e2e
