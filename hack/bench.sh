#!/usr/bin/env bash
# Runs the benchmarks on the local cluster. A cluster that this script starts is taken down again.
# Arguments go to hack/bench, such as -only start,batch.

# shellcheck source=hack/cluster/state.sh
source "$(dirname "$0")/cluster/state.sh"
cd "$ROOT"

kubectl() { "$CLUSTER/bin/kubectl" --kubeconfig "$CLUSTER/kubeconfig" --namespace gatehouse-bench "$@" >/dev/null; }

require_root
need ripgrep:rg
cluster_is_up || trap hack/cluster/down.sh EXIT
hack/cluster/up.sh
# The simulated runs store next to nothing, and more of them are active than the default budget allows.
hack/deploy.sh --set archives.budget=0 >/dev/null

say "Starting the scripted model"
kubectl delete namespace gatehouse-bench --ignore-not-found
kubectl create namespace gatehouse-bench
kubectl create configmap scripts --from-file=hack/bench/scripts
kubectl apply -f hack/scriptedmodel/deployment.yaml -f hack/bench/policy.yaml
kubectl rollout status deployment/scripted-model --timeout=2m

CLUSTER_NETWORK=/proc/$(daemon_id etcd)/ns/net go run ./hack/bench "$@"
