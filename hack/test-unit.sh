#!/usr/bin/env bash
# Runs the unit tests, envtest and the console's suite, which need no cluster.
#
#   hack/test-unit.sh [-race] [PACKAGE...]

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

cd "$ROOT"
need bubblewrap:bwrap python3 git git-lfs curl jq
[[ $(bwrap --help) == *--overlay-src* ]] || install_packages bubblewrap # rehearsals need 0.11
hack/mcp-server.sh >/dev/null
KUBEBUILDER_ASSETS=$(hack/tool.sh --envtest)
HELM=$(hack/tool.sh --path helm)
PROMETHEUS=$(hack/tool.sh --path prometheus)
PROMTOOL=$(hack/tool.sh --path promtool)
GITEA=$(hack/tool.sh --path gitea)
export KUBEBUILDER_ASSETS HELM PROMETHEUS PROMTOOL GITEA
# The images are built this way too, so everything is compiled only once.
export CGO_ENABLED=0

# Several suites mostly wait, so there are more at a time than a small machine has cores.
flags=(-p 6)
if [[ ${1-} == -race ]]; then
  shift
  need gcc
  [[ $(gcc -print-file-name=libc.a) == /* ]] || install_packages libc6-dev
  CGO_ENABLED=1 # The race detector needs cgo.
  flags=(
    -race -timeout 60m
    # Some suites start their own binary as the toolbox, in a sandbox. Like the real toolbox, it must be static.
    -tags 'netgo,osusergo' -ldflags '-linkmode=external -extldflags=-static'
    # Programs that a test builds stay without cgo. By default, the detector would delay each exit by a second.
    -exec 'env CGO_ENABLED=0 GORACE=atexit_sleep_ms=0'
  )
fi

# The longest suites start first, so that none is left to run alone.
(($#)) || set -- ./internal/{manager,agent,toolbox/sandbox} ./test/console ./...
packages=$(go list "$@" | grep -Ev "^$(go list -m)/test/(cluster|e2e|install|model|nodes|upgrade)$")
[[ $packages != */test/console* ]] || hack/test-console.sh --install
say "Running the unit tests and envtest"
xargs go test "${flags[@]}" <<<"$packages"
