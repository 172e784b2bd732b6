#!/usr/bin/env bash
# Turns a run's patch into a commit, and pushes it. Git runs in base/git, which no tool can reach, and reads
# nothing from the workspace.
#
#   publish.sh tree                          prints the tree of the latest patch
#   publish.sh cloned                        prints the tree of the cloned commit
#   publish.sh changes PARENT TREE           lists the differences, then the links of TREE, then the files that have a filter
#   publish.sh show PARENT TREE BYTES        writes the start of the diff
#   publish.sh commit PARENT TREE NAME EMAIL TIME   reads a message, and prints the commit
#   publish.sh move TREE TIP                 prints the tree that results if the change is made on TIP, or nothing for a conflict
#   publish.sh refs URL [BRANCH...]          lists the server's HEAD, and those of the branches that it has
#   publish.sh inspect URL BASE BRANCH PARENT [COMMIT]   fetches both branches, and says how they relate to PARENT
#   publish.sh conflicts COMMIT TIP          prints yes or no
#   publish.sh push URL BRANCH COMMIT [TIP]  pushes, if the branch is still at TIP, or without TIP still does not exist
#
# Lists go to base/publish-answer, as NUL-terminated fields.

set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null GIT_ALLOW_PROTOCOL=http:https
export GIT_TERMINAL_PROMPT=0 GIT_HTTP_LOW_SPEED_LIMIT=1 GIT_HTTP_LOW_SPEED_TIME=120
unset NO_PROXY no_proxy # nothing listens inside the sandbox
BASE=$PWD/base ANSWER=$PWD/base/publish-answer
export GIT_DIR=$BASE/git
cd "$GIT_DIR"
# The proxy's bundle has the image's authorities. Curl would parse them again from their directory, for each connection.
if [[ ${GIT_SSL_CAINFO-} ]]; then
  export GIT_SSL_CAPATH=$BASE/no-authorities
  [[ -d $GIT_SSL_CAPATH ]] || mkdir "$GIT_SSL_CAPATH"
fi
# Only a git that was killed can have left these.
rm -f shallow.lock refs/remote/*.lock "$BASE/publish-index.lock"

# Garbage collection would go on after the call has ended.
git() { command git -c gc.auto=0 -c maintenance.auto=false -c core.hooksPath=/dev/null "$@"; }

tree() { GIT_INDEX_FILE=$BASE/index git write-tree; }

cloned() { git rev-parse 'refs/cloned^{tree}'; }

changes() {
  local entry
  export GIT_INDEX_FILE=$BASE/publish-index
  git read-tree "$2"
  {
    git diff-tree -r -z --raw --no-renames "$1" "$2"
    git ls-tree -r -z "$2" | sed -zn 's/^120000 blob //p' | while IFS= read -rd '' entry; do
      printf 'link %s\0%s\0' "$(git cat-file blob "${entry%%$'\t'*}" | tr -d '\0')" "${entry#*$'\t'}"
    done
    git diff-tree -r -z --name-only --no-renames --diff-filter=d "$1" "$2" | git check-attr --cached -z --stdin filter |
      sed -znE 'N; N; s/^(.*)\x00filter\x00(.*)$/filter \2\x00\1/; /^filter unspecified\x00/!p'
  } >"$ANSWER"
}

show() {
  local texts=()
  git diff-tree --patch --stat=120 --find-renames "$1" "$2" >"$ANSWER"
  if grep -qa '^Binary files ' "$ANSWER"; then mapfile -d '' texts < <(texts_taken_for_binary "$1" "$2"); fi
  if ((${#texts[@]})); then
    {
      git diff-tree --stat=120 --find-renames "$1" "$2"
      git diff-tree --patch --find-renames "$1" "$2" -- "${texts[@]/#/:(exclude,literal)}"
      git diff-tree --patch --text --no-renames "$1" "$2" -- "${texts[@]/#/:(literal)}" | sed 's/\x00/␀/g'
    } >"$ANSWER"
  fi
  truncate --size="<$3" "$ANSWER"
}

# texts_taken_for_binary PARENT TREE lists the files, among the first 200 that git calls binary, whose only odd byte is NUL.
# One NUL in a comment keeps a script out of a diff, and the script still runs.
texts_taken_for_binary() {
  local path odd
  git diff-tree -r -z --numstat --no-renames --diff-filter=d "$1" "$2" | sed -zn 's/^-\t-\t//p' | sed -zn '1,200p' |
    while IFS= read -rd '' path; do
      odd=$(git cat-file blob "$2:$path" | tr -dc '\001-\006\016-\032' | wc -c)
      if ((odd == 0)); then printf '%s\0' "$path"; fi
    done
}

commit() {
  export GIT_{AUTHOR,COMMITTER}_NAME="$3" GIT_{AUTHOR,COMMITTER}_EMAIL="$4" GIT_{AUTHOR,COMMITTER}_DATE="@$5 +0000"
  git commit-tree -p "$1" "$2"
}

# move gives both sides the cloned commit as their parent, as git before 2.40 cannot be told the merge base.
move() {
  local ours theirs merged
  ours=$(commit refs/cloned "$1" move move@invalid 1 </dev/null)
  theirs=$(commit refs/cloned "$2^{tree}" move move@invalid 1 </dev/null)
  if merged=$(git merge-tree --write-tree --no-messages "$theirs" "$ours"); then
    printf '%s\0' "$merged"
  else
    (($? == 1))
  fi >"$ANSWER"
}

refs() {
  local url=$1
  shift
  git ls-remote --symref -- "$url" HEAD "${@/#/refs/heads/}" | tr '\t\n' '\0\0' >"$ANSWER"
}

inspect() {
  local url=$1 parent=$4 own=${5-} listed base branch depth wanted=() ranges=()
  listed=$(git ls-remote --symref -- "$url" HEAD "refs/heads/$2" "refs/heads/$3")
  base=$(tip_of "$2" "$listed") branch=$(tip_of "$3" "$listed")
  if [[ $base && ($base != "$parent" || $branch) ]]; then
    wanted=("+refs/heads/$2:refs/remote/base") ranges=("$parent...refs/remote/base")
    [[ -z $branch ]] || wanted+=("+refs/heads/$3:refs/remote/branch") ranges+=(refs/remote/base..refs/remote/branch)
    # The copy has one commit. It gets only as much history as it takes to tell what each side lacks.
    for depth in 50 1000 2147483647; do
      git fetch --quiet --no-tags --no-recurse-submodules --depth "$depth" -- "$url" "${wanted[@]}"
      reaches_cut "${ranges[@]}" || break
    done
    base=$(git rev-parse refs/remote/base)
    [[ -z $branch ]] || branch=$(git rev-parse refs/remote/branch)
  fi
  {
    sed -n 's|^ref: refs/heads/\(.*\)\tHEAD$|default \1|p' <<<"$listed"
    [[ -z $base ]] || echo "base $base $(git rev-list --left-right --count "$parent...$base")"
    if [[ $base && $branch ]]; then
      describe tip -1 "$branch"
      describe own "$base..$branch"
      if [[ $own ]] && git merge-base --is-ancestor "$own" "$branch"; then echo "holds $own"; fi
    fi
  } | tr '\n' '\0' >"$ANSWER"
}

# tip_of BRANCH LIST compares whole names, as ls-remote also lists refs that only end in its pattern.
tip_of() {
  local id name
  while IFS=$'\t' read -r id name; do
    if [[ $name == "refs/heads/$1" && $id != ref:* ]]; then echo "$id"; fi
  done <<<"$2"
}

# reaches_cut RANGE... reports whether a range has a commit whose parents were not fetched.
reaches_cut() {
  local range
  [[ -s shallow ]] || return 1
  for range; do
    if grep -qFx -f shallow <<<"$(git rev-list "$range")"; then return 0; fi
  done
  return 1
}

describe() {
  git log --no-mailmap --format="$1 %H%x09%T%x09%P%x09%ce%x09%(trailers:key=Gatehouse-Tree,valueonly,unfold,separator=%x2C)" "${@:2}" --
}

conflicts() {
  if git merge-tree --write-tree "$1" "$2" >/dev/null; then echo no; else (($? == 1)) && echo yes; fi
}

push() {
  git push --quiet --porcelain --no-verify --force-with-lease="refs/heads/$2:${4-}" -- "$1" "$3:refs/heads/$2"
}

"$@"
