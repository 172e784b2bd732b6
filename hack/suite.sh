# shellcheck shell=bash
# The start of a script that runs one suite of end-to-end specs.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "${BASH_SOURCE[0]}")/cluster/state.sh"

require_root
need curl jq
cd "$ROOT" || exit
export CGO_ENABLED=0

# start_and_deploy takes a cluster that it starts down again, however the script ends.
start_and_deploy() {
  cluster_is_up || trap hack/cluster/down.sh EXIT
  hack/cluster/up.sh
  hack/deploy.sh >/dev/null
}
