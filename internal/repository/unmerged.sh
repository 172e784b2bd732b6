#!/usr/bin/env bash
# Finds the work of one repository in the workspace that is in git but not in the working tree. The working
# directory is as for clone.sh, but within base only base/unmerged is visible.
#
#   unmerged.sh FORMAT GIT_DIR list CLONED                   prints the name, commit and base of each branch, stash entry, tag and detached commit
#   unmerged.sh FORMAT GIT_DIR changes COMMIT BASE [stash]   prints "MODE ID<tab>PATH" for each file that differs
#   unmerged.sh FORMAT GIT_DIR patch BASE BYTES FILE         reads such changes, and appends their patch to base/unmerged/FILE
#
# The output goes to base/unmerged/answer, as NUL-terminated fields. Git runs in a new, empty repository, with a
# copy of the refs and the objects of the real one. No configuration or hook that a tool wrote is read.

set -euo pipefail
shopt -s inherit_errexit nullglob
export LC_ALL=C GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null GIT_NO_REPLACE_OBJECTS=1
OWN=$PWD/base/unmerged REPO=$PWD/tree/$2
# Matches the reflog entries of the commands that create a commit.
CREATES_COMMIT='^(commit|merge|cherry-pick|revert|rebase|pull|am)'

die() {
  echo "$*" >&2
  exit 1
}

# A tool may have left a named pipe among the objects, which would block git forever.
git() { timeout 20 git "$@"; }

open_repository() {
  rm -rf "$OWN/git"
  git init --quiet --bare --template= --object-format="$1" "$OWN/git"
  cd "$REPO"
  # find fails if one of these names does not exist, which is harmless.
  find HEAD packed-refs refs shallow logs worktrees -type f -size -64M ! -name index \
    -exec cp --parents --target-directory="$OWN/git" {} + 2>/dev/null || true
  cd "$OWN/git"
  export GIT_DIR=$PWD GIT_OBJECT_DIRECTORY=$REPO/objects
}

# tips prints "COMMIT NAME" for each branch, stash entry, tag and detached commit that may hold work.
tips() {
  local log
  git for-each-ref --format='%(objectname) %(refname)' refs/heads
  if [[ -f logs/refs/stash ]]; then
    tac logs/refs/stash | awk '{ print $2, "refs/stash@{" NR - 1 "}" }'
  else
    git for-each-ref --format='%(objectname) refs/stash@{0}' refs/stash
  fi
  tags_off_branches | tee tagged
  {
    cut -d' ' -f1 tagged
    find logs/refs/heads -type f -exec cut -d' ' -f2 {} + 2>/dev/null || true
  } | sort -u >accounted-for
  for log in logs/HEAD worktrees/*/logs/HEAD; do
    [[ ! -f $log ]] || detached_commits <"$log"
  done | sort -u | comm -23 - accounted-for | sed -E 's|^(.{12}).*|& detached/\1|'
}

# tags_off_branches prints one tag for each commit that the run created and that is on no branch. Tags that came with the
# clone are left out.
tags_off_branches() {
  { cat logs/HEAD worktrees/*/logs/HEAD 2>/dev/null || true; } |
    awk -F'\t' -v creates="$CREATES_COMMIT" '$2 ~ creates { split($1, id, " "); print id[2] }' |
    git rev-list --ignore-missing --stdin --not --branches -- | sort >on-no-branch
  git for-each-ref --format='%(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end) %(refname)' refs/tags |
    sort -u -k1,1 | join - on-no-branch
}

# detached_commits reads a reflog of HEAD. It prints each commit that was created there, if HEAD is still at the commit or
# a checkout moved away from it. A commit that was amended, rebased or reset away is not printed.
detached_commits() {
  awk -F'\t' -v creates="$CREATES_COMMIT" '
    { split($1, id, " ") }
    index($2, "checkout: moving from " id[1] " to ") == 1 { left[id[1]] = 1 }
    $2 ~ creates { made[id[2]] = 1 }
    { delete left[id[2]] }
    END { left[id[2]] = 1; for (commit in left) if (commit in made) print commit }'
}

# is_untouched reports whether the only branch is checked out, and nothing was committed or stashed. Most runs leave it so.
is_untouched() {
  [[ ! -e logs/refs/stash && ! -e worktrees && $(git for-each-ref --format='%(HEAD)' refs/heads refs/stash) == '*' ]] &&
    ! grep -qsaE $'\t'"${CREATES_COMMIT#^}" logs/HEAD
}

list() {
  local upstream commit name base
  if is_untouched; then return; fi
  {
    echo "$1"
    git for-each-ref --format='%(objectname)' refs/remotes
    [[ ! -f shallow ]] || cat shallow
  } | git cat-file --batch-check='%(objecttype) %(objectname)' | sed -n 's/^commit //p' | sort -u >upstream
  mapfile -t upstream <upstream
  tips | { grep -aE '^[0-9a-f]{40,64} ' || true; } >named
  cut -d' ' -f1 named | git rev-list --ignore-missing --stdin --not HEAD "${upstream[@]}" -- >commits
  { grep -aFf commits named || true; } | while read -r commit name; do
    base=$(git merge-base "$commit" "${upstream[@]}" 2>/dev/null || git hash-object -t tree /dev/null)
    printf '%s\0' "$name" "$commit" "$base"
  done
}

changes() {
  {
    git diff-tree -r -z --no-renames "$2" "$1"
    # The third parent of a stash entry has the untracked files.
    if [[ ${3-} == stash ]] && git cat-file -e "$1^3" 2>/dev/null; then
      git diff-tree -r -z --root --no-commit-id "$1^3"
    fi
  } | sed -zE 'N; s/^:\S+ (\S+) \S+ (\S+) \S+\x00/\1 \2\t/'
}

patch() {
  local bytes
  cat >changed
  bytes=$(sed -zE 's/^\S+ (\S+)\t.*/\1/' changed | tr '\0' '\n' | git cat-file --batch-check='%(objectsize)' |
    awk 'NF == 1 { sum += $1 } END { printf "%.0f", sum }')
  ((bytes <= $2)) || die "there is no room for its $bytes bytes"
  git read-tree "$1"
  git update-index -z --index-info <changed 2>refused
  [[ ! -s refused ]] || die "git does not take the name of one of its files"
  git diff-index --cached --patch --binary --find-renames "$1" >>"$OWN/$3"
}

: >"$OWN/answer"
[[ -d $REPO/objects ]] || exit 0 # a tool has removed the repository
open_repository "$1"
"${@:3}" >"$OWN/answer"
