#!/usr/bin/env bash
# Upgrades from release 0.1.0 to this checkout on the local cluster, with runs in flight. See docs/reference/compatibility.md.
# Arguments go to ginkgo, such as: -v
#
# The old release needs a cluster that no later release has touched. So this script replaces the checkout's
# cluster, with whatever a killed run left in it, and takes the new cluster down when it ends.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"

OLD_VERSION=0.1.0
OLD_COMMIT=c311ad6ee99a457d9725f4722b270a8b41920754

# build_old_release DIRECTORY writes the release's source to src/, its programs to bin/, and its two images.
build_old_release() (
  git -C "$ROOT" cat-file -e "$OLD_COMMIT^{commit}" 2>/dev/null ||
    die "the git history here lacks release $OLD_VERSION (commit ${OLD_COMMIT:0:7}); use a full clone, or run: git fetch --unshallow"
  say "Building release $OLD_VERSION (once; this can take a few minutes)"
  mkdir -p "$1/src"
  git -C "$ROOT" archive "$OLD_COMMIT" | tar -x -C "$1/src"
  cd "$1"
  go -C src build -buildvcs=false -o "$1/bin/" ./cmd/{manager,kubectl-gatehouse} ./agentimage/{agent,toolbox} ./hack/imagebuild

  # The agent image follows the release's own recipe and list of packages.
  # shellcheck source=hack/imagebuild/agent.sh
  source src/hack/imagebuild/agent.sh
  base=$(ROOT=$1/src agent_base "$(go env GOHOSTARCH)")
  with_agent_recipe "$base" bin/agent bin/toolbox bin/imagebuild -tag "gatehouse.local/agent:$OLD_VERSION" -out agent.tar
  bin/imagebuild -tag "gatehouse.local/manager:$OLD_VERSION" -out manager.tar -entrypoint /manager /manager=bin/manager
)

require_root
need git
cd "$ROOT"
export CGO_ENABLED=0
old=$(cached "release-${OLD_COMMIT:0:7}" build_old_release)
make --silent cli

trap hack/cluster/down.sh EXIT
hack/cluster/down.sh
CLUSTER_OUTBOUND=0 hack/cluster/up.sh
hack/cluster/load.sh "$old"/{manager,agent}.tar
hack/images.sh >/dev/null
unset "${!HELM_KUBE@}" # These would override the kubeconfig.
go tool ginkgo run --timeout 30m "$@" ./test/upgrade -- -old-release "$old" -old-tag "$OLD_VERSION"
