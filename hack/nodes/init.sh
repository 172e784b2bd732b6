#!/bin/bash
# The first process of a guest: sets up a node, runs the tests, and stops the machine.

set -euo pipefail

[[ $$ == 1 && ${GATEHOUSE_MACHINE-} ]] || {
  echo "error: this is the init of a virtual machine; run: make test-nodes" >&2
  exit 1
}
export PATH=/opt/node/bin:/usr/bin:/usr/sbin
trap 'reboot -f' EXIT

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t securityfs securityfs /sys/kernel/security
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs tmpfs /run
[[ -e /dev/kmsg ]] || mount -t devtmpfs devtmpfs /dev
ln -s /proc/self/fd /dev/fd
stty -onlcr
insmod "/opt/node/lib/overlay-${GATEHOUSE_MACHINE%-*}.ko"
ip link set lo up
echo node >/proc/sys/kernel/hostname
echo +cpu +memory +pids >/sys/fs/cgroup/cgroup.subtree_control
# Ubuntu's default, which is stricter than Debian's.
echo 1 >/proc/sys/kernel/yama/ptrace_scope

echo "Linux $(uname -r), with $(</sys/kernel/security/lsm)"
cd /job
mapfile -d '' args <args
if ./nodes.test "${args[@]}"; then
  echo "The tests passed."
else
  busybox dmesg | grep -F 'apparmor="DENIED"' | tail -n 20 || true
fi
# stty returns once the console has sent everything.
stty -onlcr
