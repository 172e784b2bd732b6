# All that a team needs to start agents without holding the key. See docs/tasks/onboard-a-team.md.
apiVersion: v1
kind: Namespace
metadata:
  name: team-web
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: Secret
metadata: {name: llm, namespace: team-web}
stringData: {apiKey: replace-with-the-key}
---
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata: {name: analyst, namespace: team-web}
spec:
  profile: coding
  gating:
    default: approve
    rules:
      - {name: python, tools: [run_python], action: approve}
      - {name: read, categories: [read], action: allow}
      - {name: results, categories: [write], inside: [out], action: allow}
  approvals: {timeout: 4h, allowSelfApproval: false}
  tests:
    - {tool: write_file, args: {path: out/report.md}, expect: allow}
    - {tool: write_file, args: {path: table.csv}, expect: approve}
---
apiVersion: gatehouse.dev/v1alpha1
kind: AgentTemplate
metadata: {name: analyse, namespace: team-web}
spec:
  description: Answers a question about a table.
  parameters:
    type: object
    required: [question, table]
    properties:
      question: {type: string, maxLength: 4000, description: What you want to know.}
      table: {type: string, maxLength: 100000, description: The data as CSV.}
  run:
    instructions: The data is in table.csv. Put any files that you make in out/.
    prompt: "{{ params.question }}"
    model:
      name: openai:gpt-5.4-mini
      baseURL: https://api.openai.com/v1
      apiKeySecretRef: {name: llm, key: apiKey}
      price: {input: "1", output: "5"}   # dollars for a million tokens: put in your provider's
    limits: {cost: "2"}
    policyRef: {name: analyst}
    workspace:
      files: {table.csv: "{{ params.table }}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: requesters, namespace: team-web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-requester}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: web-developers}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: approvers, namespace: team-web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-approver}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: web-reviewers}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: policy-authors, namespace: team-web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-policy-author}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: web-leads}]
---
# Whoever writes a template must be able to read the Secrets that it names.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: read-llm-key, namespace: team-web}
rules: [{apiGroups: [""], resources: [secrets], resourceNames: [llm], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: read-llm-key, namespace: team-web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: read-llm-key}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: web-leads}]
---
# The budget of each run, and a rule that holds whatever the team's policies say.
apiVersion: gatehouse.dev/v1alpha1
kind: ClusterToolPolicy
metadata: {name: team-web}
spec:
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: team-web}
  runs:
    models: ["openai:gpt-5.4-mini"]
    limits: {tokens: 2000000, activeTime: 30m}
  sandbox:
    hidden: ["**/.env"]
  tests:
    - {tool: read_file, args: {path: .env}, expect: block}
---
# How many runs work at a time, and how many requests can exist.
apiVersion: v1
kind: ResourceQuota
metadata: {name: agents, namespace: team-web}
spec:
  hard: {pods: "5", count/agentrequests.gatehouse.dev: "500"}
