{{- $name := include "gatehouse.name" . -}}
{{- $policy := .Values.networkPolicy -}}
{{- if and $policy.runNamespaces (not $policy.enabled) -}}
{{- fail "networkPolicy.runNamespaces has no effect unless networkPolicy.enabled is true: set that, or empty the list" -}}
{{- end -}}
{{- if $policy.enabled -}}
{{- $dns := dict "to" $policy.dns "ports" (list (dict "port" 53 "protocol" "UDP") (dict "port" 53 "protocol" "TCP")) -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-manager
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "gatehouse.selector" . | nindent 6 }}
      app.kubernetes.io/component: manager
  policyTypes: [Ingress, Egress]
  ingress:
    # Webhooks and health. No selector names the API server or a kubelet.
    - ports: [{port: 9443}, {port: 8081}]
    - ports: [{port: 8443}]
      from:
        - namespaceSelector: {}
          podSelector:
            matchExpressions: [{key: gatehouse.dev/run, operator: Exists}]
    - ports: [{port: 8080}]
      from: {{ toJson $policy.metricsFrom }}
  egress:
    - {{ toJson $dns }}
    {{- range $policy.managerEgress }}
    - {{ toJson . }}
    {{- end }}
{{- range uniq ($policy.runNamespaces | default list) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-runs
  namespace: {{ quote . }}
  labels: {{- include "gatehouse.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchExpressions: [{key: gatehouse.dev/run, operator: Exists}]
  policyTypes: [Ingress, Egress]
  egress:
    - {{ toJson $dns }}
    - ports: [{port: 8443}]
      to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ $.Release.Namespace | quote }}}
          podSelector:
            matchLabels:
              {{- include "gatehouse.selector" $ | nindent 14 }}
              app.kubernetes.io/component: manager
    {{- range $policy.runEgress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
