{{- $name := include "gatehouse.name" . -}}
{{- $notifications := .Values.notifications -}}
{{- if not (has $notifications.format (list "json" "slack")) -}}
{{- fail (printf "notifications.format is %q: write json or slack" (toString $notifications.format)) -}}
{{- end -}}
{{- if eq (toString $notifications.secretName) $name -}}
{{- fail (printf "notifications.secretName is %q, where the manager keeps its certificates: choose another name" $name) -}}
{{- end -}}
{{- $receivers := include "gatehouse.receivers" . | fromJson -}}
{{- $store := .Values.archives.s3 -}}
{{- if and (or $store.endpoint $store.bucket $store.prefix $store.region $store.secretName) (not (and $store.endpoint $store.bucket $store.secretName)) -}}
{{- fail "archives.s3 is incomplete: give its endpoint, bucket and secretName" -}}
{{- end -}}
{{- if eq $store.secretName $name -}}
{{- fail (printf "archives.s3.secretName is %q, where the manager keeps its certificates: choose another name" $name) -}}
{{- end -}}
{{- if eq (toString .Values.tracing.secretName) $name -}}
{{- fail (printf "tracing.secretName is %q, where the manager keeps its certificates: choose another name" $name) -}}
{{- end -}}
{{- $outbound := .Values.outbound -}}
{{- if contains "@" $outbound.proxy -}}
{{- fail "outbound.proxy holds a user or a password, which every run's pod would show: use a proxy that needs none" -}}
{{- end -}}
{{- if contains "PRIVATE KEY" $outbound.caBundle -}}
{{- fail "outbound.caBundle holds a private key, which every run's pod would show: give only certificates" -}}
{{- end -}}
{{- $webhookPort := include "gatehouse.webhookPort" . | int -}}
{{- if has $webhookPort (list 8080 8081 8443) -}}
{{- fail (printf "manager.webhookPort is %d, but the manager uses 8080, 8081 and 8443 for other things: choose another" $webhookPort) -}}
{{- end -}}
{{- if and .Values.toolbox.landlockOnly .Values.primary .Values.nodeInstaller.enabled -}}
{{- fail "toolbox.landlockOnly leaves no use for the nodes' profiles: set nodeInstaller.enabled=false" -}}
{{- end -}}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) -}}
{{- if include "gatehouse.openShift" . -}}
{{- /* The manager may use the constraints of the pods that it creates, but must not run under them. */ -}}
{{- $_ := set $annotations "openshift.io/required-scc" "restricted-v2" -}}
{{- end -}}
{{- with $outbound.caBundle -}}
{{- /* The manager reads the bundle at its start. */ -}}
{{- $_ := set $annotations "gatehouse.dev/outbound-ca-digest" (sha256sum .) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-outbound
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "gatehouse.labels" $ | nindent 4 }}
data:
  ca.crt: {{ toJson . }}
---
{{ end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.manager.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 100%}
  selector:
    matchLabels:
      {{- include "gatehouse.selector" . | nindent 6 }}
      app.kubernetes.io/component: manager
  template:
    metadata:
      labels:
        {{- include "gatehouse.labels" . | nindent 8 }}
        app.kubernetes.io/component: manager
      annotations: {{ toJson $annotations }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.manager.imagePullSecrets }}
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") .Values.manager.nodeSelector | toJson }}
      tolerations: {{ toJson .Values.manager.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          # The replicas that an upgrade replaces must not count.
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "gatehouse.selector" . | nindent 14 }}
              app.kubernetes.io/component: manager
      # The user is the image's, or on OpenShift one from the namespace's range.
      securityContext: {runAsNonRoot: true}
      containers:
        - name: manager
          image: {{ .Values.manager.image | quote }}
          imagePullPolicy: {{ .Values.manager.imagePullPolicy }}
          args:
            - -namespace={{ .Release.Namespace }}
            - -name={{ $name }}
            - -webhook-port={{ $webhookPort }}
            {{- if eq (toString .Values.manager.logLevel) "debug" }}
            - -log-level=debug
            {{- end }}
            {{- range .Values.namespaces }}
            - {{ print "-serve-namespace=" . | quote }}
            {{- end }}
            {{- if not .Values.primary }}
            - -secondary
            - -webhooks-name={{ include "gatehouse.clusterName" . }}
            {{- end }}
            - {{ print "-agent-image=" .Values.agent.image | quote }}
            - -agent-image-pull-policy={{ .Values.agent.imagePullPolicy }}
            - {{ print "-agent-resources=" (toJson .Values.agent.resources) | quote }}
            - {{ print "-toolbox-resources=" (toJson .Values.toolbox.resources) | quote }}
            - {{ print "-seccomp-profile=" .Values.toolbox.seccompProfile | quote }}
            - {{ print "-apparmor-profile=" .Values.toolbox.appArmorProfile | quote }}
            {{- if .Values.toolbox.landlockOnly }}
            - -landlock-only
            {{- end }}
            {{- if include "gatehouse.openShift" . }}
            - -scc={{ include "gatehouse.clusterName" . }}-runs
            {{- end }}
            - -max-active-runs={{ int .Values.activeRuns.total }}
            - -max-active-runs-per-namespace={{ int .Values.activeRuns.perNamespace }}
            {{- range $namespace, $limit := .Values.activeRuns.namespaces }}
            - {{ printf "-max-active-runs-in=%s=%d" $namespace (int $limit) | quote }}
            {{- end }}
            - -archive-budget={{ .Values.archives.budget }}
            - -audit-retention={{ mul 24 (dig "retentionDays" 30 (.Values.audit | default dict)) }}h
            {{- if $store.endpoint }}
            - {{ print "-archive-store=" (set (omit $store "secretName") "secretRef" (dict "name" $store.secretName) | toJson) | quote }}
            {{- end }}
            {{- range $model, $price := .Values.prices }}
            - {{ printf "-price=%s=%s" $model (include "gatehouse.price" (list $model $price)) | quote }}
            {{- end }}
            {{- if and .Values.primary .Values.nodeInstaller.enabled }}
            - -installs-seccomp
            {{- end }}
            {{- if include "gatehouse.installsAppArmor" . }}
            - -installs-apparmor
            {{- end }}
            {{- range .Values.manager.imagePullSecrets }}
            - {{ print "-proof-pull-secret=" .name | quote }}
            - {{ print "-run-pull-secret=" .name | quote }}
            {{- end }}
            {{- with $outbound.proxy }}
            - {{ print "-outbound-proxy=" . | quote }}
            {{- end }}
            {{- with $outbound.noProxy }}
            - {{ print "-outbound-no-proxy=" (join "," .) | quote }}
            {{- end }}
            {{- if $outbound.caBundle }}
            - -outbound-ca-file=/etc/gatehouse/outbound/ca.crt
            {{- end }}
            {{- with .Values.tracing.endpoint }}
            - {{ print "-tracing-endpoint=" . | quote }}
            {{- end }}
            {{- if .Values.tracing.secretName }}
            - -tracing-header-dir=/etc/gatehouse/tracing
            {{- end }}
            {{- if .Values.tracing.content }}
            - -tracing-content
            {{- end }}
            {{- if $notifications.secretName }}
            - -notification-dir=/etc/gatehouse/notifications
            - -notification-format={{ $notifications.format }}
            {{- end }}
            {{- with include "gatehouse.consoleURL" . }}
            - {{ print "-console-url=" . | quote }}
            {{- end }}
            {{- range $receivers.flags }}
            - {{ quote . }}
            {{- end }}
          env:
            # The heap is mostly the cache, and the manager has CPU to spare for keeping it small.
            - {name: GOGC, value: "50"}
          ports:
            - {name: webhooks, containerPort: {{ $webhookPort }}}
            - {name: gateway, containerPort: 8443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          # A manager that starts while the API server is away waits for it, and serves nothing until then.
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 3600
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          lifecycle:
            # Keeps the webhooks and the gateway answering until the Service has stopped sending requests here.
            preStop:
              sleep: {seconds: 5}
          resources: {{ toJson .Values.manager.resources }}
          securityContext: {{- include "gatehouse.containerSecurity" . | nindent 12 }}
          volumeMounts:
            {{- if $outbound.caBundle }}
            - {name: outbound, mountPath: /etc/gatehouse/outbound, readOnly: true}
            {{- end }}
            {{- if $notifications.secretName }}
            - {name: notifications, mountPath: /etc/gatehouse/notifications, readOnly: true}
            {{- end }}
            {{- range $i, $secret := $receivers.secrets }}
            - {name: receiver-{{ $i }}, mountPath: /etc/gatehouse/receivers/{{ $secret }}, readOnly: true}
            {{- end }}
            {{- if $store.secretName }}
            - {name: archives, mountPath: /etc/gatehouse/archives, readOnly: true}
            {{- end }}
            {{- if .Values.tracing.secretName }}
            - {name: tracing, mountPath: /etc/gatehouse/tracing, readOnly: true}
            {{- end }}
      volumes:
        {{- with .Values.tracing.secretName }}
        # Optional, as traces must not keep the manager from starting.
        - name: tracing
          secret: {secretName: {{ quote . }}, optional: true}
        {{- end }}
        {{- with $store.secretName }}
        # Optional, so that the manager starts without it, and runs say what is missing.
        - name: archives
          secret: {secretName: {{ quote . }}, optional: true}
        {{- end }}
        {{- if $outbound.caBundle }}
        - name: outbound
          configMap: {name: {{ $name }}-outbound}
        {{- end }}
        {{- with $notifications.secretName }}
        # Optional, as a missing Secret must not keep the manager, and so every run, from starting.
        - name: notifications
          secret: {secretName: {{ quote . }}, optional: true}
        {{- end }}
        {{- range $i, $secret := $receivers.secrets }}
        - name: receiver-{{ $i }}
          secret: {secretName: {{ quote $secret }}, optional: true}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "gatehouse.selector" . | nindent 4 }}
    app.kubernetes.io/component: manager
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks}
    - {name: gateway, port: 8443, targetPort: gateway}
    - {name: metrics, port: 8080, targetPort: metrics}
