# shellcheck shell=bash
# Runs a script's steps, in turn or side by side, and shows the time of each. Source lib.sh first.
# It sets the EXIT trap, so that no step outlives the script.

# The titles of the steps in the background, by process group.
declare -A running=()
trap stop_steps EXIT

# clock SECONDS prints minutes and seconds.
clock() { printf '%d:%02d' $(($1 / 60)) $(($1 % 60)); }

progress() { printf '[%s] %s\n' "$(clock "$SECONDS")" "$*" >&2; }

# step TITLE COMMAND... runs a command in the foreground.
step() {
  local began=$SECONDS
  progress "$1"
  "${@:2}"
  progress "$1: done in $(clock $((SECONDS - began)))"
}

# start_step TITLE COMMAND... runs a command in the background. await_steps reports its failure.
start_step() {
  # Job control gives the step a process group, by which all of its processes can be stopped.
  set -m
  (step "$1" without_downloads "${@:2}") </dev/null &
  set +m
  running[$!]=$1
}

# without_downloads drops Go's line for each of some hundred modules.
without_downloads() { "$@" 2>&1 >/dev/null | sed -u '/^go: downloading /d' >&2; }

# await_steps [TITLE...] waits for these steps, or for all. It ends the script as soon as any step fails.
await_steps() {
  local group titles reminded=$SECONDS
  while any_running "$@"; do
    sleep 0.2
    for group in "${!running[@]}"; do
      ! kill -0 "$group" 2>/dev/null || continue
      wait "$group" || die "this step failed: ${running[$group]}"
      unset "running[$group]"
    done
    if ((${#running[@]} && SECONDS - reminded >= 20)); then
      printf -v titles '%s; ' "${running[@]}"
      progress "Still at work: ${titles%; }"
      reminded=$SECONDS
    fi
  done
}

any_running() {
  local title wanted
  for title in "${running[@]}"; do
    for wanted in "${@:-$title}"; do
      [[ $title != "$wanted" ]] || return 0
    done
  done
  return 1
}

stop_steps() {
  local group give_up=$((SECONDS + 10))
  # A second Ctrl-C must not leave a step running.
  trap '' INT TERM
  for group in "${!running[@]}"; do
    kill -TERM -- "-$group" 2>/dev/null || true
  done
  for group in "${!running[@]}"; do
    while ((SECONDS < give_up)) && kill -0 -- "-$group"; do sleep 0.1; done
    kill -KILL -- "-$group" || true
  done 2>/dev/null
}
