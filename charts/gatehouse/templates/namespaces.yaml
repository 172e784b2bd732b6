{{- $name := include "gatehouse.clusterName" . -}}
{{- $served := .Values.namespaces -}}
{{- if not (or $served .Values.primary) -}}
{{- fail "primary is false and namespaces is empty, so this release would serve the primary's namespaces too: list its own" -}}
{{- end -}}
{{- if $served -}}
{{- range $served -}}
{{- if not (regexMatch "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$" .) -}}
{{- fail (printf "namespaces holds %s: name each namespace in a string of at most 63 lower-case letters, digits and \"-\"" (toJson .)) -}}
{{- end -}}
{{- if gt (sub (len $served) (len (without $served .))) 1 -}}
{{- fail (printf "namespaces holds %q twice: remove one" .) -}}
{{- end -}}
{{- end -}}
{{- range $value, $names := dict "networkPolicy.runNamespaces" .Values.networkPolicy.runNamespaces "activeRuns.namespaces" (keys (.Values.activeRuns.namespaces | default dict)) -}}
{{- range $names -}}
{{- if not (has . $served) -}}
{{- fail (printf "%s holds %q, which is not in namespaces: leave it to the release that serves it" $value (toString .)) -}}
{{- end -}}
{{- end -}}
{{- end -}}
# Marks the namespaces that are served, for the primary's admission policy. The mark is a made-up right
# of a made-up account: a policy can ask for it, and RBAC lets nobody grant it who lacks it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-mark
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
rules:
  - {apiGroups: [mark.gatehouse.dev], resources: [marks], verbs: [served]}
{{- range $served }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-mark
  namespace: {{ quote . }}
  labels: {{- include "gatehouse.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-mark}
subjects:
  - {kind: ServiceAccount, name: mark, namespace: gatehouse-mark}
{{- end }}
{{- if .Values.primary }}
---
# No webhook or policy checks a namespace that no release serves. A manager would trust the objects there
# once it served the namespace, so this policy refuses all writes to them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-unserved
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "gatehouse.matchDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [gatehouse.dev]
        apiVersions: ["*"]
        resources: [agentruns, agentbatches, agentschedules, agenttemplates, agentrequests, approvals, toolpolicies]
        operations: [CREATE, UPDATE]
        scope: "*"
  matchConditions:
    - name: not-just-labels-or-finalizers
      expression: oldObject == null || object.?spec != oldObject.?spec || object.metadata.?annotations != oldObject.metadata.?annotations
  validations:
    - expression: >-
        authorizer.serviceAccount('gatehouse-mark', 'mark').group('mark.gatehouse.dev').resource('marks')
        .namespace(request.namespace).check('served').allowed()
      messageExpression: >-
        'no Gatehouse manager serves the namespace ' + request.namespace +
        ': use another, or have it added to the value "namespaces" of a release; see kubectl gatehouse doctor'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-unserved
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}-unserved
  validationActions: [Deny]
{{- end }}
{{- end }}
