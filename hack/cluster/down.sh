#!/usr/bin/env bash
# Stops this checkout's cluster and deletes its data. The logs stay in .cluster/logs.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/state.sh"

require_root
lock_nodes
remove_nodes
say "The cluster is down"
