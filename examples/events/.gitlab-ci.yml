fix-issue:
  rules:
    - if: $CI_PIPELINE_SOURCE == "trigger"
  image: alpine:3.22
  id_tokens:
    KUBE_TOKEN: {aud: gatehouse-ci}
  variables:
    GIT_STRATEGY: none
    KUBECONFIG: kubeconfig
    ISSUES_PROJECT: acme%2Fapp
  before_script:
    - apk add --no-cache curl jq kubectl
  script:
    - |
      number=$(jq -er '.issue | tonumber' "$TRIGGER_PAYLOAD")
      curl -fsS -H "PRIVATE-TOKEN: $ISSUES_TOKEN" -o issue.json "$CI_API_V4_URL/projects/$ISSUES_PROJECT/issues/$number"
      wanted=$(jq '.state == "opened" and (.confidential | not) and any(.labels[]; . == "agent")' issue.json)
      if [ "$wanted" != true ]; then echo "Issue $number is not for the agent."; exit 0; fi
    - |
      kubectl config set-cluster agents --server "$KUBE_SERVER" --certificate-authority "$KUBE_CA"
      kubectl config set-credentials job --token "$KUBE_TOKEN"
      kubectl config set-context agents --cluster agents --user job --namespace team-web
      kubectl config use-context agents
    - |
      jq '{
        apiVersion: "gatehouse.dev/v1alpha1", kind: "AgentRequest",
        metadata: {name: "app-issue-\(.iid)"},
        spec: {templateRef: {name: "fix-issue"}, parameters: {number: .iid, title, body: (.description // "")}}
      }' issue.json > request.json
      if ! kubectl create -f request.json; then
        # A request of this name is a repeated event only if this job's user made it.
        creator=$(kubectl get -f request.json -o json | jq -r '.metadata.annotations["gatehouse.dev/creator"]')
        self=$(kubectl auth whoami -o json | jq -er .status.userInfo.username)
        [ "$creator" = "$self" ] || { echo "No request of $self has this name." >&2; exit 1; }
      fi
