#!/usr/bin/env bash
# Fills DIRECTORY with what the guests need from Debian besides the agent image: the kernels 6.1 and 6.12, busybox,
# and Debian 13's parser for AppArmor 4 with its libraries.

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/../lib.sh"

dir=${1:?usage: $0 DIRECTORY}

# extract SUITE PACKAGES unpacks packages, and those that they depend on, into DIRECTORY/SUITE.
extract() {
  TMPDIR=$dir unshare --mount mmdebstrap --variant=extract --include="$2" "$1" "$dir/$1" >"$dir/log" 2>&1 || {
    tail -n 20 "$dir/log" >&2
    die "mmdebstrap failed; its whole log is $dir/log"
  }
}

say "Unpacking Debian's kernels (once; about a minute)"
mkdir -p "$dir"
# The cloud kernels have ext4 and NVMe built in, so they need no initramfs.
extract bookworm linux-image-cloud-amd64,linux-image-6.12-cloud-amd64,busybox-static
for version in 6.1 6.12; do
  mkdir "$dir/$version"
  cp "$dir/bookworm/boot/vmlinuz-$version".* "$dir/$version/vmlinuz"
  module=$(find "$dir/bookworm" -path "*/modules/$version.*" -name 'overlay.ko*')
  xz --decompress --force --stdout "$module" >"$dir/$version/overlay.ko"
done
cp "$dir/bookworm/bin/busybox" "$dir/"

extract trixie apparmor
mkdir "$dir/apparmor-4"
cp -r "$dir"/trixie/{usr/sbin/apparmor_parser,etc/apparmor.d/abi} "$dir/apparmor-4/"
cp -a "$dir"/trixie/usr/lib/x86_64-linux-gnu/*.so.* "$dir/apparmor-4/"
rm -rf --one-file-system "${dir:?}"/{bookworm,trixie}
