{{- /* Roles for people. The chart binds none of them. See docs/reference/roles.md. */ -}}
{{- $name := include "gatehouse.name" . -}}
{{- define "gatehouse.viewing" -}}
- apiGroups: [gatehouse.dev]
  resources: [agentruns, agentbatches, agentschedules, approvals, toolpolicies, clustertoolpolicies]
  verbs: [get, list, watch]
# The journal is in the pod's log. Outputs and exact arguments are in ConfigMaps.
- apiGroups: [""]
  resources: [pods, pods/log, configmaps]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
{{- end -}}
{{- if .Values.primary -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-viewer
  labels:
    {{- include "gatehouse.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  {{- include "gatehouse.viewing" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-runner
  labels:
    {{- include "gatehouse.labels" . | nindent 4 }}
    # Whoever has edit can already start pods and read Secrets.
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  {{- include "gatehouse.viewing" . | nindent 2 }}
  - apiGroups: [gatehouse.dev]
    resources: [agentruns, agentbatches, agentschedules]
    verbs: [create, patch, update, delete]
---
# This role and the next are not aggregated: edit and admin start runs, which must give neither right.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-approver
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
rules:
  - apiGroups: [gatehouse.dev]
    resources: [agentruns]
    verbs: [get, list, watch]
  - apiGroups: [gatehouse.dev]
    resources: [approvals]
    verbs: [get, list, watch, patch, update]
  # Arguments that an Approval cannot show as they are.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-policy-author
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
rules:
  - apiGroups: [gatehouse.dev]
    resources: [toolpolicies]
    verbs: [get, list, watch, create, patch, update, delete]
{{- end }}
