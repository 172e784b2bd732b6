#!/bin/bash
# Runs containerd and a kubelet without an API server, in a guest.
# The tests start this in a mount namespace of its own, so that a new start finds only what a reboot would leave.

set -euo pipefail

[[ ${GATEHOUSE_MACHINE-} && $(</proc/cmdline) == *GATEHOUSE_MACHINE=* ]] || {
  echo "error: this runs only in a virtual machine; run: make test-nodes" >&2
  exit 1
}

mount -t tmpfs tmpfs /run
mount --make-rshared /
containerd --config /job/containerd.toml &
until [[ -S /run/containerd/containerd.sock ]]; do sleep 1; done
if [[ ! -e /var/lib/images-imported ]]; then
  # The kubelet takes no loopback address as the node's. This one is reserved for documentation.
  ip address add 192.0.2.1/32 dev lo
  for image in pause agent; do ctr --connect-timeout 5m --namespace k8s.io images import --local "/job/$image.tar"; done
  touch /var/lib/images-imported
fi
exec kubelet --config /job/kubelet.yaml --node-ip 192.0.2.1
