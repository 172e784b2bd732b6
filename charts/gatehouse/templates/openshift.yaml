{{- /* What all of our SecurityContextConstraints have. The kind requires most of these fields. */ -}}
{{- define "gatehouse.sccCommon" -}}
allowHostIPC: false
allowHostNetwork: false
allowHostPID: false
allowHostPorts: false
allowPrivilegeEscalation: false
allowPrivilegedContainer: false
allowedCapabilities: []
defaultAddCapabilities: []
requiredDropCapabilities: [ALL]
readOnlyRootFilesystem: true
priority: 0
{{- end -}}

{{- /* Lets a ServiceAccount of the release use some SecurityContextConstraints. */ -}}
{{- define "gatehouse.sccGrant" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .name }}
  labels: {{- include "gatehouse.labels" .root | nindent 4 }}
rules:
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: {{ toJson .sccs }}, verbs: [use]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .name }}
  labels: {{- include "gatehouse.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .account }}, namespace: {{ .root.Release.Namespace | quote }}}
{{- end -}}

{{- if include "gatehouse.openShift" . -}}
{{- $name := include "gatehouse.name" . -}}
{{- $runs := print (include "gatehouse.clusterName" .) "-runs" -}}
# For run pods and the nodes' proofs. OpenShift also goes by the rights of a pod's creator, so only the manager may use it.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ $runs }}
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
{{ include "gatehouse.sccCommon" . }}
allowHostDirVolumePlugin: false
volumes: [configMap, downwardAPI, emptyDir, persistentVolumeClaim, projected, secret]
runAsUser: {type: MustRunAsRange}
# The ordinary type, container_t, may not make bubblewrap's mounts. The level is the namespace's.
seLinuxContext: {type: MustRunAs, seLinuxOptions: {type: container_engine_t}}
seccompProfiles: [runtime/default, {{ print "localhost/" .Values.toolbox.seccompProfile | quote }}]
# MustRunAs would give every pod an fsGroup, and so change the files of a user's volume.
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
{{- include "gatehouse.sccGrant" (dict "root" . "name" (print $runs "-scc") "account" $name "sccs" (list $runs "restricted-v2")) }}
{{- if and .Values.primary .Values.nodeInstaller.enabled }}
{{- $installer := print $name "-node-installer" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $installer }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ $installer }}
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
{{ include "gatehouse.sccCommon" . }}
allowHostDirVolumePlugin: true
volumes: [hostPath]
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
seccompProfiles: [runtime/default]
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
{{- include "gatehouse.sccGrant" (dict "root" . "name" (print $installer "-scc") "account" $installer "sccs" (list $installer)) }}
{{- end }}
{{- end }}
