#!/bin/sh
# Runs git with the sandbox's hidden and protected paths ignored, if they are untracked. Git would fail to
# read a hidden file, and to remove a protected file or a placeholder.

# The sandbox fills these in: the real git, and absolute paths, one per line.
real_git='' hidden_paths='' protected_paths=''

# Git's own options come before the subcommand.
option_count=0 takes_value='' subcommand=''
for subcommand; do
  case $takes_value$subcommand in
  -C | -c | --git-dir | --work-tree | --namespace | --config-env) takes_value=-: ;;
  -*) takes_value='' ;;
  *) break ;;
  esac
  option_count=$((option_count + 1))
done
case $subcommand in
add | ls-files | status) kept_paths=$hidden_paths ;;
clean | stash) kept_paths=$hidden_paths$protected_paths ;;
*) kept_paths='' ;;
esac
[ -n "$kept_paths" ] || exec "$real_git" "$@"

# ask QUERY ARGUMENT... runs another subcommand with the same options.
ask() (
  query=$1 position=0
  shift
  for word; do
    shift
    [ $((position += 1)) -gt $option_count ] || set -- "$@" "$word"
  done
  # shellcheck disable=SC2086 # the query is several words
  "$real_git" "$@" $query 2>/dev/null
)

work_tree=$(ask 'rev-parse --show-toplevel' "$@") || exec "$real_git" "$@"
ignore_patterns=$(printf %s "$kept_paths" | while IFS= read -r name; do
  case $name in "$work_tree"/*) printf '%s\n' "${name#"$work_tree"}" ;; esac
done | sed 's/[][\\*? ]/\\&/g')
[ -n "$ignore_patterns" ] || exec "$real_git" "$@"

if [ "$subcommand" = clean ]; then
  # With -x, git obeys only the patterns on the command line. With -X, git removes only ignored files.
  negation='' position=0
  for word; do
    [ "$word" != -- ] || break
    # What follows -e in the same word is a pattern.
    case ${word%%e*} in --*) ;; -*X*) negation='!' ;; esac
  done
  for word; do
    shift
    set -- "$@" "$word"
    [ $((position += 1)) = $((option_count + 1)) ] || continue
    while IFS= read -r name; do
      set -- "$@" "--exclude=$negation$name"
      [ -z "$negation" ] || set -- "$@" "--exclude=!$name/**"
    done <<END
$ignore_patterns
END
  done
  exec "$real_git" "$@"
fi

# Git reads only one excludes file, so ours starts with a copy of the user's.
excludes_file=$(ask 'config --path core.excludesFile' "$@") || excludes_file=${XDG_CONFIG_HOME:-$HOME/.config}/git/ignore
merged_file=$(mktemp 2>/dev/null) || exec "$real_git" "$@"
(
  cd "$work_tree" && cat -- "$excludes_file"
  printf '\n%s\n' "$ignore_patterns"
) >"$merged_file" 2>/dev/null
exec 9<"$merged_file"
rm -f "$merged_file"
exec "$real_git" -c core.excludesFile=/proc/self/fd/9 "$@"
