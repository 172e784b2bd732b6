{{- if include "gatehouse.installsAppArmor" . -}}
{{- /* hack/generate.sh passes a variable as the image. The kubelet expands that in the manager's flags, but not here. */ -}}
{{- $image := .Values.agent.image | replace "$(AGENT_IMAGE)" "gatehouse.local/agent:dev" -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "gatehouse.name" . }}-apparmor
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "gatehouse.selector" . | nindent 6 }}
      app.kubernetes.io/component: apparmor-installer
  # The profile stays loaded while a pod is replaced.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels:
        {{- include "gatehouse.labels" . | nindent 8 }}
        app.kubernetes.io/component: apparmor-installer
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.manager.imagePullSecrets }}
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") .Values.nodeInstaller.nodeSelector | toJson }}
      # The pod comes to a new node at once, before run pods can fill it. It leaves if bubblewrap works without the profile.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: gatehouse.dev/bubblewrap, operator: NotIn, values: [seccomp]}]
      tolerations: {{ toJson .Values.nodeInstaller.tolerations }}
      # As PID 1, sleep ignores SIGTERM.
      terminationGracePeriodSeconds: 1
      initContainers:
        - name: load
          image: {{ quote $image }}
          imagePullPolicy: {{ .Values.agent.imagePullPolicy }}
          command: [/usr/local/bin/gatehouse-toolbox, -load-apparmor]
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 1m, memory: 16Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            # The kernel asks for this capability, which only root gets. The runtime's profile forbids /sys/kernel/security.
            capabilities: {drop: [ALL], add: [MAC_ADMIN]}
            runAsUser: 0
            runAsGroup: 0
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: securityfs, mountPath: /sys/kernel/security}
      # The pod stays, with no privilege, so that the kubelet runs the init container again after a reboot.
      containers:
        - name: idle
          image: {{ quote $image }}
          imagePullPolicy: {{ .Values.agent.imagePullPolicy }}
          command: [/bin/sleep, infinity]
          resources:
            requests: {cpu: 1m, memory: 16Mi}
            limits: {memory: 32Mi}
          securityContext:
            {{- include "gatehouse.containerSecurity" . | nindent 12 }}
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
      volumes:
        # Not its subdirectory apparmor, which a node without AppArmor lacks.
        - name: securityfs
          hostPath: {path: /sys/kernel/security, type: Directory}
{{- end }}
