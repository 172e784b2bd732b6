#!/usr/bin/env bash
# Serves a small open model, named smollm2, to the local cluster's pods. See docs/tasks/local-models.md.
#
#   hack/model/server.sh llamacpp|ollama   start that server in place of any other, and print its base URL
#   hack/model/server.sh stop
#
# The server runs in the node's network and cgroups, so only the cluster reaches it, and it ends with the cluster.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/../cluster/state.sh"

MODEL_NAME=smollm2
HOST=10.244.0.1
PORT=8000
STATE=$CLUSTER/node/model

# daemon HEALTH_PATH COMMAND... starts the server, and waits until it answers.
daemon() {
  local give_up=$((SECONDS + 180)) pid
  say "Starting $server"
  mkdir "$STATE"
  (join_cgroups && exec "${in_node[@]}" setsid "${@:2}") </dev/null &>"$log" &
  pid=$!
  until "${in_node[@]}" curl -fs --max-time 5 "http://$HOST:$PORT$1" >/dev/null; do
    if ! kill -0 "$pid" 2>/dev/null || ((SECONDS > give_up)); then
      tail -n 5 "$log" >&2
      die "$server did not start; see $log"
    fi
    sleep 0.5
  done
}

start_llamacpp() {
  local program
  program=$("$ROOT/hack/tool.sh" --path llama-server)
  # One slot has the whole window, and keeps the last prompt for the next request. The window is small, so that a test
  # fills it soon, and is nobody's default, so that it cannot be guessed.
  daemon /health "$program" --host "$HOST" --port "$PORT" --offline --no-ui --model "$weights" --alias "$MODEL_NAME" \
    --jinja --chat-template-file "$ROOT/hack/model/template.jinja" --ctx-size 4608 --parallel 1 --cache-ram 0
}

# Ollama keeps its default window, as that is what most people have. It logs dropped messages only when debugging.
start_ollama() {
  local program
  program=$("$ROOT/hack/tool.sh" --path ollama)
  daemon /api/version env OLLAMA_DEBUG=1 "$program" serve
  { echo "FROM \"$weights\"" && cat "$ROOT/hack/model/Modelfile"; } >"$STATE/Modelfile"
  "${in_node[@]}" "$program" create "$MODEL_NAME" --file "$STATE/Modelfile" &>"$STATE/create.log" ||
    die "Ollama did not take the model; see $STATE/create.log"
}

stop() {
  local name pid
  for name in llama-server ollama; do
    while pid=$(daemon_id "$name"); do
      kill -KILL "$pid" 2>/dev/null || true
      sleep 0.1
    done
  done
  rm -rf --one-file-system "$STATE"
}

server=${1-}
[[ $server =~ ^(llamacpp|ollama|stop)$ ]] || die "usage: $0 llamacpp | ollama | stop"
require_root
cluster_is_up || die "the cluster is down; start it with: make cluster-up"
stop
[[ $server != stop ]] || exit 0

need curl
log=$CLUSTER/logs/$server.log
weights=$("$ROOT/hack/model/weights.sh")
etcd=$(daemon_id etcd) || die "etcd is not running; see $CLUSTER/logs"
# This runs a command in the node's network, without the caller's keys and proxy settings.
in_node=(nsenter --target "$etcd" --net env -i PATH=/usr/bin:/bin HOME="$STATE" OLLAMA_HOST="$HOST:$PORT" OLLAMA_NO_CLOUD=1)
"start_$server"
echo "http://$HOST:$PORT/v1"
