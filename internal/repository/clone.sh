#!/usr/bin/env bash
# Clones a run's repository. It starts in a directory with two others: tree, which is the run's
# workspace, and base, which no tool can reach.
#
#   clone.sh clone URL REF DEPTH [MOUNT...]   prints the commit

set -euo pipefail
shopt -s inherit_errexit
export GIT_TERMINAL_PROMPT=0 GIT_HTTP_LOW_SPEED_LIMIT=1 GIT_HTTP_LOW_SPEED_TIME=120 LC_ALL=C
unset NO_PROXY no_proxy # nothing listens inside the sandbox
BASE=$PWD/base
cd tree

die() {
  echo "$*" >&2
  exit 1
}

clone() {
  local url=$1 ref=$2 depth=() branch=() named='' commit
  (($3 == 0)) || depth=(--depth "$3")
  [[ -z $ref ]] || named=$(git ls-remote -- "$url" "refs/heads/${ref#refs/heads/}" "refs/tags/$ref")
  [[ -z $named ]] || branch=(--branch "${ref#refs/heads/}")

  # The workspace may hold mount points already, and git clones only into an empty directory.
  rm -rf .git .gatehouse-clone
  git clone --quiet --no-checkout "${depth[@]}" "${branch[@]}" -- "$url" .gatehouse-clone
  mv .gatehouse-clone/.git .
  rmdir .gatehouse-clone
  if [[ $ref && -z $named ]]; then
    if ! commit=$(git rev-parse --quiet --verify --end-of-options "$ref^{commit}"); then
      git fetch --quiet "${depth[@]}" -- origin "$ref"
      commit=$(git rev-parse --verify 'FETCH_HEAD^{commit}')
    fi
    git update-ref --no-deref HEAD "$commit"
  fi
  commit=$(git rev-parse --quiet --verify HEAD) || die "The repository has no default branch with a commit; set ref."

  make_room "${@:4}"
  git reset --quiet --hard
  keep_base
  echo "$commit"
}

make_room() {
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

keep_base() {
  rm -rf "$BASE/git"
  git init --quiet --bare --object-format="$(git rev-parse --show-object-format)" "$BASE/git"
  git -C "$BASE/git" fetch --quiet --depth 1 --update-shallow "file://$PWD" HEAD:refs/cloned
  # A .gitattributes must not turn a change of text into one that nobody can read.
  mkdir -p "$BASE/git/info"
  echo '* !diff' >"$BASE/git/info/attributes"
  cp -p .git/index "$BASE/git/" # it spares reading the files that have not changed
}

"$@"
