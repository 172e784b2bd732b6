#!/usr/bin/env bash
# Takes hidden files out of one repository in the workspace. It starts beside tree and base, as clone.sh does.
#
#   hide.sh list FORMAT DIR GIT_DIR   writes base/clone/paths: all that the index or any commit has,
#                                     and base/clone/links: each link of the index, and where it leads
#   hide.sh hide FORMAT DIR GIT_DIR   after list, hides base/clone/hidden, and has git skip the patterns
#                                     of base/clone/sparse and ignore those of base/clone/ignored
#
# Tools may have had the repository already. So git runs in an empty one of ours, which borrows only
# the objects and the index: no configuration or hook of theirs is read.

set -euo pipefail
shopt -s inherit_errexit nullglob
export LC_ALL=C GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null
TREE=$PWD/tree NOTES=$PWD/base/clone
DIR=$3 REPO=$TREE/$4
VERSIONS=$NOTES/versions-$(sha256sum <<<"$4" | cut -c-16)

die() {
  echo "$*" >&2
  exit 1
}

borrow() {
  local link
  link=$(find "$REPO" -path '*/hooks/*' -prune -o -type l -print -quit)
  [[ -z $link ]] || die "${link#"$TREE/"} is a link."
  rm -rf "$NOTES/git"
  git init --quiet --template= --object-format="$1" "$NOTES/git"
  export GIT_DIR=$NOTES/git/.git GIT_OBJECT_DIRECTORY=$REPO/objects GIT_INDEX_FILE=$REPO/index
  [[ ! -f $REPO/shallow ]] || cp "$REPO/shallow" "$GIT_DIR/"
  for link in "$REPO"/sharedindex.*; do cp "$link" "$GIT_DIR/"; done
  cd "$TREE/$DIR" 2>/dev/null || cd "$NOTES/git"
  export GIT_WORK_TREE=$PWD
}

# These print "MODE ID //PATH/" for each file, ending in NUL. No path holds "//", so a search for
# "//NAME/" finds just what is at or below NAME.
staged() { git ls-files --stage -z | sed -zE 's|^(\S+ \S+) [0-3]\t(.*)|\1 //\2/|'; }
committed() {
  git cat-file --batch-all-objects --unordered --batch-check='%(objecttype) %(objectname)' | sed -n 's/^commit //p' |
    git diff-tree --stdin -r -c --root --raw --no-renames --no-commit-id --no-abbrev -z |
    sed -zE '/^:/!d; N; s|^:+([0-7]{6} )+([0-7]{6}) ([0-9a-f]{40,} )+([0-9a-f]{40,}) [A-Z]+\x00(.*)|\2 \4 //\5/|; /^000000/d'
}

list() {
  local link
  { staged && committed; } | sort -zu >"$VERSIONS"
  sed -zE 's|^\S+ \S+ //(.*)/$|\1|' "$VERSIONS" | sort -zu >"$NOTES/paths"
  staged | sed -znE 's|^120000 \S+ //(.*)/$|\1|p' | while IFS= read -rd '' link; do
    printf '%s\0' "$link"
    realpath -z --canonicalize-missing --relative-to="$TREE" -- "$link"
  done >"$NOTES/links"
}

# blobs [-v] prints the ids of the regular files on its input that are hidden, or with -v of the others.
blobs() { tr '\n\0' '?\n' | { grep -aF "$@" -f "$NOTES/hidden" || (($? == 1)); } | sed -nE 's/^100[0-7]{3} (\S+) .*/\1/p' | sort -u; }

# staged_versions prints every version of the files that the index has.
staged_versions() {
  staged | tr '\n\0' '?\n' | cut -d' ' -f3- >"$NOTES/staged"
  tr '\n\0' '?\n' <"$VERSIONS" >"$NOTES/lines"
  { grep -aF -f "$NOTES/staged" "$NOTES/lines" || (($? == 1)); } | tr '\n' '\0'
}

hide() {
  skip_paths
  [[ -s $NOTES/hidden ]] || return 0 # with no pattern, grep would not read its input
  # What a visible file of the checkout holds, or once held, is no secret, and git needs it for that file.
  { staged_versions | blobs -v && git hash-object /dev/null; } | sort -u >"$NOTES/visible"
  blobs <"$VERSIONS" | comm -23 - "$NOTES/visible" >"$NOTES/blobs"
  [[ -s $NOTES/blobs ]] || return 0
  remove_lfs_objects
  remove_from_packs
  put_stand_ins
  refuse_merges
}

# skip_paths makes a sparse checkout without the hidden files, so that git neither reads nor writes them
# on any branch. A path stays skipped for good, or git could write the stand-in over the real file.
skip_paths() {
  local sparse=$REPO/info/sparse-checkout
  mkdir -p "$REPO/info"
  cat "$NOTES/ignored" >"$REPO/info/hidden"
  configure core excludesFile "$(realpath --canonicalize-missing --relative-to="$TREE/$DIR" "$REPO/info/hidden")"
  [[ -s $NOTES/sparse ]] || return 0
  [[ -s $sparse ]] || echo '/*' >"$sparse"
  sed 's/^/!/' "$NOTES/sparse" >>"$sparse"
  configure core sparseCheckout true
  configure core sparseCheckoutCone false
  configure sparse expectFilesOutsideOfPatterns true
  rm -f "$GIT_INDEX_FILE.lock"
  git ls-files -z --stage --cached --ignored --exclude-from="$NOTES/sparse" | sed -znE 's/^\S+ \S+ 0\t//p' |
    git update-index -z --skip-worktree --stdin
}

# configure SECTION KEY VALUE appends. Git would replace the file, which lifts the mount that protects it.
configure() {
  [[ $(git config --file "$REPO/config" "$1.$2") == "$3" ]] ||
    printf '[%s]\n\t%s = "%s"\n' "$1" "$2" "$(sed -z 's/[\\"]/\\&/g; s/\n/\\n/g' < <(printf %s "$3"))" >>"$REPO/config"
}

remove_lfs_objects() {
  local id
  [[ -d $REPO/lfs/objects ]] || return 0
  git cat-file --batch <"$NOTES/blobs" | sed -nE 's/^oid sha256:([0-9a-f]{64})$/\1/p' | while read -r id; do
    rm -f "$REPO/lfs/objects/${id:0:2}/${id:2:2}/$id"
  done
}

# remove_from_packs has git write each pack again, as a delta may be based on a hidden blob.
remove_from_packs() {
  local index old=()
  for index in "$REPO"/objects/pack/*.idx; do
    git show-index <"$index" | cut -d' ' -f2 | sort >"$NOTES/packed"
    [[ $(comm -12 "$NOTES/packed" "$NOTES/blobs") ]] || continue
    comm -23 "$NOTES/packed" "$NOTES/blobs" | git pack-objects --quiet --non-empty --window=0 --delta-base-offset "$REPO/objects/pack/pack" >/dev/null
    old+=("${index%.idx}".* "$REPO"/objects/pack/multi-pack-index*)
  done
  rm -rf "${old[@]}"
}

# put_stand_ins leaves trees and commits, and so their ids, as they are. Git commits only if an object
# of each id exists, and the replacement keeps it from checking that object's hash.
put_stand_ins() {
  local id stand_in texts=$GIT_DIR/texts
  mkdir -p "$texts" "$REPO/refs/replace"
  # Each has its own text. Equal ones would merge without a conflict, and so be committed as the file.
  while read -r id; do
    echo "[The policy hides the content of this file, version ${id:0:12}.]" >"$texts/$id"
    echo "$texts/$id"
  done <"$NOTES/blobs" | GIT_OBJECT_DIRECTORY=$GIT_DIR/objects git hash-object -w --no-filters --stdin-paths >"$NOTES/stand-ins"
  cp -Rf "$GIT_DIR"/objects/?? "$REPO/objects/"
  paste "$NOTES/blobs" "$NOTES/stand-ins" | while read -r id stand_in; do
    install -D -m 444 "$GIT_DIR/objects/${stand_in:0:2}/${stand_in:2}" "$REPO/objects/${id:0:2}/${id:2}"
    echo "$stand_in" >"$REPO/refs/replace/$id"
  done
  : >"$REPO/info/stand-ins" # the sandbox looks for it
}

# refuse_merges has git stop, before it writes anything, where both sides have changed a hidden file. It would
# merge the stand-ins, and with -X ours or -X theirs commit one as the file. Git stops at a driver that has no command.
refuse_merges() {
  local driver=for-a-hidden-file-that-both-sides-changed
  configure "merge.$driver" name 'refuses to merge a file that the policy hides'
  sed -E "s/\\\\ /[[:space:]]/g; s|.*|& merge=$driver\\n&/** merge=$driver|" "$NOTES/sparse" >>"$REPO/info/attributes"
}

rm -f "$NOTES/paths" "$NOTES/links"
[[ -d $REPO/objects ]] || exit 0 # a tool has removed the repository
borrow "$2"
"$1"
