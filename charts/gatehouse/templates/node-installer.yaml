{{- if and .Values.primary .Values.nodeInstaller.enabled -}}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) -}}
{{- if include "gatehouse.openShift" . -}}
{{- $_ := set $annotations "openshift.io/required-scc" (print (include "gatehouse.name" .) "-node-installer") -}}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "gatehouse.name" . }}-node-installer
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "gatehouse.selector" . | nindent 6 }}
      app.kubernetes.io/component: node-installer
  template:
    metadata:
      labels:
        {{- include "gatehouse.labels" . | nindent 8 }}
        app.kubernetes.io/component: node-installer
      annotations: {{ toJson $annotations }}
    spec:
      {{- if include "gatehouse.openShift" . }}
      serviceAccountName: {{ include "gatehouse.name" . }}-node-installer
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.manager.imagePullSecrets }}
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") .Values.nodeInstaller.nodeSelector | toJson }}
      tolerations: {{ toJson .Values.nodeInstaller.tolerations }}
      # The installer runs as root only because root owns the directory. It has no capabilities.
      # SELinux keeps an ordinary container from writing below the kubelet's directory. Nodes without it ignore the type.
      securityContext: {runAsUser: 0, runAsGroup: 0, seLinuxOptions: {type: spc_t}}
      containers:
        - name: installer
          image: {{ .Values.manager.image | quote }}
          imagePullPolicy: {{ .Values.manager.imagePullPolicy }}
          args: [install-node]
          resources:
            requests: {cpu: 1m, memory: 16Mi}
            limits: {memory: 64Mi}
          securityContext: {{- include "gatehouse.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: profiles, mountPath: /host/seccomp/gatehouse}
      volumes:
        # Only our own subdirectory, so that the installer cannot touch anyone else's profiles.
        - name: profiles
          hostPath:
            path: {{ print .Values.nodeInstaller.kubeletDir "/seccomp/gatehouse" | quote }}
            type: DirectoryOrCreate
{{- end }}
