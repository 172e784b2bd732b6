#!/usr/bin/env bash
# Builds images as gatehouse.local/NAME:dev and loads them into the local cluster.
# Prints each image's name and ID. The archives stay in bin/images.
#
#   hack/images.sh [manager] [agent] [scripted-model]   [chaos-agent] [test-toolchain] [test-languages] [test-busybox] [test-standin] [test-s3] [test-gitea] [test-oidc]   (default: the first three)

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"
# shellcheck source=hack/imagebuild/agent.sh
source "$ROOT/hack/imagebuild/agent.sh"

OUT=bin/images

# The packages of each image's programs.
declare -A PROGRAMS=(
  [manager]="./cmd/manager ./cmd/console"
  [agent]="./agentimage/agent ./agentimage/toolbox"
  [chaos-agent]=./agentimage/toolbox
  [scripted-model]=./hack/scriptedmodel
  [test-standin]=./hack/standinharness
  [test-oidc]=./hack/oidcprovider
  [pause]=./hack/cluster/pause
)

# compile_programs NAME... builds the programs of all these images at once, which keeps every core busy.
compile_programs() {
  local name packages=(./hack/imagebuild)
  for name; do
    [[ -z $name ]] || read -ra packages <<<"${packages[*]} ${PROGRAMS[$name]-}"
  done
  compile -o "$OUT/" "${packages[@]}"
}

# assemble NAME ARG... passes the arguments to imagebuild.
assemble() {
  local id
  id=$("$OUT/imagebuild" -tag "gatehouse.local/$1:dev" -out "$OUT/$1.tar" "${@:2}")
  hack/cluster/load.sh "$OUT/$1.tar"
  echo "gatehouse.local/$1:dev $id"
}

# program_image NAME makes an image that holds one program and nothing else.
program_image() {
  local program=${PROGRAMS[$1]##*/}
  assemble "$1" -entrypoint "/$program" "/$program=$OUT/$program"
}

# agent_image NAME makes an image whose agent is the program of that name.
agent_image() {
  local base
  base=$(agent_base "$(go env GOHOSTARCH)")
  with_agent_recipe "$base" "$OUT/$1" "$OUT/toolbox" assemble "$1"
}

test_base() { cached "rootfs-$1-$(digest <hack/imagebuild/testrootfs.sh)" hack/imagebuild/testrootfs.sh "$1"; }

# test_image KIND ARG... makes an image such as a user might bring. Its default user is root.
test_image() {
  local base
  base=$(test_base "$1")
  assemble "test-$1" -base "$base/rootfs.tar" -user "" "${@:2}"
}

require_root
[[ -S $CLUSTER/node/containerd.sock ]] || die "the cluster is down; start it with: make cluster-up"
(($#)) || set -- manager agent scripted-model
cd "$ROOT"
mkdir -p "$OUT"
exec 7<"$OUT"
flock 7

say "Compiling the programs for: $*"
compile_programs "$@"
for name; do
  say "Building the $name image"
  case $name in
    manager) assemble manager -entrypoint /manager "/manager=$OUT/manager" "/console=$OUT/console" ;;
    agent) agent_image agent ;;
    chaos-agent)
      compile -tags chaos -o "$OUT/chaos-agent" ./agentimage/agent
      agent_image chaos-agent
      ;;
    scripted-model | test-oidc | pause) program_image "$name" ;;
    test-toolchain) test_image toolchain -env PATH=/opt/toolchain/bin:/usr/bin:/bin -env CC=toolchain-cc ;;
    test-languages) test_image languages -env PATH=/usr/bin:/bin -env GOPATH=/go ;; # as in Go's official image
    test-busybox) test_image busybox -env PATH=/bin ;;
    test-standin)
      base=$(test_base busybox)
      assemble test-standin -base "$base/rootfs.tar" -env PATH=/bin "/bin/claude=$OUT/standinharness"
      ;;
    test-s3)
      # weed needs no library, but names the system's loader.
      weed=$(hack/tool.sh --path weed) loader=$(ldd /bin/sh | grep -o '/lib[^ ]*/ld-linux[^ ]*')
      assemble test-s3 -entrypoint /weed "$loader=$loader" "/weed=$weed"
      ;;
    test-gitea)
      # Gitea runs git and bash, which the agent's base has.
      gitea=$(hack/tool.sh --path gitea) base=$(agent_base "$(go env GOHOSTARCH)")
      assemble test-gitea -base "$base" -env PATH=/usr/local/bin:/usr/bin:/bin "/usr/local/bin/gitea=$gitea"
      ;;
    *) die "unknown image \"$name\"; choose from manager, agent, scripted-model, chaos-agent, test-toolchain, test-languages, test-busybox, test-standin, test-s3, test-gitea and test-oidc" ;;
  esac
done
