{{- /* Roles for people. The chart binds none of them. See docs/reference/roles.md. */ -}}
{{- $name := include "gatehouse.name" . -}}
{{- define "gatehouse.viewing" -}}
- apiGroups: [gatehouse.dev]
  resources: [agentruns, agentbatches, agentschedules, agenttemplates, agentrequests, approvals, toolpolicies, clustertoolpolicies]
  verbs: [get, list, watch]
# The journal is in the pod's log. Outputs and exact arguments are in ConfigMaps.
- apiGroups: [""]
  resources: [pods, pods/log, configmaps]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
{{- end -}}
{{- if .Values.primary -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-viewer
  labels:
    {{- include "gatehouse.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  {{- include "gatehouse.viewing" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-requester
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
rules:
  {{- include "gatehouse.viewing" . | nindent 2 }}
  # An admission policy limits patch and update to the holder's own requests.
  - apiGroups: [gatehouse.dev]
    resources: [agentrequests]
    verbs: [create, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-runner
  labels:
    {{- include "gatehouse.labels" . | nindent 4 }}
    # Whoever has edit can already start pods and read Secrets.
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  {{- include "gatehouse.viewing" . | nindent 2 }}
  - apiGroups: [gatehouse.dev]
    resources: [agentruns, agentbatches, agentschedules, agentrequests]
    verbs: [create, patch, update, delete]
  # A batch's file of items. The admission policy below allows no other ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
---
# This role and the next are not aggregated: edit and admin start runs, which must give neither right.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-approver
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
rules:
  - apiGroups: [gatehouse.dev]
    resources: [agentruns]
    verbs: [get, list, watch]
  - apiGroups: [gatehouse.dev]
    resources: [approvals]
    verbs: [get, list, watch, patch, update]
  - apiGroups: [gatehouse.dev]
    resources: [agentbatches, toolpolicies, clustertoolpolicies]
    verbs: [get]
  # The journal is in the pod's log. A parked run's journal and exact arguments are in ConfigMaps.
  - apiGroups: [""]
    resources: [pods/log, configmaps]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-policy-author
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
rules:
  - apiGroups: [gatehouse.dev]
    resources: [toolpolicies, agenttemplates]
    verbs: [get, list, watch, create, patch, update, delete]
  # replay and suggest read the journals of finished runs, and the labels by which a guardrail selects their namespace.
  - apiGroups: [gatehouse.dev]
    resources: [agentruns]
    verbs: [get, list]
  - {apiGroups: [gatehouse.dev], resources: [approvals], verbs: [list]}
  - apiGroups: [""]
    resources: [configmaps, namespaces]
    verbs: [get]
---
# RBAC cannot limit create to some names. A runner could otherwise take the name of a run's archive, of its link or of
# a batch's copy of its items, or supply a ConfigMap that someone else's run or pod waits for.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "gatehouse.clusterName" . }}-items
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "gatehouse.matchDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
        operations: [CREATE]
        scope: "*"
  matchConditions:
    # Whoever may also update ConfigMaps, such as the manager or a holder of edit, has the right from another role.
    - name: only-a-runner
      expression: >-
        !authorizer.group('').resource('configmaps').namespace(request.namespace).check('update').allowed() &&
        authorizer.group('gatehouse.dev').resource('agentbatches').namespace(request.namespace).check('create').allowed()
  variables:
    - name: owners
      expression: object.metadata.?ownerReferences.orValue([])
  validations:
    # The plugin tries the ConfigMap in a dry run, before there is a batch to own it.
    - expression: >-
        object.metadata.name.matches('-file-[a-z0-9]{8}$') && object.?immutable.orValue(false) &&
        !has(object.metadata.labels) && !has(object.metadata.finalizers) &&
        (size(variables.owners) == 1 || request.dryRun) &&
        variables.owners.all(owner, owner.kind == 'AgentBatch' && owner.apiVersion.startsWith('gatehouse.dev/') &&
        object.metadata.name.startsWith(owner.name + '-file-'))
      message: >-
        a Gatehouse runner may create only the ConfigMap that kubectl gatehouse batch create --items makes;
        for any other, you also need the verb update on configmaps
      reason: Forbidden
---
# The role can be bound in any namespace, so this covers also those that the release does not serve.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "gatehouse.clusterName" . }}-items
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  policyName: {{ include "gatehouse.clusterName" . }}-items
  validationActions: [Deny]
{{- end }}
