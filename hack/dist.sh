#!/usr/bin/env bash
# Writes a release to DIST. docs/tasks/install.md describes the files and the settings.

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=hack/imagebuild/agent.sh
source "$ROOT/hack/imagebuild/agent.sh"
DIST=$(realpath -m "${DIST:-$ROOT/dist}")
cd "$ROOT"

KNOWN_PLATFORMS="linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64"
PLATFORMS=${PLATFORMS:-$KNOWN_PLATFORMS}
VERSION=${VERSION:-$(sed -n 's/^version: //p' charts/gatehouse/Chart.yaml)}
VERSION=${VERSION#v}
BASE_URL=${BASE_URL:-https://downloads.invalid}
read -ra platforms <<<"${PLATFORMS//,/ }"
export CGO_ENABLED=0

check_settings() {
  local platform number='(0|[1-9][0-9]*)'
  command -v go >/dev/null || die "Go is missing; install it from https://go.dev/dl/"
  # VERSION must be valid as a chart's version, an image's tag and a label.
  [[ $VERSION =~ ^$number\.$number\.$number(-[0-9A-Za-z]+([.-][0-9A-Za-z]+)*)?$ && ${#VERSION} -le 63 ]] ||
    die "VERSION is \"$VERSION\"; give one such as 1.2.3 or 1.2.3-rc.1"
  [[ $BASE_URL =~ ^https?://[[:alnum:]._~:/%@+-]+$ ]] || die "BASE_URL is \"$BASE_URL\"; give the URL of a folder, such as https://example.com/gatehouse"
  for platform in "${platforms[@]}"; do
    [[ " $KNOWN_PLATFORMS " == *" $platform "* ]] || die "PLATFORMS holds \"$platform\"; choose from: $KNOWN_PLATFORMS"
  done
  [[ $PLATFORMS == *linux/* ]] || die "PLATFORMS holds no Linux platform, so there would be no images; add linux/amd64 or linux/arm64"
  [[ ! -e $DIST || -z $(ls -A "$DIST") || (-e $DIST/SHA256SUMS && -e $DIST/install.sh) ]] ||
    die "$DIST holds something other than a release, and would be replaced; move it away, or set DIST"
}

# compile PLATFORM PACKAGE... leaves the commit out, so that a tree without git gives the same programs.
compile() {
  GOOS=${1%/*} GOARCH=${1#*/} go build -trimpath -buildvcs=false -o "$work/$1/" \
    -ldflags "-s -w -X gatehouse.dev/gatehouse/internal/version.release=$VERSION" "${@:2}"
}

# pack ARG... is tar without times and owners.
pack() { tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=go=rX "$@"; }

# sbom NAME PLATFORM ARG...
sbom() { "$work/dist" sbom -name "$1" -version "$VERSION" "${@:3}" >"$out/sbom/${1}_${2/\//_}.cdx.json"; }

build_tools() {
  local bin=$work/$1 archive=kubectl-gatehouse_${VERSION}_${1/\//_}.tar.gz exe=
  [[ $1 != windows/* ]] || exe=.exe
  install -D "$bin/gatehouse-install$exe" "$out/installer/${1/\//_}/gatehouse-install$exe"
  pack --gzip --file "$out/plugin/$archive" -C "$bin" "kubectl-gatehouse$exe" -C "$ROOT" LICENSE
  sbom kubectl-gatehouse "$1" "$bin/kubectl-gatehouse$exe"
  sbom gatehouse-install "$1" "$bin/gatehouse-install$exe"
  cat >>"$out/plugin/gatehouse.yaml" <<END
    - selector:
        matchLabels: {os: ${1%/*}, arch: ${1#*/}}
      uri: "${BASE_URL%/}/plugin/$archive"
      sha256: "$(sha256sum <"$out/plugin/$archive" | cut -c1-64)"
      bin: kubectl-gatehouse$exe
END
}

build_images() {
  local bin=$work/$1 arch=${1#*/} base
  base=$(agent_base "$arch")
  "$work/imagebuild" -arch "$arch" -tag manager -out "$bin/manager.tar" -entrypoint /manager "/manager=$bin/manager" "/console=$bin/console" >/dev/null
  with_agent_recipe "$base" "$bin/agent" "$bin/toolbox" "$work/imagebuild" -arch "$arch" -tag agent -out "$bin/agent.tar" >/dev/null
  tar -xf "$base" -C "$bin" ./var/lib/dpkg/status
  dpkg-query --admindir "$bin/var/lib/dpkg" --show --showformat '${Package} ${Version} ${Architecture} ${source:Package}\n' >"$bin/packages"
  sbom manager "$1" -image "$bin/manager" "$bin/console"
  sbom agent "$1" -image -debian "$bin/packages" "$bin/agent" "$bin/toolbox"
}

archive_image() {
  "$work/dist" layout -name "gatehouse.local/$1" -version "$VERSION" -out "$work/$1" "$work"/linux/*/"$1.tar"
  pack --file "$out/images/$1.tar" -C "$work/$1" oci-layout index.json blobs
}

package_chart() {
  local helm=${HELM:-$(hack/tool.sh --path helm)}
  cp -r charts/gatehouse "$work/chart"
  sed -Ei "s#(gatehouse\.local/(manager|agent)):dev#\1:$VERSION#" "$work/chart/values.yaml"
  find "$work/chart" -exec touch --date @0 {} +
  "$helm" package "$work/chart" --version "$VERSION" --app-version "$VERSION" --destination "$out" >/dev/null
  cat hack/dist/namespace.yaml >"$out/install.yaml"
  "$helm" template gatehouse "$out/gatehouse-$VERSION.tgz" --namespace gatehouse-system --kube-version 1.34.0 |
    sed -E 's#^  name: [a-z]+\.gatehouse\.dev$#&\n  labels: {gatehouse.dev/keep: "true"}#' >>"$out/install.yaml"
  # With the label on the CRDs and the namespace, this keeps "kubectl delete -f" from deleting every run.
  { echo ---; cat config/kept/guard.yaml; } >>"$out/install.yaml"
}

check_settings
mkdir -p bin "${DIST%/*}"
work=$(mktemp -d "$ROOT/bin/dist.XXXXXX") out=$work/out
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"/{images,plugin,sbom}
go build -buildvcs=false -o "$work/" ./hack/dist ./hack/imagebuild
sed "s/VERSION/$VERSION/" hack/dist/krew.yaml >"$out/plugin/gatehouse.yaml"

for platform in "${platforms[@]}"; do
  [[ ! -e $work/$platform ]] || continue
  say "Building $VERSION for $platform"
  programs=(./cmd/kubectl-gatehouse ./cmd/gatehouse-install)
  [[ $platform != linux/* ]] || programs+=(./cmd/manager ./cmd/console ./agentimage/agent ./agentimage/toolbox)
  compile "$platform" "${programs[@]}"
  build_tools "$platform"
  [[ $platform != linux/* ]] || build_images "$platform"
done

say "Packing the images, the chart and the schemas"
archive_image manager
archive_image agent
package_chart
"$work/dist" schemas -out "$out/schemas" config/crd/gatehouse.dev_*.yaml
install hack/dist/install.sh "$out/"
cp LICENSE "$out/"
(cd "$out" && find . -type f -printf '%P\n' | LC_ALL=C sort | xargs sha256sum) >"$work/SHA256SUMS"
mv "$work/SHA256SUMS" "$out/"
rm -rf --one-file-system "$DIST"
mv "$out" "$DIST"
say "Gatehouse $VERSION is in $DIST"
