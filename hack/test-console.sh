#!/usr/bin/env bash
# Runs the console's suite, which needs no cluster. hack/test-unit.sh runs it too, beside the other suites.
#
#   hack/test-console.sh [FLAG...]   the flags go to go test
#   hack/test-console.sh --install   only install the browser, axe-core and the OIDC provider
#
# CHROMIUM names a browser to use in place of Debian's.

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

cd "$ROOT"
[[ -n ${CHROMIUM-} ]] || need chromium
hack/tool.sh --path axe.min.js >/dev/null
hack/tool.sh --path provider.js >/dev/null
[[ ${1-} != --install ]] || exit 0

hack/tool.sh --envtest >/dev/null
say "Testing the console"
CGO_ENABLED=0 go test -count=1 ./test/console "$@"
