# Makes one change in every repository of a list, and opens a pull request in each once a person has approved it.
#
#   kubectl create secret generic llm --from-literal=apiKey=...
#   kubectl create secret generic git --from-literal=token=...      # may read the repositories
#   kubectl create secret generic forge --from-literal=token=...    # may push, and open pull requests
#   kubectl apply -f many-repositories.yaml
#   kubectl gatehouse review                                        # each repository's change waits for you
#   kubectl gatehouse batch results move-wiki
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata:
  name: move-wiki
spec:
  profile: coding
  # The model edits its copy freely, so that a person is asked once for each repository, about the whole change.
  gating:
    default: allow
  commands:
    default: block
    rules:
      - {readOnly: true, action: allow}
  publishing:
    action: approve
  approvals:
    timeout: 24h
  tests:
    - {tool: edit_file, args: {path: README.md}, expect: allow}
    - {tool: run_command, args: {command: grep -rn wiki.example.com .}, expect: allow}
    - {tool: run_command, args: {command: git push}, expect: block}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: move-wiki
data:
  repositories.csv: |
    name,repo,team
    api,shop/api,backend
    billing,shop/billing,backend
    web,shop/web,frontend
---
apiVersion: gatehouse.dev/v1alpha1
kind: AgentBatch
metadata:
  name: move-wiki
spec:
  itemsFrom:
    configMapKeyRef: {name: move-wiki, key: repositories.csv}
  parallelism: 4
  retries: 1
  limits: {tokens: 20000000}
  template:
    spec:
      prompt: The wiki has moved. In {{ item.name }}, change every link to wiki.example.com into one to docs.example.com.
      model:
        name: openai:gpt-5.4-mini
        apiKeySecretRef: {name: llm, key: apiKey}
      policyRef: {name: move-wiki}
      workspace:
        # The host is written out, so that the file cannot choose who is sent the tokens.
        git: {url: "https://git.example.com/{{ item.repo }}.git", secretRef: {name: git}}
      verify:
        command: "! grep -rIF --exclude-dir=.git wiki.example.com ."
      outputs:
        pullRequest:
          forge: gitea   # or github, or gitlab
          secretRef: {name: forge}
          labels: ["{{ item.team }}"]
