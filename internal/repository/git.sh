#!/usr/bin/env bash
# What is done with a run's repository. It starts in a directory with two others: tree, which is the
# run's workspace, and base, which no tool can reach. After the clone, nothing in tree/.git is read.
#
#   git.sh mark [MOUNT...]                  notes what the workspace holds before the first tool runs
#   git.sh patch [PATH...]                  writes base/changes.patch, less the paths that the commit lacks

set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
BASE=$PWD/base
cd tree

use_base() { export GIT_DIR=$BASE/git GIT_WORK_TREE=$PWD; }

# snapshot [PATH...] prints a tree of the workspace as it is, less those paths and what .gitignore names.
snapshot() {
  local left_out scope file
  rm -f "$GIT_DIR/index.lock"
  # To look at a submodule, git would run there, under whatever configuration a tool has left.
  mapfile -d '' left_out < <(git ls-files --stage -z | sed -zn 's/^160000 [^\t]*\t//p')
  left_out+=("$@")
  scope=(. "${left_out[@]/#/:(exclude,literal)}")

  # Not git add, which refuses even to leave out a path that is below a link or in a submodule.
  git diff-files -z --name-only --diff-filter=D -- "${scope[@]}" | git update-index -z --force-remove --stdin
  # What has become a pipe, a socket or a repository is gone too, as far as a patch can say.
  git diff-files -z --name-only -- "${scope[@]}" | while IFS= read -rd '' file; do
    [[ -f $file || -L $file ]] || printf '%s\0' "$file"
  done | git update-index -z --force-remove --stdin
  git diff-files -z --name-only -- "${scope[@]}" | git update-index -z --stdin
  # A repository inside this one is listed with a final slash, and cannot be part of a patch.
  git ls-files -z --others --exclude-standard -- "${scope[@]}" | sed -z '\|/$|d' | git update-index -z --add --replace --stdin
  git write-tree
}

mark() {
  local tree
  use_base
  tree=$(snapshot "$@")
  git update-ref refs/marked "$tree"
}

patch() {
  local path left_out=() final
  use_base
  for path; do
    git cat-file -e "refs/cloned:$path" 2>/dev/null || left_out+=("$path")
  done
  final=$(snapshot "${left_out[@]}")

  # The patch applies to the commit, but takes only the files that have changed since the mark.
  export GIT_INDEX_FILE=$BASE/index
  rm -f "$GIT_INDEX_FILE.lock"
  git read-tree refs/cloned
  git diff-tree -r --no-renames refs/marked "$final" |
    sed -E 's/^:[0-7]+ ([0-7]+) [0-9a-f]+ ([0-9a-f]+) [A-Z]\t/\1 \2\t/' | git update-index --index-info
  git diff-index --cached --patch --binary --find-renames refs/cloned >"$BASE/changes.patch"
}

"$@"
