name: fix-issue
on:
  issues:
    types: [labeled]
permissions:
  id-token: write
defaults:
  run: {shell: bash}
jobs:
  request:
    if: github.event.label.name == 'agent'
    runs-on: ubuntu-latest
    timeout-minutes: 5
    env:
      KUBECONFIG: kubeconfig
    steps:
      - name: Sign in to the cluster
        env:
          KUBE_SERVER: ${{ vars.KUBE_SERVER }}
          KUBE_CA: ${{ vars.KUBE_CA }}
          KUBE_TOKEN: ${{ secrets.KUBE_TOKEN }}   # only for a cluster without OIDC
        run: |
          if [ -z "$KUBE_TOKEN" ]; then
            KUBE_TOKEN=$(curl -fsS -H "Authorization: Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN" \
              "$ACTIONS_ID_TOKEN_REQUEST_URL&audience=gatehouse-ci" | jq -er .value)
          fi
          printf '%s\n' "$KUBE_CA" > ca.crt
          kubectl config set-cluster agents --server "$KUBE_SERVER" --certificate-authority ca.crt
          kubectl config set-credentials job --token "$KUBE_TOKEN"
          kubectl config set-context agents --cluster agents --user job --namespace team-web
          kubectl config use-context agents
      - name: Request a run
        # The issue's text goes from one JSON file to another, so no shell sees it.
        run: |
          jq '.issue | {
            apiVersion: "gatehouse.dev/v1alpha1", kind: "AgentRequest",
            metadata: {name: "app-issue-\(.number)"},
            spec: {templateRef: {name: "fix-issue"}, parameters: {number, title, body: (.body // "")}}
          }' "$GITHUB_EVENT_PATH" > request.json
          if ! kubectl create -f request.json; then
            # A request of this name is a repeated event only if this job's user made it.
            creator=$(kubectl get -f request.json -o json | jq -r '.metadata.annotations["gatehouse.dev/creator"]')
            self=$(kubectl auth whoami -o json | jq -er .status.userInfo.username)
            [ "$creator" = "$self" ] || { echo "No request of $self has this name." >&2; exit 1; }
          fi
