#!/usr/bin/env bash
# Clones a run's repository. The working directory holds two directories: tree, which is the run's
# workspace, and base, which no tool can reach.
#
#   clone.sh clone URL REF DEPTH AT [MOUNT...]   prints the commit; AT, unless empty, is the commit to set REF back to
#   clone.sh submodule DIR PATH NAME URL DEPTH   checks one out, and adds it to base/clone/repositories
#   clone.sh lfs DIR ENDPOINT                    fetches LFS files; base/clone/pointers lists the files that remain pointers
#
# DIR is the working tree of the repository, or of a submodule. clone and submodule list what their checkout still lacks, in
# base/clone/gitlinks, base/clone/gitmodules and base/clone/lfs. The files hold fields that end in NUL.

set -euo pipefail
shopt -s inherit_errexit
export GIT_TERMINAL_PROMPT=0 GIT_HTTP_LOW_SPEED_LIMIT=1 GIT_HTTP_LOW_SPEED_TIME=120 LC_ALL=C
unset NO_PROXY no_proxy # nothing listens inside the sandbox
export GIT_ALLOW_PROTOCOL=http:https:file
BASE=$PWD/base TREE=$PWD/tree LISTS=$PWD/base/clone
cd tree
# The proxy's bundle has the image's authorities. Curl would parse them again from their directory, for each connection.
if [[ ${GIT_SSL_CAINFO-} ]]; then
  export GIT_SSL_CAPATH=$BASE/no-authorities
  [[ -d $GIT_SSL_CAPATH ]] || mkdir "$GIT_SSL_CAPATH"
fi

# configure KEY=VALUE... sets options for every git that follows.
configure() {
  local pair
  for pair; do
    export "GIT_CONFIG_KEY_${GIT_CONFIG_COUNT:=0}=${pair%%=*}" "GIT_CONFIG_VALUE_$GIT_CONFIG_COUNT=${pair#*=}"
    export GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT + 1))
  done
}

# With these settings a checkout leaves LFS pointers, and Git LFS installs no hooks. Its hooks would fail in an image that
# lacks Git LFS.
configure filter.lfs.{process,clean,smudge}= filter.lfs.required=false core.hooksPath=/dev/null

die() {
  echo "$*" >&2
  exit 1
}

clone() {
  local url=$1 ref=$2 depth=() named='' commit copying
  (($3 == 0)) || depth=(--depth "$3")

  # The workspace may hold mount points already, and git clones only into an empty directory.
  rm -rf .git .gatehouse-clone "$LISTS"
  mkdir "$LISTS"
  if [[ $ref ]] && clone_named "$url" "$ref" "${depth[@]}"; then
    named=yes
  else
    git clone --quiet --no-checkout "${depth[@]}" -- "$url" .gatehouse-clone
  fi
  mv .gatehouse-clone/.git .
  rmdir .gatehouse-clone
  if [[ $ref && -z $named ]]; then
    if ! commit=$(git rev-parse --quiet --verify --end-of-options "$ref^{commit}"); then
      git fetch --quiet "${depth[@]}" -- origin "$ref"
      commit=$(git rev-parse --verify 'FETCH_HEAD^{commit}')
    fi
    git update-ref --no-deref HEAD "$commit"
  fi
  if [[ $4 ]]; then
    git cat-file -e "$4^{commit}" 2>/dev/null || git fetch --quiet "${depth[@]}" -- origin "$4"
    git update-ref HEAD "$4"
  fi
  commit=$(git rev-parse --quiet --verify HEAD) || die "The repository has no default branch with a commit; set ref."

  check_mounts "${@:5}"
  copy_cloned_commit "$commit" &
  copying=$!
  git reset --quiet --hard
  wait "$copying"
  list_parts
  cp -p .git/index "$LISTS/gitlinks" "$BASE/git/" # with these, patch.sh need not read unchanged files, or every tree
  echo "$commit"
}

# clone_named URL REF [OPTION...] clones a branch or a tag, and returns 1 if REF is neither. Any other failure ends the script.
clone_named() {
  local url=$1 ref=$2 printed
  # --branch would take a tag for refs/heads/NAME too, so only a short name can do without the extra request.
  if [[ $ref == refs/* ]]; then
    printed=$(git ls-remote -- "$url" "refs/heads/${ref#refs/heads/}" "refs/tags/$ref") || exit
    [[ $printed ]] || return 1
  fi
  printed=$(git clone --quiet --no-checkout "${@:3}" --branch="${ref#refs/heads/}" -- "$url" .gatehouse-clone 2>&1) && return
  [[ $printed == *'fatal: Remote branch '*' not found in upstream'* ]] || die "$printed"
  return 1
}

# check_mounts MOUNT... fails if the repository has files where a volume is mounted, and makes git ignore the volumes.
check_mounts() {
  local mount above
  mkdir -p .git/info
  for mount; do
    ! git cat-file -e "HEAD:$mount" 2>/dev/null || die "The repository has $mount, where a volume is mounted; give the volume another path."
    # To check out a file or a link there, git would remove the mount point.
    above=$mount
    while [[ $above == */* ]]; do
      above=${above%/*}
      [[ $(git cat-file -t "HEAD:$above" 2>/dev/null) != blob ]] ||
        die "The repository has a file or a link at $above, above the volume at $mount; give the volume another path."
    done
    # shellcheck disable=SC2001 # Bash before 5.2 cannot repeat what it matched.
    sed 's/[][*?\\ ]/\\&/g' <<<"/$mount/" >>.git/info/exclude
  done
}

# copy_cloned_commit COMMIT keeps the commit in base/git, where no tool can change it. The patch is made against this copy.
copy_cloned_commit() (
  rm -rf "$BASE/git"
  git init --quiet --bare --template= --object-format="$(git rev-parse --show-object-format)" "$BASE/git"
  export GIT_DIR=$BASE/git
  echo "$1" >"$GIT_DIR/shallow"
  # This copies the packed objects as they are. A fetch would search for deltas, and then unpack and hash each object again.
  GIT_ALTERNATE_OBJECT_DIRECTORIES=$PWD/.git/objects \
    git pack-objects --quiet --revs --window=0 --delta-base-offset "$GIT_DIR/objects/pack/pack" <<<"$1" >/dev/null
  git update-ref refs/cloned "$1"
  git read-tree --index-output="$GIT_DIR/cloned.index" refs/cloned
  # A .gitattributes must not turn a change of text into one that nobody can read.
  mkdir "$GIT_DIR/info"
  echo '* !diff' >"$GIT_DIR/info/attributes"
)

# list_parts lists the submodules and the LFS files of the checkout in the working directory.
list_parts() {
  GIT_LITERAL_PATHSPECS=0 git ls-files -z ':(attr:filter=lfs)' >"$LISTS/lfs" &
  git ls-files --stage -z | sed -zn '/^160000 /s/^[^\t]*\t//p' >"$LISTS/gitlinks"
  wait $!
  [[ -s $LISTS/gitlinks ]] || return 0
  git config --blob HEAD:.gitmodules --list -z >"$LISTS/gitmodules" 2>/dev/null || true
}

submodule() {
  local path=$2 name=$3 depth=() git_dir
  (($5 == 0)) || depth=(--depth "$5")
  cd "./$1"
  export GIT_LITERAL_PATHSPECS=1 GIT_ALLOW_PROTOCOL=http:https
  find "./$path" -mindepth 1 -delete # what an earlier attempt has left
  git config "submodule.$name.url" "$4"
  git config "submodule.$name.active" true
  if ! git submodule --quiet update --checkout "${depth[@]}" -- "$path"; then
    # A partial checkout would show as a change, and hide.sh would not know of its history.
    [[ ! -f $path/.git ]] || rm -rf "$(git -C "./$path" rev-parse --absolute-git-dir)"
    find "./$path" -mindepth 1 -delete
    git config --remove-section "submodule.$name"
    return 1
  fi
  cd "./$path"
  git_dir=$(git rev-parse --absolute-git-dir)
  printf '%s\0' "${PWD#"$TREE/"}" "${git_dir#"$TREE/"}" >>"$LISTS/repositories"
  list_parts
}

lfs() {
  local files file status=0 fetched=()
  cd "./$1"
  : >"$LISTS/pointers"
  mapfile -d '' files <"$LISTS/lfs"

  # This lfs.url overrules a .lfsconfig, which could name a repository that the guardrails do not allow.
  configure "lfs.url=$2" lfs.transfer.maxretries=2 'filter.lfs.process=git-lfs filter-process' 'filter.lfs.clean=git-lfs clean -- %f'
  git lfs pull >/dev/null || status=$?
  for file in "${files[@]}"; do
    if is_pointer "$file"; then
      printf '%s\0' "$file" >>"$LISTS/pointers"
    else
      fetched+=("./$file")
    fi
  done
  # Git reads a file again unless it is older than the index. A git without LFS would then report the file as changed.
  if ((${#fetched[@]} > 0)); then
    printf '%s\0' "${fetched[@]}" | xargs -0 touch --no-create --no-dereference --date='2 seconds ago'
    git update-index -q --refresh || true
  fi
  return "$status"
}

is_pointer() {
  local start=''
  [[ -f $1 && ! -L $1 ]] || return 1
  read -rd '' -n 40 start <"$1" || true
  [[ $start == 'version https://git-lfs.github.com/spec/' ]]
}

"$@"
