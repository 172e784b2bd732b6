#!/usr/bin/env bash
# Writes DIRECTORY/tree, the part of the guests' disk that does not depend on Gatehouse's code.
# The agent image's base serves both as the node's system and, in /images/agent, as the containers' root.

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/../lib.sh"

(($# == 5)) || die "usage: $0 AGENT-BASE KERNELS KUBELET CONTAINERD DIRECTORY"
base=$1 kernels=$2 kubernetes=${3%/bin/*} containerd=${4%/*} dir=$5 tree=$5/tree

say "Assembling the guests' system (once)"
mkdir -p "$dir/agent"
tar -xf "$base" -C "$dir/agent" --numeric-owner
cp -al "$dir/agent" "$tree"

# Under emulation, containerd would take minutes to import the whole image. The kubelet's pods need only these programs.
# shellcheck disable=SC2016 # The inner shell expands them.
chroot "$dir/agent" bash -ec '
  programs=(/usr/bin/bwrap /sbin/apparmor_parser /bin/sleep)
  libraries=$(for program in "${programs[@]}"; do LD_TRACE_LOADED_OBJECTS=1 $program; done | grep -o "/[^ ]*" | sort -u)
  tar -ch -C / $(printf ".%s\n" "${programs[@]}" $libraries /etc/{passwd,group,apparmor/parser.conf,apparmor.d/abi} /usr/share/apparmor-features /tmp)
' >"$dir/small-agent.tar"

mkdir -p "$tree"/{dev,images,opt/node/{bin,lib}}
mv "$dir/agent" "$tree/images/"
cp -a "$kernels/apparmor-4" "$tree/opt/"
for version in 6.1 6.12; do cp "$kernels/$version/overlay.ko" "$tree/opt/node/lib/overlay-$version.ko"; done
cp "$kernels/busybox" "$kubernetes"/bin/{kubelet,runc} "$containerd"/{containerd,containerd-shim-runc-v2,ctr} "$tree/opt/node/bin/"
cp --remove-destination "$kubernetes/lib/libseccomp.so.2" "$tree/usr/lib/x86_64-linux-gnu/" # for runc
for applet in insmod ip mount reboot umount; do ln -s busybox "$tree/opt/node/bin/$applet"; done
CGO_ENABLED=0 go -C "$ROOT/hack/cluster/containerd" build -o "$tree/opt/node/bin/" "$ROOT/hack/nodes/defaultprofile.go"
echo "127.0.0.1 localhost" >"$tree/etc/hosts"
