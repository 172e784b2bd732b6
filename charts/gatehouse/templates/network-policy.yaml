{{- /* Egress rules. While they name only ports, they also get those of the servers that other values name. */ -}}
{{- define "gatehouse.egress" -}}
{{- $onlyPorts := not (empty .rules) -}}
{{- range .rules -}}
{{- $onlyPorts = and $onlyPorts (empty .to) -}}
{{- end -}}
{{- $serverPorts := list -}}
{{- range compact .servers -}}
{{- $url := urlParse (ternary . (print "http://" .) (contains "://" .)) -}}
{{- $port := regexFind ":[0-9]+$" $url.host | trimPrefix ":" | default (ternary 443 80 (eq $url.scheme "https")) -}}
{{- $serverPorts = append $serverPorts (dict "port" (int $port)) -}}
{{- end -}}
{{- if and $onlyPorts $serverPorts }}
- ports: {{ toJson (uniq $serverPorts) }}
{{- end }}
{{- range .rules }}
- {{ toJson . }}
{{- end }}
{{- end -}}

{{- $name := include "gatehouse.name" . -}}
{{- $policy := .Values.networkPolicy -}}
{{- if and $policy.runNamespaces (not $policy.enabled) -}}
{{- fail "networkPolicy.runNamespaces has no effect unless networkPolicy.enabled is true: set that, or empty the list" -}}
{{- end -}}
{{- if $policy.enabled -}}
{{- $dns := dict "to" $policy.dns "ports" (list (dict "port" 53 "protocol" "UDP") (dict "port" 53 "protocol" "TCP")) -}}
{{- /* A policy sees the port behind a Service. OpenShift's DNS pods listen on 5353. */ -}}
{{- $openShiftDNS := dict
  "to" (list (dict "namespaceSelector" (dict "matchLabels" (dict "kubernetes.io/metadata.name" "openshift-dns"))))
  "ports" (list (dict "port" 5353 "protocol" "UDP") (dict "port" 5353 "protocol" "TCP")) -}}

{{- /* Without headers to add, agents send their traces themselves. */ -}}
{{- $traces := and .Values.tracing.secretName .Values.tracing.endpoint -}}
{{- $servers := list .Values.archives.s3.endpoint .Values.outbound.proxy -}}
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
    - ports: [{port: {{ include "gatehouse.webhookPort" . }}}, {port: 8081}]
    - ports: [{port: 8443}]
      from:
        - namespaceSelector: {}
          podSelector:
            matchExpressions: [{key: gatehouse.dev/run, operator: Exists}]
    - ports: [{port: 8080}]
      from: {{ toJson $policy.metricsFrom }}
  egress:
    - {{ toJson $dns }}
    - {{ toJson $openShiftDNS }}
    {{- include "gatehouse.egress" (dict "rules" $policy.managerEgress "servers" (prepend $servers $traces)) | trim | nindent 4 }}
{{- $console := include "gatehouse.console" . | fromJson }}
{{- if $console.enabled }}
{{- $notRuns := dict "namespaceSelector" dict
  "podSelector" (dict "matchExpressions" (list (dict "key" "gatehouse.dev/run" "operator" "DoesNotExist"))) }}
{{- $apiServer := list (dict "ports" (list (dict "port" 443) (dict "port" 6443) (dict "port" 8443))) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-console
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gatehouse.consoleLabels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "gatehouse.consoleSelector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    # Health. No selector names a kubelet.
    - ports: [{port: 8081}]
    - ports: [{port: 8080}]
      from: {{ $policy.consoleFrom | default (list $notRuns) | toJson }}
  egress:
    - {{ toJson $dns }}
    - {{ toJson $openShiftDNS }}
    {{- include "gatehouse.egress" (dict "rules" ($policy.consoleEgress | default $apiServer) "servers" (prepend $servers $console.oidc.issuer)) | trim | nindent 4 }}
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
    - {{ toJson $openShiftDNS }}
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
