#!/usr/bin/env bash
# Runs the end-to-end specs, several at a time, on the local cluster as it is deployed.
# Arguments go to ginkgo, such as: --focus Approvals --procs 1

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"

cd "$ROOT"
# The images are built this way too, so everything is compiled only once.
export CGO_ENABLED=0
hack/images.sh test-toolchain test-busybox test-s3 >/dev/null
hack/project-packages.sh python >/dev/null
# Specs mostly wait for the kubelet, so there are more processes than a small machine has cores.
exec go tool ginkgo run --procs 4 --timeout 30m --label-filter '!slow' "$@" ./test/e2e
