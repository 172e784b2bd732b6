#!/usr/bin/env bash
# Goes from nothing to a finished run on the local cluster. The model is scripted, unless MODEL names a real one:
#
#   MODEL=local make demo                              a small open model on this machine, which needs no key
#   MODEL=openai:gpt-5.4-mini API_KEY=... make demo    BASE_URL names a server of your own

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"
# shellcheck source=hack/steps.sh
source "$ROOT/hack/steps.sh"
# shellcheck source=hack/imagebuild/agent.sh
source "$ROOT/hack/imagebuild/agent.sh"
cd "$ROOT"

NAMESPACE=gatehouse-demo
RUN=sales-report
POLICY_FILE=config/samples/secure-assistant.yaml
RUN_FILE=config/samples/sales-report.yaml
RESULT=out/report.md
# What up.sh and deploy.sh build. They find these programs up to date.
PROGRAMS=(./cmd/{manager,console} ./agentimage/{agent,toolbox} ./hack/{imagebuild,scriptedmodel} ./hack/cluster/{pause,volumes})

kubectl() { "$CLUSTER/bin/kubectl" --kubeconfig "$CLUSTER/kubeconfig" "$@"; }

# show prints a command as you would type it, and runs it.
show() {
  local word line=\$
  for word; do
    [[ $word =~ ^[[:alnum:]_./=:,-]+$ ]] || word=${word@Q}
    line+=" $word"
  done
  printf '\n%s\n' "$line"
  "$@"
}

# inert keeps the model's text from steering the terminal: it drops control and bidirectional characters.
inert() { LC_ALL=C sed -E 's/[\x01-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]/?/g'; }

field() { kubectl get agentrun "$RUN" -o "jsonpath=$1"; }

choose_model() {
  if [[ -z ${MODEL-} ]]; then
    MODEL=custom:$RUN BASE_URL=http://scripted-model:8080/v1 API_KEY=unused scripted=1
    return
  fi
  if [[ $MODEL == local ]]; then
    [[ -z ${BASE_URL-} ]] || die "MODEL=local starts a server of its own; unset BASE_URL, or name your server's model, such as MODEL=ollama:qwen3:8b"
    # The sales report is beyond so small a model.
    RUN=copy-city POLICY_FILE=hack/model/policy.yaml RUN_FILE=hack/model/run.yaml RESULT=answer.txt
    MODEL=ollama:smollm2 API_KEY='' local_server=ollama
    hack/model/weights.sh >/dev/null
    return
  fi
  [[ $MODEL == *:* ]] || die "MODEL is \"$MODEL\"; give local, or provider:model such as openai:gpt-5.4-mini"
  # A provider's usual key is for its own server only.
  case ${BASE_URL-}$MODEL in
    openai:*) API_KEY=${API_KEY:-${OPENAI_API_KEY-}} ;;
    anthropic:*) API_KEY=${API_KEY:-${ANTHROPIC_API_KEY-}} ;;
  esac
  [[ ${API_KEY-}${BASE_URL-} ]] || die "MODEL is set, so set API_KEY too (or BASE_URL, for a server that needs no key)"
  export CLUSTER_OUTBOUND=1
}

# download_modules fetches only the modules that the programs import. GOMAXPROCS is how many Go fetches at a time.
download_modules() { GOMAXPROCS=8 go list -deps "${PROGRAMS[@]}"; }

download_tools() {
  hack/tool.sh --path kubelet
  hack/tool.sh --path helm
}

compile_programs() {
  mkdir -p bin/images
  # images.sh takes this lock too.
  { flock 7 && compile -o bin/images/ "${PROGRAMS[@]}"; } 7<bin/images
}

# fill_caches overlaps the downloads with the builds.
fill_caches() {
  local modules="Downloading Go modules" containerd="Compiling containerd"
  start_step "$modules" download_modules
  start_step "$containerd" hack/tool.sh --path containerd
  # apt-get runs alone and in the foreground: a second one would fail on its lock, and one that is killed leaves dpkg broken.
  step "Installing missing Debian packages" need iptables iproute2:ip socat openssl curl jq mmdebstrap
  start_step "Downloading Kubernetes and Helm" download_tools
  start_step "Making the agent's base image" agent_base "$(go env GOHOSTARCH)"
  # Side by side, both builds would compile the packages that they share.
  await_steps "$modules" "$containerd"
  start_step "Compiling Gatehouse" compile_programs
  await_steps
}

deploy() { hack/deploy.sh >/dev/null; }

prepare_namespace() {
  say "Preparing the namespace $NAMESPACE, which enforces Pod Security \"restricted\""
  kubectl delete namespace "$NAMESPACE" --ignore-not-found >/dev/null
  kubectl create namespace "$NAMESPACE" >/dev/null
  kubectl label namespace "$NAMESPACE" pod-security.kubernetes.io/enforce=restricted >/dev/null
  kubectl config set-context --current --namespace "$NAMESPACE" >/dev/null
  printf %s "${API_KEY-}" | kubectl create secret generic llm --from-file=apiKey=/dev/stdin >/dev/null
  [[ ${scripted-} ]] || return 0
  say "Starting the scripted model: it plays hack/demo/$RUN.yaml, and is not a language model"
  kubectl create configmap scripts --from-file=hack/demo >/dev/null
  kubectl apply -f hack/scriptedmodel/deployment.yaml >/dev/null
  kubectl rollout status deployment/scripted-model --timeout=2m >/dev/null
}

start_run() {
  local model
  model=$(jq -n --arg name "$MODEL" --arg url "${BASE_URL-}" '{spec: {model: {name: $name, baseURL: (if $url == "" then null else $url end)}}}')
  show kubectl apply -f "$POLICY_FILE"
  printf '\n$ kubectl apply -f %s    # with the model %s\n' "$RUN_FILE" "$MODEL"
  kubectl patch --local -f "$RUN_FILE" --type merge -p "$model" -o yaml | kubectl apply -f -
}

# decide shows an Approval. The demo approves its own script; a real model's call is put to you.
decide() {
  local decision=approve reply
  show kubectl get approvals
  printf '\nThe call that waits:\n'
  kubectl get approval "$1" -o json | jq --ascii-output '.spec.request | {tool, arguments, reason}'
  if [[ -z ${scripted-} && -t 0 ]]; then
    read -rp "Approve it? [Y/n] " reply
    [[ $reply != [Nn]* ]] || decision=reject
  fi
  show kubectl patch approval "$1" --type merge -p "{\"spec\":{\"decision\":\"$decision\"}}"
  echo
}

follow_run() {
  local state shown='' decided='' finished stalled approval stuck_since=$SECONDS
  echo
  while :; do
    IFS='|' read -r finished stalled approval state <<<"$(field '{.status.completionTime}|{.status.conditions[?(@.type=="Stalled")].status}|{.status.pendingApproval}|{.status.phase}: {.status.conditions[0].message}')"
    [[ $state == "$shown" || $state == :* ]] || say "$state"
    shown=$state
    [[ -z $finished ]] || return 0
    [[ $stalled == True ]] || stuck_since=$SECONDS
    ((SECONDS - stuck_since < 60)) || die "the run is stuck. $state Stop the cluster with: make cluster-down"
    if [[ $approval && $approval != "$decided" ]]; then
      decide "$approval"
      decided=$approval
    fi
    sleep 0.3
  done
}

archive() {
  local name
  for name in $(field '{.status.outputs.configMaps[*]}'); do
    kubectl get configmap "$name" -o 'jsonpath={.binaryData.part}' | base64 -d
  done
}

show_result() {
  show kubectl get agentrun "$RUN"
  printf '\nThe verdicts, from the journal:\n'
  archive | tar -xzO journal.jsonl | jq -r 'select(.type == "verdict") | "  \(.action)\t\(.tool) \(.path // "")\t(\(.reason))"' | inert
  printf '\nThe answer:\n'
  field '{.status.output}{"\n"}' | inert
  printf '\n%s:\n' "$RESULT"
  archive | tar -xzO "workspace/$RESULT" | inert || echo "(the model wrote no such file)"
}

run_example() {
  prepare_namespace
  start_run
  follow_run
  [[ $(field '{.status.phase}') == Succeeded ]] || die "the run did not succeed. Stop the cluster with: make cluster-down"
}

require_root
need_go
choose_model
fill_caches
step "Bringing up the cluster" hack/cluster/up.sh
step "Deploying Gatehouse" deploy
[[ -z ${local_server-} ]] || BASE_URL=$(hack/model/server.sh "$local_server")
step "Running the example" run_example
show_result
cat <<END

To look around:
  export KUBECONFIG=$CLUSTER/kubeconfig PATH=$CLUSTER/bin:\$PATH
  kubectl get gatehouse
  make cli && bin/kubectl-gatehouse logs -n $NAMESPACE $RUN
  kubectl explain toolpolicy.spec.gating.rules

To open the web console, after that export:
  make cli && bin/kubectl-gatehouse ui

To stop the cluster, which otherwise stops by itself at $(date -d "@$(<"$CLUSTER/deadline")" '+%H:%M %Z'):
  make cluster-down
END
