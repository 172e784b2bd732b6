#!/usr/bin/env bash
# Enables the chart's console on the local cluster, signs in through an OIDC provider's pod, and approves a call.
# Arguments go to ginkgo. A cluster that this script starts is taken down again, however the script ends.

# shellcheck source=hack/suite.sh
source "$(dirname "$0")/suite.sh"

start_and_deploy
hack/images.sh test-oidc >/dev/null
go tool ginkgo run --timeout 30m --label-filter console "$@" ./test/e2e
