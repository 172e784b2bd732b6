{{- $name := include "gatehouse.name" . -}}
# The API server itself enforces these two rules, so they hold even if the webhooks are removed.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-approvals
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [gatehouse.dev]
        apiVersions: ["*"]
        resources: [approvals]
        operations: [CREATE, UPDATE]
  validations:
    - expression: >-
        oldObject != null ||
        (request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}' && !has(object.spec.decision))
      message: only the Gatehouse manager creates Approvals; to decide one, patch its spec.decision
      reason: Forbidden
    - expression: >-
        oldObject == null || has(oldObject.spec.decidedBy) ||
        !has(object.spec.decidedBy) || object.spec.decidedBy == request.userInfo.username
      message: spec.decidedBy must be the user who decides; leave it out
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-approvals
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}-approvals
  validationActions: [Deny]
