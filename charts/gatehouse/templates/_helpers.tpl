{{/*
The name of the release's objects in its own namespace. It must suit a Service, and leave room for suffixes.
Where the release's name does not, a digest keeps two releases apart.
*/}}
{{- define "gatehouse.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-gatehouse") (contains "gatehouse" .Release.Name) -}}
{{- if regexMatch "^[a-z][-a-z0-9]{0,47}$" $name -}}
{{- $name -}}
{{- else -}}
gatehouse-{{ .Release.Name | replace "." "-" | trunc 29 }}-{{ sha256sum .Release.Name | trunc 8 }}
{{- end -}}
{{- end -}}

{{/* The name of its other objects. Releases in different namespaces may have the same name. */}}
{{- define "gatehouse.clusterName" -}}
{{- if not (kindIs "slice" (.Values.namespaces | default list)) -}}
{{- fail "write namespaces as a list: --set 'namespaces={team-a,team-b}'" -}}
{{- end -}}
{{- if not .Values.primary }}{{ .Release.Namespace }}.{{ end }}{{ include "gatehouse.name" . }}
{{- end -}}

{{/* Is not empty on OpenShift. */}}
{{- define "gatehouse.openShift" -}}
{{- if kindIs "bool" .Values.openShift -}}
{{- ternary "true" "" .Values.openShift -}}
{{- else if .Capabilities.APIVersions.Has "security.openshift.io/v1" -}}
true
{{- end -}}
{{- end -}}

{{/* Selects the namespaces that the release serves. */}}
{{- define "gatehouse.namespaceSelector" -}}
matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: {{ toJson .Values.namespaces }}}]
{{- end -}}

{{- define "gatehouse.selector" -}}
app.kubernetes.io/name: gatehouse
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "gatehouse.labels" -}}
{{ include "gatehouse.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "gatehouse.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{/*
Server-side apply compares admission rules whole, and would take a default that is left out for a change.
So these are spelt out, as is each rule's scope.
*/}}
{{- define "gatehouse.matchDefaults" -}}
matchPolicy: Equivalent
namespaceSelector: {}
objectSelector: {}
{{- end -}}

{{/* One webhook. It has no caBundle: the manager puts that in. */}}
{{- define "gatehouse.webhook" -}}
- name: {{ .path }}.gatehouse.dev
  admissionReviewVersions: [v1]
  sideEffects: None
{{- if .optional }}
  failurePolicy: Ignore
  timeoutSeconds: 5
{{- else }}
  failurePolicy: Fail
{{- end }}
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
      scope: "*"
{{- if .root.Values.namespaces }}
  namespaceSelector: {{- include "gatehouse.namespaceSelector" .root | nindent 4 }}
{{- end }}
{{- if or .only (contains "UPDATE" .operations) }}
  # Finalizers must be removable from a deleted object while the manager is down.
  matchConditions:
    - name: not-just-being-deleted
      expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
{{- with .only }}
    - name: concerns-this-webhook
      expression: {{ quote . }}
{{- end }}
{{- end }}
{{- end -}}

{{- /* A model's price as JSON, given the model's name and the price. Each amount becomes a string. */ -}}
{{- define "gatehouse.price" -}}
{{- $model := first . -}}
{{- if not (regexMatch "^[a-z]+:[^ ]" $model) -}}
{{- fail (printf "prices has the key %q: write a model's name as a run does, as provider:model" $model) -}}
{{- end -}}
{{- $amounts := dict -}}
{{- range $key, $value := last . -}}
{{- $amount := ternary $value (toJson $value) (kindIs "string" $value) -}}
{{- if not (regexMatch "^[0-9]{1,9}([.][0-9]{1,12})?$" $amount) -}}
{{- fail (printf "prices.%s.%s is %q: write US dollars as a plain decimal number in quotes, such as \"0.75\"" $model $key $amount) -}}
{{- end -}}
{{- $_ := set $amounts $key $amount -}}
{{- end -}}
{{- toJson $amounts -}}
{{- end -}}

{{/* Not empty if the AppArmor installer is on. OpenShift's nodes have SELinux in place of AppArmor. */}}
{{- define "gatehouse.installsAppArmor" -}}
{{- if and .Values.primary .Values.nodeInstaller.enabled .Values.nodeInstaller.appArmor.enabled (not (include "gatehouse.openShift" .)) -}}
true
{{- end -}}
{{- end -}}

{{- define "gatehouse.webhookPort" -}}
{{- .Values.manager.webhookPort | default 10250 | int -}}
{{- end -}}
