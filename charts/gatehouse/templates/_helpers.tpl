{{/* The name of the release's Service, Secret, Lease, webhook configurations and the rest. */}}
{{- define "gatehouse.name" -}}
{{- if contains "gatehouse" .Release.Name -}}
{{- .Release.Name | trunc 48 | trimSuffix "-" -}}
{{- else -}}
{{- printf "%s-gatehouse" .Release.Name | trunc 48 | trimSuffix "-" -}}
{{- end -}}
{{- end -}}

{{- define "gatehouse.selector" -}}
app.kubernetes.io/name: gatehouse
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "gatehouse.labels" -}}
{{ include "gatehouse.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "gatehouse.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{/* One webhook. It has no caBundle: the manager puts that in. */}}
{{- define "gatehouse.webhook" -}}
- name: {{ .path }}.gatehouse.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    service:
      name: {{ include "gatehouse.name" .root }}
      namespace: {{ .root.Release.Namespace | quote }}
      path: /{{ .path }}
  rules:
    - apiGroups: [gatehouse.dev]
      apiVersions: [v1alpha1]
      resources: [{{ .resources }}]
      operations: [{{ .operations }}]
{{- if contains "UPDATE" .operations }}
  # What is being deleted must be able to lose its finalizers while the manager is away.
  matchConditions:
    - name: not-just-being-deleted
      expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
{{- with .only }}
    - name: concerns-this-webhook
      expression: {{ quote . }}
{{- end }}
{{- end }}
{{- end -}}
