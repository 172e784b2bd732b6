#!/usr/bin/env bash
# Makes the patch of a run's repository. The working directory holds two directories: tree, which is the
# run's workspace, and base, which no tool can reach. From tree/.git the script reads only the names in the
# index, and never the configuration or a hook.
#
#   patch.sh survey [PATH...]   lists the submodules, the files added with git add, and each PATH that the commit lacks
#   patch.sh compare            lists the files of the checkout, and which of them are changed or deleted
#   patch.sh patch BYTES        writes base/changes.patch, and splits it into base/pieces if it has more than BYTES
#
# Each function writes NUL-terminated fields to base/answer. patch reads such fields: +PATH or -PATH for each change.

set -euo pipefail
shopt -s inherit_errexit
# The image's own configuration could name a filter, which would put an LFS pointer in place of the work.
export LC_ALL=C GIT_CONFIG_NOSYSTEM=1
BASE=$PWD/base
cd tree
export GIT_DIR=$BASE/git GIT_WORK_TREE=$PWD

survey() {
  local path
  if [[ -f $GIT_DIR/gitlinks ]]; then
    sed -z 's/^/submodule\x00/' "$GIT_DIR/gitlinks"
  else # release 0.1.0 made the clone
    git ls-tree -r -z refs/cloned | sed -zn 's/^160000 [^\t]*\t/submodule\x00/p'
  fi
  for path; do
    git cat-file -e "refs/cloned:$path" 2>/dev/null || printf 'absent\0%s\0' "$path"
  done
  # A tool may have removed or corrupted the index. Added files that a .gitignore matches are then reported as ignored.
  if [[ -f .git/index ]]; then
    { GIT_INDEX_FILE=$PWD/.git/index git diff-index --cached -z --name-only --diff-filter=A refs/cloned 2>/dev/null || true; } |
      sed -z 's/^/added\x00/'
  fi
}

compare() {
  git ls-files -z -t --cached --modified --deleted | sed -z 's/ /\x00/'
}

patch() {
  export GIT_INDEX_FILE=$BASE/index
  rm -rf "$GIT_INDEX_FILE.lock" "$BASE/pieces"
  cat >"$BASE/changed"
  # cloned.index has no file's size or times, so git reads each changed file. Release 0.1.0 did not write that index.
  cp "$GIT_DIR/cloned.index" "$GIT_INDEX_FILE" 2>/dev/null || git read-tree refs/cloned
  sed -zn 's/^-//p' "$BASE/changed" >"$BASE/removed"
  sed -zn 's/^+//p' "$BASE/changed" >"$BASE/written"
  # git add is avoided, as it would run git in a nested repository, with whatever configuration a tool has left there.
  [[ ! -s $BASE/removed ]] || git update-index -z --force-remove --stdin <"$BASE/removed"
  git update-index -z --add --remove --stdin <"$BASE/written"
  git diff-index --cached --patch --binary --find-renames refs/cloned >"$BASE/changes.patch"
  git diff-index --cached -z --name-status --find-renames refs/cloned | tee "$BASE/patched"
  # Git silently skips some names, such as .GIT. Report each with the status "!".
  comm -z -23 <(sort -z "$BASE/written") <(sort -z "$BASE/patched") >"$BASE/unpatched"
  [[ ! -s $BASE/unpatched ]] || comm -z -23 "$BASE/unpatched" <(git ls-files -z | sort -z) | sed -z 's/^/!\x00/'

  if (($(stat -c %s "$BASE/changes.patch") > $1)); then
    mkdir "$BASE/pieces"
    csplit --quiet --elide-empty-files --digits 9 --prefix "$BASE/pieces/" "$BASE/changes.patch" '/^diff --git /' '{*}'
  fi
}

"$@" >"$BASE/answer"
