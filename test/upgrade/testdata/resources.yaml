# What a user of the old release has. Use only fields of that release here.
# Each run's model follows the script of the same name in scripts/.
apiVersion: v1
kind: Secret
metadata: {name: llm}
stringData: {apiKey: sk-upgrade-0123456789abcdef}
---
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata: {name: coding}
spec:
  profile: coding
  sandbox: {backends: [Bubblewrap], writable: ["."]}
  gating:
    default: allow
    rules:
      - {tools: [write_file], action: approve}
      - {tools: [edit_file], action: approve}
  customTools:
    - name: set_deps
      description: Changes the deps.
      command: [sh, -c, 'mkdir -p out; echo set_deps >> out/log; echo "{\"ticket\": 7}" > $GATEHOUSE_DEPS_PATCH']
    - name: save_deps
      description: Writes the ticket in the deps to a file.
      command: [sh, -c, 'grep -o "\"ticket\":7" > out/deps']
---
apiVersion: v1
kind: ConfigMap
metadata: {name: items}
data:
  items.csv: |
    name,city
    first,Oslo
    second,"Washington, D.C."
    third,Lima
    fourth,Zürich
---
apiVersion: gatehouse.dev/v1alpha1
kind: AgentBatch
metadata: {name: batch}
spec:
  parallelism: 1
  itemsFrom:
    configMapKeyRef: {name: items, key: items.csv}
  template:
    spec:
      prompt: "{{ item.name }} in {{ item.city }}"
      model: {name: "openai:batch", baseURL: "http://scripted-model:8080/v1", apiKeySecretRef: {name: llm, key: apiKey}}
      policyRef: {name: coding}
---
apiVersion: gatehouse.dev/v1alpha1
kind: AgentRun
metadata: {name: succeeded}
spec:
  prompt: Do the work.
  model: {name: "openai:succeeded", baseURL: "http://scripted-model:8080/v1", apiKeySecretRef: {name: llm, key: apiKey}}
  policyRef: {name: coding}
---
apiVersion: gatehouse.dev/v1alpha1
kind: AgentRun
metadata: {name: failed}
spec:
  prompt: Do the work.
  model: {name: "openai:failed", baseURL: "http://scripted-model:8080/v1", apiKeySecretRef: {name: llm, key: apiKey}}
  policyRef: {name: coding}
---
apiVersion: gatehouse.dev/v1alpha1
kind: AgentRun
metadata: {name: parked}
spec:
  prompt: Do the work.
  model: {name: "openai:parked", baseURL: "http://scripted-model:8080/v1", apiKeySecretRef: {name: llm, key: apiKey}}
  policyRef: {name: coding}
  persistence: {size: 32Mi, parkAfter: 0s}
---
apiVersion: gatehouse.dev/v1alpha1
kind: AgentRun
metadata: {name: granted}
spec:
  prompt: Do the work.
  model: {name: "openai:granted", baseURL: "http://scripted-model:8080/v1", apiKeySecretRef: {name: llm, key: apiKey}}
  policyRef: {name: coding}
  persistence: {size: 32Mi, parkAfter: 0s}
---
apiVersion: gatehouse.dev/v1alpha1
kind: AgentRun
metadata: {name: waiting}
spec:
  prompt: Do the work.
  model: {name: "openai:waiting", baseURL: "http://scripted-model:8080/v1", apiKeySecretRef: {name: llm, key: apiKey}}
  policyRef: {name: coding}
---
apiVersion: gatehouse.dev/v1alpha1
kind: AgentRun
metadata: {name: busy}
spec:
  prompt: Do the work.
  model: {name: "openai:busy", baseURL: "http://scripted-model:8080/v1", apiKeySecretRef: {name: llm, key: apiKey}}
  policyRef: {name: coding}
