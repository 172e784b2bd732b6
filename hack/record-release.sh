#!/usr/bin/env bash
# Records the fixtures of a release from the code in this checkout. See docs/reference/compatibility.md.

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$ROOT"

[[ ${1:-} =~ ^(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){2}$ ]] || die "give the release's version, as in: hack/record-release.sh 0.2.0"
target=test/compat/testdata/$1
[[ ! -e $target ]] || die "$1 has been recorded, and a release's fixtures never change; give a new version"

recorded=$(mktemp -d)
trap 'rm -rf "$recorded"' EXIT
chmod 1777 "$recorded" # the agent's suite gives up root
export CGO_ENABLED=0

# The agent comes first, as the manager stores its archive.
for package in agent manager plugin; do
  GATEHOUSE_RECORD_DIR=$recorded go test -count=1 "./internal/$package" -ginkgo.focus Compatibility
done
GATEHOUSE_RECORD_DIR=$recorded go test -count=1 ./test/compat -ginkgo.skip 'begin with the first release'

sums=$(cd "$recorded" && sha256sum -- *)
mkdir "$target"
cp "$recorded"/* "$target"
echo "$sums" >"$target/SHA256SUMS"
say "Recorded $target; run make test, and commit it"
