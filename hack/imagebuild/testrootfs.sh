#!/usr/bin/env bash
# Writes DIRECTORY/rootfs.tar, the base of an image that stands for a user's own in the tests.
#
#   hack/imagebuild/testrootfs.sh toolchain|languages|busybox DIRECTORY

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/../lib.sh"

usage="usage: $0 toolchain|languages|busybox DIRECTORY"
dir=${2:?$usage}
need mmdebstrap
[[ -e /usr/share/keyrings/debian-archive-keyring.gpg ]] || install_packages debian-archive-keyring

# shellcheck disable=SC2016 # mmdebstrap expands the hooks.
debian=(--variant=essential --dpkgopt=force-unsafe-io
  --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*'
  --customize-hook='rm -f "$1"/etc/hostname "$1"/etc/resolv.conf "$1"/etc/apt/sources.list "$1"/etc/apt/sources.list.d/*')

# shellcheck disable=SC2016 # mmdebstrap expands the hook.
case $1 in
  toolchain)
    options=("${debian[@]}" '--include=gcc,libc6-dev,make'
      --customize-hook='mkdir -p "$1/opt/toolchain/bin" && ln -s /usr/bin/gcc "$1/opt/toolchain/bin/toolchain-cc"')
    ;;
  languages)
    # Java's packages link their manual pages, and fail without the directory.
    options=("${debian[@]}" '--include=git,ca-certificates,npm,golang-go,default-jdk-headless,maven'
      --dpkgopt='path-include=/usr/share/man/man1')
    ;;
  busybox) options=(--variant=extract --include=busybox-static) ;;
  *) die "$usage" ;;
esac

say "Building the base of the $1 test image (once)"
mkdir -p "$dir"
SOURCE_DATE_EPOCH=0 TMPDIR=$dir unshare --mount mmdebstrap --skip=output/dev "${options[@]}" \
  bookworm "$dir/rootfs.tar" >"$dir/log" 2>&1 || {
  tail -n 20 "$dir/log" >&2
  die "mmdebstrap failed; its whole log is $dir/log"
}

if [[ $1 == busybox ]]; then
  # No C library, no /etc and no /usr: one program and its links.
  mkdir "$dir/bin"
  tar -xOf "$dir/rootfs.tar" ./bin/busybox | install -m 755 /dev/stdin "$dir/bin/busybox"
  "$dir/bin/busybox" --list | grep -vx busybox | xargs -I{} ln -s busybox "$dir/bin/{}"
  tar -cf "$dir/rootfs.tar" -C "$dir" --sort=name --mtime=@0 --mode=a+rX bin
fi
