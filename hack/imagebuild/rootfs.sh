#!/usr/bin/env bash
# Writes DIRECTORY/rootfs.tar, the Debian base of the agent image.

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/../lib.sh"

dir=${1:?usage: $0 DIRECTORY}
need mmdebstrap
[[ -e /usr/share/keyrings/debian-archive-keyring.gpg ]] || install_packages debian-archive-keyring
packages=$(grep -vE '^(#|$)' "$ROOT/agentimage/packages.txt" | paste -sd,)

# Runs inside the new system.
finish='
  echo "agent:x:65532:65532::/home/agent:/bin/bash" >>/etc/passwd
  echo "agent:x:65532:" >>/etc/group
  install -d -o agent -g agent /home/agent /workspace /scratch
  find / -xdev -type f -perm /6000 -exec chmod ug-s {} +
  rm -f /etc/hostname /etc/resolv.conf /etc/apt/sources.list /etc/apt/sources.list.d/*
  bwrap --help | grep -q -e --ro-bind-fd || { echo "this bubblewrap lacks --ro-bind-fd" >&2; exit 1; }
'

say "Building the agent image's Debian base (once; about a minute)"
mkdir -p "$dir"
# The mount namespace leaves no mount behind if the build is killed.
# shellcheck disable=SC2016 # mmdebstrap expands the hook.
FINISH=$finish SOURCE_DATE_EPOCH=0 TMPDIR=$dir unshare --mount mmdebstrap \
  --variant=essential --include="$packages" --skip=output/dev --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
  --customize-hook='chroot "$1" sh -ec "$FINISH"' \
  bookworm "$dir/rootfs.tar" >"$dir/log" 2>&1 || {
  tail -n 20 "$dir/log" >&2
  die "mmdebstrap failed; its whole log is $dir/log"
}
