{{- $name := include "gatehouse.name" . -}}
{{- $cluster := include "gatehouse.clusterName" . -}}
{{- $limited := .Values.namespaces -}}
{{- /* Gives the manager a role, in a namespace if one is named. */ -}}
{{- define "gatehouse.binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .namespace }}Cluster{{ end }}RoleBinding
metadata:
  name: {{ .name | default .role }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "gatehouse.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind | default "ClusterRole" }}, name: {{ .role }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "gatehouse.name" .root }}, namespace: {{ .root.Release.Namespace | quote }}}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
---
# The manager's rights in the namespaces that it serves.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $cluster }}-manager
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
rules:
  {{- (.Files.Get "generated/rbac/role.yaml" | fromYaml).rules | toYaml | nindent 2 }}
{{- range $limited }}
{{- include "gatehouse.binding" (dict "root" $ "role" (print $cluster "-manager") "name" (print $cluster "-serves") "namespace" .) }}
{{- else }}
{{- include "gatehouse.binding" (dict "root" $ "role" (print $cluster "-manager")) }}
{{- end }}
---
# The manager's rights on cluster-scoped objects that the role above does not give.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $cluster }}-manager-cluster
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $cluster }}]
    verbs: [get, list, watch, update]
  {{- if $limited }}
  - {apiGroups: [""], resources: [namespaces, nodes], verbs: [get, list, watch]}
  - {apiGroups: [gatehouse.dev], resources: [clustertoolpolicies], verbs: [get, list, watch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  {{- if .Values.primary }}
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  - {apiGroups: [gatehouse.dev], resources: [clustertoolpolicies/status], verbs: [update]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  {{- end }}
  {{- end }}
{{- include "gatehouse.binding" (dict "root" . "role" (print $cluster "-manager-cluster")) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-manager
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
rules:
  # RBAC cannot limit create by name.
  - apiGroups: [""]
    resources: [secrets, events]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}, {{ $name }}-notifications]
    verbs: [get, update]
  {{- if and $limited .Values.primary }}
  # The pods that prove nodes.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, create, delete]
  {{- end }}
{{- include "gatehouse.binding" (dict "root" . "kind" "Role" "role" (print $name "-manager") "namespace" .Release.Namespace) }}
