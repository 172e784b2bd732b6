#!/usr/bin/env bash
# Prints every path that the index or any commit of a repository has, each ending in NUL.
#
#   history.sh GIT_DIR
#
# Git runs in a new, empty repository that borrows only the objects and the index of GIT_DIR. So git reads none of
# the configuration or hooks in GIT_DIR, and does not check who owns it.

set -euo pipefail
export LC_ALL=C GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null
repo=$PWD/$1
own=$(mktemp -d)
trap 'rm -rf "$own"' EXIT
cd "$own"

# Git silently skips objects that it cannot read, so fail here if there are any.
ls -R "$repo/objects/" >/dev/null
for file in "$repo"/objects/pack/*.{idx,pack}; do [[ ! -e $file || -r $file ]]; done

format=$(git config --file "$repo/config" extensions.objectFormat || echo sha1)
git init --quiet --template= --object-format="$format"
[[ ! -f $repo/shallow ]] || cp "$repo/shallow" .git/
export GIT_OBJECT_DIRECTORY=$repo/objects
{
  GIT_INDEX_FILE=$repo/index git ls-files -z
  git cat-file --batch-all-objects --unordered --batch-check='%(objecttype) %(objectname)' | sed -n 's/^commit //p' |
    git diff-tree --stdin -r -c --root --name-only --no-renames --no-commit-id -z
} | sort -zu
