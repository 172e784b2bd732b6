{{- $console := include "gatehouse.console" . | fromJson -}}
{{- if $console.enabled -}}
{{- $name := print (include "gatehouse.name" .) "-console" -}}
{{- $role := print (include "gatehouse.clusterName" .) "-console" -}}
{{- $oidc := $console.oidc -}}
{{- $who := $console.impersonate -}}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) -}}
{{- $outboundCA := .Values.outbound.caBundle -}}
{{- with $outboundCA -}}
{{- $_ := set $annotations "gatehouse.dev/outbound-ca-digest" (sha256sum .) -}}
{{- end -}}
{{- if include "gatehouse.openShift" . -}}
{{- $_ := set $annotations "openshift.io/required-scc" "restricted-v2" -}}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gatehouse.consoleLabels" . | nindent 4 }}
---
# The console's only rights. It reads and writes as the person who is signed in.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels: {{- include "gatehouse.consoleLabels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [users]
    verbs: [impersonate]
    {{- if not $who.anyUser }}
    resourceNames: {{ toJson $who.users }}
    {{- end }}
  {{- with $who.groups }}
  - apiGroups: [""]
    resources: [groups]
    verbs: [impersonate]
    resourceNames: {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  labels: {{- include "gatehouse.consoleLabels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- with $oidc.caBundle }}
{{- /* The console reads the bundle at its start. */}}
{{- $_ := set $annotations "gatehouse.dev/oidc-ca-digest" (sha256sum .) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "gatehouse.consoleLabels" $ | nindent 4 }}
data:
  ca.crt: {{ toJson . }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gatehouse.consoleLabels" . | nindent 4 }}
spec:
  # Sessions are in memory.
  replicas: 1
  selector:
    matchLabels: {{- include "gatehouse.consoleSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "gatehouse.consoleLabels" . | nindent 8 }}
      annotations: {{ toJson $annotations }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.manager.imagePullSecrets }}
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") .Values.manager.nodeSelector | toJson }}
      tolerations: {{ toJson .Values.manager.tolerations }}
      securityContext: {runAsNonRoot: true}
      containers:
        - name: console
          image: {{ .Values.manager.image | quote }}
          imagePullPolicy: {{ .Values.manager.imagePullPolicy }}
          command: [/console]
          args:
            - {{ print "--url=" $console.url | quote }}
            {{- with $console.namespaces | default .Values.namespaces }}
            - {{ print "--namespaces=" (join "," .) | quote }}
            {{- end }}
            - {{ print "--session-lifetime=" $console.sessionLifetime | quote }}
            - {{ print "--oidc-issuer=" $oidc.issuer | quote }}
            - {{ print "--oidc-client-id=" $oidc.clientID | quote }}
            {{- if $oidc.secretName }}
            - --oidc-client-secret-file=/etc/gatehouse/oidc/clientSecret
            {{- end }}
            {{- if $oidc.caBundle }}
            - --oidc-ca-file=/etc/gatehouse/oidc-ca/ca.crt
            {{- end }}
            - {{ print "--oidc-scopes=" (join "," $oidc.scopes) | quote }}
            - {{ print "--username-claim=" $oidc.usernameClaim | quote }}
            - {{ print "--username-prefix=" $oidc.usernamePrefix | quote }}
            {{- if $who.groups }}
            - {{ print "--groups-claim=" $oidc.groupsClaim | quote }}
            - {{ print "--groups-prefix=" $oidc.groupsPrefix | quote }}
            - {{ print "--allowed-groups=" (join "," $who.groups) | quote }}
            {{- else }}
            - --groups-claim=
            {{- end }}
          {{- if or .Values.outbound.proxy $outboundCA }}
          env:
          {{- end }}
          {{- if $outboundCA }}
            # Go trusts the certificates in these directories.
            - {name: SSL_CERT_DIR, value: "/etc/ssl/certs:/etc/gatehouse/outbound"}
          {{- end }}
          {{- with .Values.outbound.proxy }}
            - {name: HTTPS_PROXY, value: {{ quote . }}}
            # The kubelet fills in the API server's address.
            - {name: NO_PROXY, value: {{ list "$(KUBERNETES_SERVICE_HOST)" (join "," $.Values.outbound.noProxy) | compact | join "," | quote }}}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson $console.resources }}
          securityContext: {{- include "gatehouse.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $outboundCA }}
            - {name: outbound, mountPath: /etc/gatehouse/outbound, readOnly: true}
            {{- end }}
            {{- if $oidc.secretName }}
            - {name: oidc, mountPath: /etc/gatehouse/oidc, readOnly: true}
            {{- end }}
            {{- if $oidc.caBundle }}
            - {name: oidc-ca, mountPath: /etc/gatehouse/oidc-ca, readOnly: true}
            {{- end }}
      volumes:
        # For archives from S3, of which the console holds at most 768 MiB.
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
        {{- if $outboundCA }}
        - name: outbound
          configMap: {name: {{ include "gatehouse.name" . }}-outbound}
        {{- end }}
        {{- with $oidc.secretName }}
        - name: oidc
          secret:
            secretName: {{ quote . }}
            items: [{key: clientSecret, path: clientSecret}]
        {{- end }}
        {{- if $oidc.caBundle }}
        - name: oidc-ca
          configMap: {name: {{ $name }}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gatehouse.consoleLabels" . | nindent 4 }}
spec:
  selector: {{- include "gatehouse.consoleSelector" . | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
{{- if $console.ingress.enabled }}
{{- $host := regexReplaceAll ":[0-9]+$" (urlParse $console.url).host "" }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gatehouse.consoleLabels" . | nindent 4 }}
  annotations: {{ toJson $console.ingress.annotations }}
spec:
  {{- with $console.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $console.ingress.tlsSecretName }}
  tls:
    - {hosts: [{{ quote $host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $name }}, port: {name: http}}
{{- end }}
{{- end }}
