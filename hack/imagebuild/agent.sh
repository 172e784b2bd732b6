# shellcheck shell=bash
# The recipe of the agent image, which the local cluster and releases share. Keep the Dockerfile in step with it.

# agent_base ARCHITECTURE prints the path of the Debian base, and builds it on first use.
agent_base() {
  local id native foreign
  id=$(cat "$ROOT"/{agentimage/packages.txt,hack/imagebuild/rootfs.sh} | digest)
  native=$(cached "rootfs-$id" "$ROOT/hack/imagebuild/rootfs.sh")
  if [[ $1 == "$(go env GOHOSTARCH)" ]]; then
    echo "$native/rootfs.tar"
    return
  fi
  id=$(cat - "$ROOT/hack/imagebuild/foreignrootfs.sh" <<<"$id" | digest)
  foreign=$(cached "rootfs-$1-$id" "$ROOT/hack/imagebuild/foreignrootfs.sh" "$1" "$native/rootfs.tar")
  echo "$foreign/rootfs.tar"
}

# with_agent_recipe BASE AGENT TOOLBOX COMMAND... runs the command with imagebuild's arguments after its own.
with_agent_recipe() {
  "${@:4}" -base "$1" -env PATH=/usr/local/bin:/usr/bin:/bin -env HOME=/home/agent -env LANG=C.UTF-8 \
    "/usr/local/bin/gatehouse-agent=$2" "/usr/local/bin/gatehouse-toolbox=$3"
}
