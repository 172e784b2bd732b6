# shellcheck shell=bash
# Helpers for the scripts in hack/. Progress goes to stderr, so that stdout can carry a result.

set -euo pipefail

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

[[ $(uname -s) == Linux ]] || die "these scripts need Linux; use a Linux virtual machine"
shopt -s inherit_errexit

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
CACHE=$(realpath -m "${GATEHOUSE_CACHE:-$HOME/.cache/gatehouse}")
export ROOT PATH=$PATH:/usr/sbin:/sbin

# digest prints a short hash of its input, to name a cache entry after what it is made from.
digest() { sha256sum | cut -c1-12; }

# cached NAME COMMAND... prints the cache directory NAME, which "COMMAND DIRECTORY" fills on first use.
# The entry counts only once it is marked complete, so what a killed run left is made again.
# A rename would not do: conda environments cannot be moved.
cached() {
  local dir=$CACHE/$1
  shift
  if [[ ! -e $dir/.complete ]]; then
    mkdir -p "$CACHE"
    (
      flock -n 9 || { say "Waiting for another run to finish $dir" && flock 9; }
      [[ ! -e $dir/.complete ]] || exit 0
      rm -rf --one-file-system "$dir"
      "$@" "$dir" >&2
      touch "$dir/.complete"
    ) 9>"$dir.lock"
  fi
  echo "$dir"
}

# compile ARG... runs "go build" for programs that run on this machine. It leaves out the commit, so that only a change
# of code changes a program. Nothing here changes how a package is compiled, so "go test" shares the build cache.
compile() {
  need_go
  # The compiler is faster if it collects garbage only near a limit, and the linker if it writes no DWARF.
  CGO_ENABLED=0 GOGC=off GOMEMLIMIT=1GiB go build -buildvcs=false -ldflags=-w "$@"
}

need_go() { command -v go >/dev/null || die "Go is missing; install it from https://go.dev/dl/"; }

# need PACKAGE[:COMMAND]... installs each Debian package whose command is missing.
need() {
  local want missing=()
  for want; do
    command -v "${want#*:}" >/dev/null || missing+=("${want%:*}")
  done
  ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

install_packages() {
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    die "please install these packages (Debian's names) and try again: $*"
  fi
  say "Installing $*"
  # One broken third-party source fails the update, though the lists that matter have arrived.
  apt-get -qq update >&2 || say "apt-get update failed; going on with the lists at hand"
  DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
    install --no-install-recommends "$@" >/dev/null || die "could not install these packages: $*"
}
