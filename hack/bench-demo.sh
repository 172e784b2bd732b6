#!/usr/bin/env bash
# Times "make demo" from cold caches, in a copy of this checkout. See docs/reference/performance.md.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"

require_root
! cluster_is_up || die "a running cluster would slow the demo down; first run: make cluster-down"

# /tmp is often in memory, and the caches take some gigabytes.
work=$(mktemp -d -p "${TMPDIR:-/var/tmp}" gatehouse-demo.XXXXXXXX)

clean_up() {
  [[ ! -d $work/checkout/.cluster ]] || "$work/checkout/hack/cluster/down.sh"
  rm -rf --one-file-system "$work"
}
trap clean_up EXIT

mkdir "$work/checkout"
git -C "$ROOT" ls-files -z --cached --others --exclude-standard |
  tar -C "$ROOT" -c --null --files-from - --ignore-failed-read | tar -C "$work/checkout" -x

export GOCACHE=$work/go-build GOMODCACHE=$work/go-modules GATEHOUSE_CACHE=$work/gatehouse
# micromamba would also look for packages in the home directory.
export CONDA_PKGS_DIRS=$GATEHOUSE_CACHE/mamba/pkgs
unset GOCACHEPROG MODEL CLUSTER_NODES CLUSTER_OUTBOUND

TIMEFORMAT=$'\n'"From cold caches, the demo took %0lR on $(nproc) cores. Without the cluster's processes, it used %0U s of user and %0S s of system CPU time."
result=0
{ time make -C "$work/checkout" --no-print-directory demo </dev/null 2>&3 || result=$?; } 3>&2 2>"$work/time"
((result == 0)) || die "the demo failed, so there is no time to report"
cat "$work/time"
