#!/usr/bin/env bash
# Removes hidden files from one repository in the workspace. The working directory is as for clone.sh.
#
#   hide.sh list FORMAT DIR GIT_DIR   writes base/clone/paths: every file in the index or in any commit,
#                                     and base/clone/links: each symbolic link in the index, with its target;
#                                     makes git ignore the patterns in base/clone/ignored
#   hide.sh hide FORMAT DIR GIT_DIR   after list, removes the one or more files in base/clone/hidden, and makes git skip the
#                                     patterns in base/clone/sparse and ignore those in base/clone/ignored
#
# Tools may already have changed the repository. So git runs in a new, empty repository, which uses only
# the objects and the index of the real one. No configuration or hook that a tool wrote is read.

set -euo pipefail
shopt -s inherit_errexit nullglob
export LC_ALL=C GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null
TREE=$PWD/tree LISTS=$PWD/base/clone
DIR=$3 REPO=$TREE/$4
VERSIONS=$LISTS/versions-$(sha256sum <<<"$4" | cut -c-16)

die() {
  echo "$*" >&2
  exit 1
}

open_repository() {
  local link
  link=$(find "$REPO" -path '*/hooks/*' -prune -o -type l -print -quit)
  [[ -z $link ]] || die "${link#"$TREE/"} is a link."
  rm -rf "$LISTS/git"
  git init --quiet --template= --object-format="$1" "$LISTS/git"
  export GIT_DIR=$LISTS/git/.git GIT_OBJECT_DIRECTORY=$REPO/objects GIT_INDEX_FILE=$REPO/index
  [[ ! -f $REPO/shallow ]] || cp "$REPO/shallow" "$GIT_DIR/"
  for link in "$REPO"/sharedindex.*; do cp "$link" "$GIT_DIR/"; done
  cd "$TREE/$DIR" 2>/dev/null || cd "$LISTS/git"
  export GIT_WORK_TREE=$PWD
}

list() {
  local link
  git ls-files --stage -z >"$VERSIONS.staged"
  git cat-file --batch-all-objects --unordered --batch-check='%(objecttype) %(objectname)' | sed -n 's/^commit //p' |
    git diff-tree --stdin -r -c --root --raw --no-renames --no-commit-id --no-abbrev -z >"$VERSIONS.committed"
  { cut -z -f2- "$VERSIONS.staged" && sed -zn '/^:/{n;p}' "$VERSIONS.committed"; } | sort -zu >"$LISTS/paths"
  sed -zn '/^120000 /s/^[^\t]*\t//p' "$VERSIONS.staged" | while IFS= read -rd '' link; do
    printf '%s\0' "$link"
    realpath -z --canonicalize-missing --relative-to="$TREE" -- "$link"
  done >"$LISTS/links"
  ignore_paths # most repositories have no hidden file, and then need no call of hide
}

ignore_paths() {
  mkdir -p "$REPO/info"
  cat "$LISTS/ignored" >"$REPO/info/hidden"
  configure core excludesFile "$(realpath --canonicalize-missing --relative-to="$TREE/$DIR" "$REPO/info/hidden")"
}

# staged and committed print "MODE ID //PATH/" and a NUL for each file that list found. No path contains "//", so a search for
# "//NAME/" finds exactly the files at or below NAME.
staged() { sed -zE 's|^(\S+ \S+) [0-3]\t(.*)|\1 //\2/|' "$VERSIONS.staged"; }
committed() {
  sed -zE '/^:/!d; N; s|^:+([0-7]{6} )+([0-7]{6}) ([0-9a-f]{40,} )+([0-9a-f]{40,}) [A-Z]+\x00(.*)|\2 \4 //\5/|; /^000000/d' "$VERSIONS.committed"
}

# blobs [-v] prints the ids of the regular files on its input that are hidden, or with -v of the others.
blobs() { tr '\n\0' '?\n' | { grep -aF "$@" -f "$LISTS/hidden" || (($? == 1)); } | sed -nE 's/^100[0-7]{3} (\S+) .*/\1/p' | sort -u; }

# staged_versions prints every version of the files that the index has.
staged_versions() {
  staged | tr '\n\0' '?\n' | cut -d' ' -f3- >"$LISTS/staged"
  tr '\n\0' '?\n' <"$VERSIONS" >"$LISTS/lines"
  { grep -aF -f "$LISTS/staged" "$LISTS/lines" || (($? == 1)); } | tr '\n' '\0'
}

hide() {
  ignore_paths
  skip_paths
  { staged && committed; } | sort -zu >"$VERSIONS"
  # Content that a visible file has, or once had, is not secret, and git needs it for that file.
  { staged_versions | blobs -v && git hash-object /dev/null; } | sort -u >"$LISTS/visible"
  blobs <"$VERSIONS" | comm -23 - "$LISTS/visible" >"$LISTS/blobs"
  [[ -s $LISTS/blobs ]] || return 0
  remove_lfs_objects
  remove_from_packs
  replace_blobs
  refuse_merges
}

# skip_paths sets up a sparse checkout without the hidden files, so that git neither reads nor writes them on any branch.
# A path is never unskipped, because git could then write the stand-in over the real file.
skip_paths() {
  local sparse=$REPO/info/sparse-checkout
  [[ -s $sparse ]] || echo '/*' >"$sparse"
  sed 's/^/!/' "$LISTS/sparse" >>"$sparse"
  configure core sparseCheckout true
  configure core sparseCheckoutCone false
  configure sparse expectFilesOutsideOfPatterns true
  rm -f "$GIT_INDEX_FILE.lock"
  git ls-files -z --stage --cached --ignored --exclude-from="$LISTS/sparse" | sed -znE 's/^\S+ \S+ 0\t//p' |
    git update-index -z --skip-worktree --stdin
}

# configure SECTION KEY VALUE appends to the repository's configuration. git config would replace the file, and so remove
# the read-only mount that protects it.
configure() {
  [[ $(git config --file "$REPO/config" "$1.$2") == "$3" ]] ||
    printf '[%s]\n\t%s = "%s"\n' "$1" "$2" "$(sed -z 's/[\\"]/\\&/g; s/\n/\\n/g' < <(printf %s "$3"))" >>"$REPO/config"
}

remove_lfs_objects() {
  local id
  [[ -d $REPO/lfs/objects ]] || return 0
  git cat-file --batch <"$LISTS/blobs" | sed -nE 's/^oid sha256:([0-9a-f]{64})$/\1/p' | while read -r id; do
    rm -f "$REPO/lfs/objects/${id:0:2}/${id:2:2}/$id"
  done
}

# remove_from_packs has git write each pack again, as a delta may be based on a hidden blob.
remove_from_packs() {
  local index old=()
  for index in "$REPO"/objects/pack/*.idx; do
    git show-index <"$index" | cut -d' ' -f2 | sort >"$LISTS/packed"
    [[ $(comm -12 "$LISTS/packed" "$LISTS/blobs") ]] || continue
    comm -23 "$LISTS/packed" "$LISTS/blobs" | git pack-objects --quiet --non-empty --window=0 --delta-base-offset "$REPO/objects/pack/pack" >/dev/null
    old+=("${index%.idx}".* "$REPO"/objects/pack/multi-pack-index*)
  done
  rm -rf "${old[@]}"
}

# replace_blobs stores a stand-in, a line of text, under the ID of each hidden blob. Trees and commits keep their IDs. Git
# can commit only if an object exists for each ID, and the ref in refs/replace stops git from checking the stand-in's
# hash.
replace_blobs() {
  local id stand_in texts=$GIT_DIR/texts
  mkdir -p "$texts" "$REPO/refs/replace"
  # Each stand-in has its own text. Equal texts would merge without a conflict, and git would commit the text as the file.
  while read -r id; do
    echo "[The policy hides the content of this file, version ${id:0:12}.]" >"$texts/$id"
    echo "$texts/$id"
  done <"$LISTS/blobs" | GIT_OBJECT_DIRECTORY=$GIT_DIR/objects git hash-object -w --no-filters --stdin-paths >"$LISTS/stand-ins"
  cp -Rf "$GIT_DIR"/objects/?? "$REPO/objects/"
  paste "$LISTS/blobs" "$LISTS/stand-ins" | while read -r id stand_in; do
    install -D -m 444 "$GIT_DIR/objects/${stand_in:0:2}/${stand_in:2}" "$REPO/objects/${id:0:2}/${id:2}"
    echo "$stand_in" >"$REPO/refs/replace/$id"
  done
  : >"$REPO/info/stand-ins" # tells the sandbox that this repository has stand-ins
}

# refuse_merges makes a merge fail, before it writes anything, if both sides have changed a hidden file. Git would
# otherwise merge the stand-ins, and with -X ours or -X theirs commit a stand-in as the file. The merge fails because the
# driver has no command.
refuse_merges() {
  local driver=for-a-hidden-file-that-both-sides-changed
  configure "merge.$driver" name 'refuses to merge a file that the policy hides'
  sed -E "s/\\\\ /[[:space:]]/g; s|.*|& merge=$driver\\n&/** merge=$driver|" "$LISTS/sparse" >>"$REPO/info/attributes"
}

rm -f "$LISTS/paths" "$LISTS/links"
[[ -d $REPO/objects ]] || exit 0 # a tool has removed the repository
open_repository "$2"
"$1"
