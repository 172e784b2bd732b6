#!/usr/bin/env bash
# Runs a pinned tool, and installs it into the cache on first use.
#
#   hack/tool.sh NAME [ARG...]   run the tool
#   hack/tool.sh --path NAME     print its path
#   hack/tool.sh --envtest       print a directory for KUBEBUILDER_ASSETS

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

KUBERNETES=1.34.3
MICROMAMBA=2.9.0-0
MICROMAMBA_RELEASES=${MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/download}

# directory_of NAME prints the directory that holds a tool. Go tools are pinned in their go.mod.
directory_of() {
  case $1 in
    controller-gen | templ) from_go hack/tools ;;
    containerd | ctr) from_go hack/cluster/containerd -tags no_btrfs,no_devmapper,no_zfs,no_tracing,nri_no_wasm ;;
    kube-network-policies) from_go_as hack/cluster/kube-network-policies ;;
    golangci-lint) from_conda golangci-lint=2.12.2 ;;
    shellcheck) from_conda shellcheck=0.11.0 ;;
    actionlint) from_conda actionlint=1.7.12 ;;
    biome) from_conda biome=2.4.10 ;;
    tsc | npm | node) from_conda typescript=5.9.3 ;;
    axe.min.js) cached axe-core-4.14.1 npm_unpack axe-core@4.14.1 ;;
    provider.js) from_npm hack/oidc-provider ;;
    helm) from_conda kubernetes-helm=4.2.0 ;;
    llama-server | llama-quantize) from_conda 'llama.cpp=9222=cpu*' ;;
    ollama) from_conda 'ollama=0.24.0=cpu*' ;;
    weed) from_conda seaweedfs=4.18 ;;
    gitea) from_conda gitea=1.25.5 ;;
    prometheus | promtool) from_debian prometheus promtool ;;
    docker-registry) from_debian docker-registry ;;
    etcd | kubectl | kubelet | kube-apiserver | kube-controller-manager | kube-scheduler | kube-proxy | runc | coredns)
      from_conda kubernetes-{server,node,client}=$KUBERNETES etcd=3.4.16 runc=1.4.1 cni-plugins=1.3.0 coredns=1.8.4
      ;;
    *) die "unknown tool \"$1\"; directory_of in $0 lists the tools" ;;
  esac
}

# from_go MODULE [FLAG...] builds the tools that a module's go.mod names.
from_go() {
  cached "${1##*/}-$(cat "$ROOT/$1"/go.{mod,sum} | digest)" go_build "$@"
}

# from_go_as MODULE is for a tool whose package is named "cmd". The program gets the name of the module's directory.
from_go_as() {
  local dir
  dir=$(from_go "$1")
  [[ -e $dir/${1##*/} ]] || ln -sf cmd "$dir/${1##*/}"
  echo "$dir"
}

go_build() {
  say "Building the tools of $1 (once; this can take a few minutes)"
  cd "$ROOT/$1"
  compile "${@:2:$#-2}" -o "${!#}/" tool
}

# from_conda PACKAGE=VERSION... installs packages from conda-forge.
from_conda() {
  local prefix
  prefix=$(cached "${1%%=*}-$(digest <<<"$*")" conda_create "$@")
  echo "$prefix/bin"
}

conda_create() {
  local packages=("${@:1:$#-1}") micromamba
  micromamba=$(command -v micromamba) || micromamba=$(cached "micromamba-$MICROMAMBA" fetch_micromamba)/micromamba
  say "Installing ${packages[*]} from conda-forge"
  # The lock keeps two installations out of micromamba's own package cache.
  flock "$CACHE/mamba.lock" "$micromamba" create --quiet --yes --root-prefix "$CACHE/mamba" --prefix "${!#}" \
    --override-channels --channel conda-forge "${packages[@]}"
}

# npm_unpack PACKAGE@VERSION DIRECTORY unpacks one package. It runs none of the package's scripts.
npm_unpack() {
  local packed
  say "Fetching $1 from npm"
  mkdir -p "$2"
  packed=$("$ROOT/hack/tool.sh" npm pack --loglevel error --no-update-notifier --pack-destination "$2" "$1")
  tar -xf "$2/$packed" -C "$2" --strip-components 1
}

# from_npm DIRECTORY copies a directory, and installs the packages of its lock file there. It runs none of their scripts.
from_npm() {
  cached "${1##*/}-$(cat "$ROOT/$1"/*.js* | digest)" npm_install "$1"
}

npm_install() {
  say "Installing the packages of $1 from npm"
  cp -r "$ROOT/$1" "$2"
  (cd "$2" && "$ROOT/hack/tool.sh" npm ci --ignore-scripts --no-audit --no-fund --loglevel error --no-update-notifier)
}

# from_debian PACKAGE... unpacks those of the packages that this release of Debian has. To install a
# server's package would start the server.
from_debian() {
  local prefix
  prefix=$(cached "debian-$1" debian_unpack "$@")
  echo "$prefix/usr/bin"
}

debian_unpack() {
  local dir=${!#} package
  command -v apt-get >/dev/null || die "$1 comes from Debian's package, and this machine has no apt-get"
  say "Unpacking $1 from Debian's package"
  ((EUID != 0)) || apt-get -qq update || say "apt-get update failed; going on with the lists at hand"
  mkdir -p "$dir" && cd "$dir"
  for package in "${@:1:$#-1}"; do
    [[ $package == "$1" || $(apt-cache policy "$package") == *"Candidate: "[0-9]* ]] || continue
    apt-get -qq download "$package" || die "could not fetch the package $package; run apt-get update and try again"
    dpkg-deb --extract "$package"_*.deb .
    rm "$package"_*.deb
  done
}

fetch_micromamba() {
  local dir=$1 url sum
  local advice="install micromamba (https://mamba.readthedocs.io), put it on the PATH and try again"
  url=$MICROMAMBA_RELEASES/$MICROMAMBA/micromamba-linux-$(uname -m | sed s/x86_64/64/)
  need curl
  say "Fetching micromamba $MICROMAMBA"
  curl -fsSL --connect-timeout 20 --create-dirs -o "$dir/micromamba" "$url" || die "could not fetch $url; $advice"
  sum=$(curl -fsSL --connect-timeout 20 "$url.sha256") || die "could not fetch $url.sha256; $advice"
  sha256sum --check --status <<<"${sum:0:64}  $dir/micromamba" || die "$url does not match its published sum; $advice"
  chmod +x "$dir/micromamba"
}

case ${1-} in
  --envtest) directory_of kube-apiserver ;;
  --path)
    dir=$(directory_of "${2-}")
    echo "$dir/$2"
    ;;
  "" | -*) die "usage: $0 NAME [ARG...] | --path NAME | --envtest" ;;
  *)
    dir=$(directory_of "$1")
    # tsc and npm find node and their own files through these.
    PATH=$PATH:$dir CONDA_PREFIX=${dir%/bin} exec "$dir/$1" "${@:2}"
    ;;
esac
