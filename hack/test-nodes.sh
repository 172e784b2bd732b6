#!/usr/bin/env bash
# Boots Debian's kernels under qemu, and runs test/nodes in each. See docs/development/stock-kernels.md.
# MACHINES picks the machines. Arguments go to the test program, such as: -ginkgo.focus Landlock

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=hack/imagebuild/agent.sh
source "$ROOT/hack/imagebuild/agent.sh"

OUT=$ROOT/bin/nodes
# test/nodes/suite_test.go says what is expected of each machine.
declare -A kernel_of=([6.1]=6.1 [6.12]=6.12 [6.12-bare]=6.12)
declare -A options_of=([6.12-bare]=lsm=yama)
read -ra machines <<<"${MACHINES:-6.1 6.12 6.12-bare}"

# add_job puts what this checkout builds into the guest's tree.
add_job() {
  local job=$tree/job agent=$tree/images/agent
  mkdir -p "$job" "$tree/images/manager"
  go build -buildvcs=false -o "$OUT/" ./agentimage/toolbox ./cmd/manager ./hack/imagebuild ./hack/cluster/pause
  go test -c -vet=off -o "$OUT/" ./test/nodes
  cp "$OUT/toolbox" "$agent/usr/local/bin/gatehouse-toolbox"
  cp "$OUT/manager" "$tree/images/manager/"
  cp -r "$OUT/nodes.test" hack/nodes/{kubelet.sh,kubelet.yaml,containerd.toml} charts/gatehouse/values.yaml config/profiles "$job/"
  cp hack/nodes/init.sh "$tree/init"
  printf '%s\0' -ginkgo.v -ginkgo.no-color -ginkgo.silence-skips -ginkgo.timeout=90m "$@" >"$job/args"
  local installer
  for installer in node-installer apparmor-installer; do
    hack/tool.sh helm template gatehouse charts/gatehouse --show-only "templates/$installer.yaml" >"$job/$installer.yaml"
  done
  "$OUT/imagebuild" -tag gatehouse.local/pause:dev -out "$job/pause.tar" -entrypoint /pause "/pause=$OUT/pause" >/dev/null
  "$OUT/imagebuild" -tag gatehouse.local/agent:dev -out "$job/agent.tar" -base "$guest/small-agent.tar" \
    -env PATH=/usr/bin:/bin "/usr/local/bin/gatehouse-toolbox=$OUT/toolbox" >/dev/null
}

# boot MACHINE runs the tests in a guest that has no network device, and whose writes are thrown away.
boot() {
  say "Booting $1"
  timeout --foreground 100m qemu-system-x86_64 -accel tcg -cpu max,la57=off -smp 1 -m 2048 -nic none -nodefaults -display none \
    -serial stdio -no-reboot -kernel "$kernels/${kernel_of[$1]}/vmlinuz" \
    -append "console=ttyS0 quiet panic=-1 mitigations=off root=/dev/nvme0n1 rw init=/init ${options_of[$1]-} GATEHOUSE_MACHINE=$1" \
    -drive "file=$work/root.img,format=raw,if=none,id=root,snapshot=on" -device nvme,drive=root,serial=root \
    </dev/null | tee "$OUT/$1.log"
  grep -q '^The tests passed' "$OUT/$1.log"
}

for machine in "${machines[@]}"; do
  [[ ${kernel_of[$machine]-} ]] || die "MACHINES has \"$machine\"; choose from 6.1, 6.12 and 6.12-bare"
done
((EUID == 0)) || die "building the guest's disk needs root; run this with sudo"
[[ $(uname -m) == x86_64 ]] || die "the guests run this machine's programs, so it must be an x86-64 one"
cd "$ROOT"
export CGO_ENABLED=0
need qemu-system-x86:qemu-system-x86_64 e2fsprogs:mke2fs xz-utils:xz mmdebstrap

base=$(agent_base amd64)
kernels=$(cached "kernels-$(digest <hack/nodes/kernels.sh)" hack/nodes/kernels.sh)
inputs=("$base" "$kernels" "$(hack/tool.sh --path kubelet)" "$(hack/tool.sh --path containerd)")
guest=$(cached "guest-$(cat - hack/nodes/{guest.sh,defaultprofile.go} <<<"${inputs[*]}" | digest)" hack/nodes/guest.sh "${inputs[@]}")

# The guest's tree is linked from the cache, so it must be on the same file system.
work=$CACHE/test-nodes-$(digest <<<"$ROOT") tree=$work/tree
mkdir -p "$OUT"
exec 7<"$OUT"
flock -n 7 || die "these tests are already running in this checkout"
rm -rf "$work" "$OUT"/*.log
trap 'rm -rf "$work"' EXIT
mkdir "$work"
say "Building the guest's disk"
cp -al "$guest/tree" "$tree"
add_job "$@"
mke2fs -q -t ext4 -O ^has_journal -d "$tree" "$work/root.img" 3G >/dev/null

failed=()
for machine in "${machines[@]}"; do
  TMPDIR=$work boot "$machine" || failed+=("$machine")
done
((${#failed[@]} == 0)) || die "the tests failed on ${failed[*]}; the logs are in $OUT"
grep -q '^Ran [1-9]' "$OUT"/*.log || die "no spec was run; check the focus, and that these machines have the spec"
say "The tests passed on ${machines[*]}"
