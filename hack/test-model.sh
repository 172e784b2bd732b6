#!/usr/bin/env bash
# Has a real model do runs on the local cluster. See docs/tasks/local-models.md.
# RUNS is how often the job is run over each API. Arguments go to ginkgo, such as: --label-filter ollama -v
# A cluster that this script starts is taken down again, however the script ends.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"

[[ ${RUNS:=1} =~ ^[1-9][0-9]{0,2}$ ]] || die "RUNS is \"$RUNS\"; give a number from 1 to 999"
require_root
cd "$ROOT"
export CGO_ENABLED=0
hack/model/weights.sh >/dev/null

# A run takes minutes on a slow CPU.
hours=$((1 + RUNS))
cluster_is_up || trap hack/cluster/down.sh EXIT
CLUSTER_TTL=${CLUSTER_TTL:-${hours}h} hack/cluster/up.sh
hack/deploy.sh >/dev/null
go tool ginkgo run --timeout "${hours}h" "$@" ./test/model -- -runs "$RUNS"
