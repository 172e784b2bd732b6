#!/usr/bin/env bash
# Runs the fault tests on the local cluster. See docs/development/chaos.md. A cluster that this script starts is
# taken down again, and any other is left with its normal images and no fault in force.
#
#   hack/chaos.sh [-seed N] [-faults N] [-short] [-publishing] [-harness] [-broken]
#   hack/chaos.sh ci    on the cluster as it is deployed: the short schedule, then the broken agent, which must be caught

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"
cd "$ROOT"

restore() {
  hack/cluster/fault.sh undo
  "$CLUSTER/bin/kubectl" --kubeconfig "$CLUSTER/kubeconfig" uncordon gatehouse >/dev/null
  hack/install.sh --reuse-values >/dev/null
}

require_root
mkdir -p bin
exec 6>bin/chaos.lock
flock -n 6 || die "the fault tests are running already; wait for them to end"
CGO_ENABLED=0 go build -o bin/ ./hack/chaos
if cluster_is_up; then trap restore EXIT; else trap hack/cluster/down.sh EXIT; fi
if [[ ${1-} != ci ]]; then
  hack/cluster/up.sh 6>&-
  hack/deploy.sh >/dev/null
  hack/images.sh test-standin >/dev/null
  [[ " $* " == *" -harness "* ]] || hack/images.sh test-gitea >/dev/null
fi
hack/images.sh chaos-agent >/dev/null
hack/install.sh --reuse-values --set-string agent.image=gatehouse.local/chaos-agent:dev >/dev/null

chaos=(bin/chaos -network "/proc/$(daemon_id etcd)/ns/net")
if [[ ${1-} != ci ]]; then
  "${chaos[@]}" "$@"
  exit
fi
"${chaos[@]}" -short -seed 1
say "Breaking the guarantee on purpose"
if said=$("${chaos[@]}" -broken 2>&1) || ! grep 'the effect of call 1.1 happened 2 times' <<<"$said"; then
  die "the checker did not catch an agent that repeats a call: $said"
fi
