#!/usr/bin/env bash
# Checks all that can be checked without running the product.

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$ROOT"

generated() { find api config charts internal/console docs/reference/api.md -type f -exec sha256sum {} + | sort; }

say "Checking the generated files"
before=$(generated)
hack/generate.sh
diff <(echo "$before") <(generated) || die "generated files were out of date and have been rewritten; commit them"
go mod tidy -diff || die "go.mod is not tidy; run go mod tidy"

say "Running go vet"
go vet ./...
go vet -tags chaos ./internal/dispatch/failpoint
say "Running golangci-lint"
hack/tool.sh golangci-lint run
hack/tool.sh golangci-lint run --build-tags chaos ./internal/dispatch/failpoint
env -C test/integrations "$ROOT/hack/tool.sh" golangci-lint run # a module of its own
say "Running biome and tsc"
static=internal/console/view/static
# To fix the format, add --write. noDescendingSpecificity compares selectors that never match the same element.
hack/tool.sh biome format --indent-style=space --line-width=160 "$static"
hack/tool.sh biome lint --error-on-warnings --skip=style/noDescendingSpecificity "$static"
hack/tool.sh tsc --noEmit --allowJs --checkJs --strict --skipLibCheck --target es2023 --moduleDetection force "$static"/*.js
say "Running shellcheck"
hack/tool.sh shellcheck -x .ci/run hack/*.sh hack/*/*.sh examples/gitops/ci/test.sh internal/repository/*.sh internal/toolbox/sandbox/backend/gitwrapper.sh internal/toolbox/sandbox/history.sh
say "Running actionlint"
hack/tool.sh actionlint -shellcheck "$(hack/tool.sh --path shellcheck)" examples/*/.github/workflows/*.yaml
say "Running helm lint"
hack/tool.sh helm lint --quiet --strict --kube-version 1.34.0 charts/gatehouse
