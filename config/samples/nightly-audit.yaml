# Audits every repository in a list each night, 20 at a time, within a budget of tokens.
#
#   kubectl create secret generic llm --from-literal=apiKey=...
#   kubectl create secret generic git --from-literal=token=...
#   kubectl create configmap repositories --from-file=all.csv    # with the columns name and repo, such as team/api.git
#   kubectl apply -f nightly-audit.yaml
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata:
  name: nightly-audit
spec:
  profile: readonly   # nobody can be asked at night, so the model gets no tool that would ask
  tests:
    - {tool: read_file, args: {path: README.md}, unattended: true, expect: allow}
    - {tool: write_file, args: {path: README.md}, expect: block}
---
apiVersion: gatehouse.dev/v1alpha1
kind: AgentSchedule
metadata:
  name: nightly-audit
spec:
  schedule: "0 3 * * *"
  timeZone: Europe/Berlin
  concurrencyPolicy: Forbid
  batchTemplate:
    spec:
      itemsFrom:
        configMapKeyRef: {name: repositories, key: all.csv}
      parallelism: 20
      retries: 1
      limits: {tokens: 50000000}
      template:
        spec:
          prompt: Audit {{ item.name }} for credentials in the code.
          model:
            name: openai:gpt-5.4-mini
            apiKeySecretRef: {name: llm, key: apiKey}
          policyRef: {name: nightly-audit}
          workspace:
            # The host is written out, so that the file cannot choose who is sent the token.
            git: {url: "https://git.example.com/{{ item.repo }}", depth: 1, secretRef: {name: git}}
          outputSchema:
            type: object
            required: [findings]
            properties:
              findings: {type: array, items: {type: string}}
