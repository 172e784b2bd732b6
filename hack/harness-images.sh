#!/usr/bin/env bash
# Builds the harnesses' images from npm, as bin/images/NAME.tar, and prints each archive's path and image's name.
# It needs no cluster and no container engine. The versions are those in harnesses/NAME/Dockerfile.
#
#   [ARCH=amd64|arm64] hack/harness-images.sh [claude-code] [codex]   (default: both)

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=hack/imagebuild/agent.sh
source "$ROOT/hack/imagebuild/agent.sh"

OUT=bin/images
ARCH=${ARCH:-$(go env GOHOSTARCH)}
[[ $ARCH == amd64 || $ARCH == arm64 ]] || die "ARCH is \"$ARCH\"; choose amd64 or arm64"
platform=linux-${ARCH/amd64/x64}

# unpack PACKAGE PROGRAM DIRECTORY takes a program, and any licence, from an npm package. It runs none of the package's scripts.
unpack() {
  local archive
  need npm
  mkdir -p "$3"
  archive=$(cd "$3" && npm pack --loglevel=error --prefer-offline "$1") || die "npm could not fetch $1"
  tar -xzf "$3/$archive" -C "$3" --no-same-owner --transform 's|.*/||' --exclude '*/codex-resources' --exclude '*/codex-code-mode-host'
  rm "$3/$archive"
  [[ -f $3/$2 ]] || die "$1 holds no program $2"
}

(($#)) || set -- claude-code codex
cd "$ROOT"
for name; do
  [[ -f harnesses/$name/Dockerfile ]] || die "unknown harness \"$name\"; choose from claude-code and codex"
done
mkdir -p "$OUT"
exec 7<"$OUT"
flock 7
compile -o "$OUT/" ./hack/imagebuild
base=$(agent_base "$ARCH")

for name; do
  version=$(sed -n 's/^ARG VERSION=//p' "harnesses/$name/Dockerfile")
  say "Building the image of $name $version"
  case $name in
    claude-code)
      dir=$(cached "$name-$version-$ARCH" unpack "@anthropic-ai/claude-code-$platform@$version" claude)
      files=("/usr/local/bin/claude=$dir/claude" "/usr/share/doc/claude-code/LICENSE.md=$dir/LICENSE.md")
      say "Claude Code's licence grants no redistribution: push this image only to a private registry"
      ;;
    codex)
      dir=$(cached "$name-$version-$ARCH" unpack "@openai/codex@$version-$platform" codex)
      # Gatehouse's LICENSE is the plain Apache License 2.0, which Codex's package names and does not hold.
      files=("/usr/local/bin/codex=$dir/codex" /usr/share/doc/codex/LICENSE=LICENSE /usr/share/doc/codex/NOTICE=harnesses/codex/NOTICE)
      ;;
    *) die "$0 does not know the package of $name; add it" ;;
  esac
  "$OUT/imagebuild" -arch "$ARCH" -tag "gatehouse.local/$name:$version" -out "$OUT/$name.tar" \
    -base "$base" -env PATH=/usr/local/bin:/usr/bin:/bin "${files[@]}" >/dev/null
  echo "$OUT/$name.tar gatehouse.local/$name:$version"
done
