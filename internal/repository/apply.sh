#!/usr/bin/env bash
# Brings an earlier run's changes into a fresh checkout. The working directory is as for clone.sh. No tool has run yet.
#
#   apply.sh contains COMMIT   answers "yes" if the checkout's history has the commit
#   apply.sh discard           removes the checkout's files, before another clone
#   apply.sh paths             lists the paths that base/earlier.patch changes
#   apply.sh apply             applies that patch; lists each path as "changed", "deleted" or "conflict"; deletes nothing
#   apply.sh ignored           lists those of the paths on its input that git ignores, and does not track
#
# Each function writes NUL-terminated fields to base/answer.

set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null
BASE=$PWD/base
PATCH=$BASE/earlier.patch
cd tree

contains() {
  if git merge-base --is-ancestor "$1" HEAD 2>/dev/null; then printf 'yes\0'; fi
}

discard() {
  git ls-files -z | xargs -0 --no-run-if-empty rm -rf --
}

paths() {
  # Of a rename, git names only the new path.
  { git apply --numstat -z "$PATCH" && git apply --numstat -z --reverse "$PATCH"; } | cut -z -f3-
}

# pristine runs git in the copy of the cloned commit, which the patch was made against. The workspace's own repository
# must get no objects, as hide.sh would not know which of them are hidden files.
pristine() { GIT_DIR=$BASE/git GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$BASE/earlier.index git "$@"; }

differing() { pristine diff-index --cached -z --name-only --no-renames --ignore-submodules --diff-filter="$1" refs/cloned; }

apply() {
  rm -rf "$BASE/earlier.index.lock" "$BASE/earlier"
  pristine read-tree refs/cloned
  pristine apply --cached --whitespace=nowarn "$PATCH" 2>/dev/null || apply_each_file
  differing d | pristine checkout-index --force -z --stdin
  differing d | xargs -0 --no-run-if-empty touch --no-dereference --date='2 seconds ago' --
  # The earlier run had added these with --force. Without an entry in the index, the next patch would lack them.
  differing A | ignored | xargs -0 --no-run-if-empty git --literal-pathspecs add --force --intent-to-add --
  differing d | sed -z 's/^/changed\x00/'
  differing D | sed -z 's/^/deleted\x00/'
  rm -rf "$PATCH" "$BASE/earlier"
}

# apply_each_file is for a branch that has moved. Where the patch conflicts, the file stays as people have left it.
apply_each_file() {
  local piece
  mkdir "$BASE/earlier"
  csplit --quiet --elide-empty-files --digits 9 --prefix "$BASE/earlier/" "$PATCH" '/^diff --git /' '{*}'
  for piece in "$BASE"/earlier/*; do
    pristine apply --cached --whitespace=nowarn "$piece" 2>/dev/null ||
      pristine apply --cached --check --reverse "$piece" 2>/dev/null ||
      git apply --numstat -z "$piece" | cut -z -f3- | sed -z 's/^/conflict\x00/'
  done
}

ignored() {
  # With ./ before it, no name is taken for a pathspec's magic.
  sed -z 's|^|./|' | { git check-ignore --no-index -z --stdin 2>/dev/null || true; } | cut -z -c3- | sort -z |
    comm -z -23 - <(git ls-files -z | sort -z)
}

"$@" >"$BASE/answer"
