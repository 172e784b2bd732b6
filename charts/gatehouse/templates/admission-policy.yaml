{{- $name := include "gatehouse.clusterName" . -}}
{{- $manager := printf "system:serviceaccount:%s:%s" .Release.Namespace (include "gatehouse.name" .) -}}
# The API server itself enforces these rules, after every mutating webhook, and even if ours are removed.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-approvals
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "gatehouse.matchDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [gatehouse.dev]
        apiVersions: ["*"]
        resources: [approvals]
        operations: [CREATE, UPDATE]
        scope: "*"
  variables:
    - name: user
      expression: request.userInfo.username
    - name: deciding
      expression: oldObject != null && !has(oldObject.spec.decision) && has(object.spec.decision)
    - name: asked
      expression: object.spec.request
    - name: byManager
      expression: variables.user == '{{ $manager }}'
  validations:
    - expression: "!variables.deciding || !variables.byManager"
      message: the Gatehouse manager may not decide
      reason: Forbidden
    # The garbage collector would delete the record together with an owner.
    - expression: >-
        oldObject == null ||
        object.metadata.?ownerReferences.orValue([]).all(owner, owner in oldObject.metadata.?ownerReferences.orValue([]))
      message: an Approval is a record, and cannot be given an owner
      reason: Forbidden
    - expression: >-
        oldObject == null || variables.byManager ||
        (object.metadata.?labels.orValue({}) == oldObject.metadata.?labels.orValue({}) &&
        [object, oldObject].all(one, one.metadata.?annotations.orValue({}).all(key, !key.startsWith('gatehouse.dev/') ||
        object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key])))
      message: an Approval is a record, so its labels and its annotations of gatehouse.dev cannot be changed
      reason: Forbidden
    # Until the decision, kubectl apply needs room for a copy of the whole request. The manager trims that later, but only once.
    - expression: >-
        oldObject == null || variables.byManager || !has(oldObject.spec.decision) ||
        object.metadata.?annotations.orValue({}).all(key, object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key])
      message: an Approval is a record, so after the decision its annotations cannot be added to or changed
      reason: Forbidden
    # A finalizer would keep the record past the retention. The garbage collector's own are set by a DELETE, which is not matched.
    - expression: >-
        oldObject == null || variables.byManager ||
        object.metadata.?finalizers.orValue([]).all(name, name in oldObject.metadata.?finalizers.orValue([]))
      message: an Approval is a record, and cannot be given a finalizer
      reason: Forbidden
    - expression: >-
        oldObject == null || has(object.spec.trimmed) == has(oldObject.spec.trimmed) ||
        (variables.byManager && [object, oldObject].all(one, one.spec.request.all(key,
        key in ['arguments', 'exactArguments', 'preview', 'rehearsal'] || object.spec.request[?key] == oldObject.spec.request[?key])))
      message: only the Gatehouse manager trims an Approval, and only its arguments, preview and rehearsal
      reason: Forbidden
    # An admission policy has no clock. Without the webhook, it can only keep the time within the Approval's life.
    - expression: >-
        !variables.deciding || !has(object.spec.decidedAt) ||
        (timestamp(object.spec.decidedAt) >= timestamp(oldObject.metadata.creationTimestamp) - duration('10m') &&
        timestamp(object.spec.decidedAt) <= timestamp(variables.asked.expiresAt))
      message: spec.decidedAt is stamped at admission; leave it out
      reason: Forbidden
    - expression: >-
        oldObject != null ||
        (variables.user == '{{ $manager }}' && !has(object.spec.decision))
      message: only the Gatehouse manager creates Approvals; to decide one, patch its spec.decision
      reason: Forbidden
    - expression: "!variables.deciding || object.spec.?decidedBy.orValue('') == variables.user"
      message: spec.decidedBy must be the user who decides; leave it out
      reason: Forbidden
    - expression: >-
        !variables.deciding || !has(variables.asked.approvers) ||
        variables.user in variables.asked.approvers.?users.orValue([]) ||
        variables.asked.approvers.?groups.orValue([]).exists(g, g in request.userInfo.groups)
      message: you are not an approver of this call; see spec.request.approvers
      reason: Forbidden
    - expression: >-
        !variables.deciding || object.spec.decision != 'approve' ||
        variables.asked.?excludedApprover.orValue('') != variables.user
      message: you created the run, and a policy forbids self-approval
      reason: Forbidden
    - expression: >-
        !variables.deciding || object.spec.decision != 'approve' ||
        !(variables.user in variables.asked.?approvedBy.orValue([]))
      message: you have already approved this call, and it needs another person
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-creator
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "gatehouse.matchDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [gatehouse.dev]
        apiVersions: ["*"]
        resources: [agentruns, agentbatches, agentschedules, agentrequests]
        operations: [CREATE, UPDATE]
        scope: "*"
  variables:
    - name: creator
      expression: object.metadata.?annotations[?'gatehouse.dev/creator'].orValue('')
    - name: authoring
      expression: oldObject == null || ['runTemplate', 'batchTemplate', 'templateRef', 'parameters'].exists(key, object.spec[?key] != oldObject.spec[?key])
    # The manager copies the creator of a batch, a schedule or a request to what it creates for them.
    - name: handingDown
      expression: oldObject == null && request.userInfo.username == '{{ $manager }}'
    - name: canceller
      expression: object.metadata.?annotations[?'gatehouse.dev/cancelled-by'].orValue('')
    - name: cancelling
      expression: object.spec.?cancel.orValue(false) && (oldObject == null || !oldObject.spec.?cancel.orValue(false))
  validations:
    # The manager copies the canceller of a batch or a request to its runs.
    - expression: >-
        variables.cancelling ?
        variables.canceller in ['', request.userInfo.username] || (oldObject != null && request.userInfo.username == '{{ $manager }}') :
        variables.canceller == (oldObject == null ? '' : oldObject.metadata.?annotations[?'gatehouse.dev/cancelled-by'].orValue(''))
      message: the annotation gatehouse.dev/cancelled-by is stamped at admission, and cannot be supplied or changed
      reason: Forbidden
    # An Approval takes its batch, item and schedule from these annotations.
    - expression: >-
        oldObject == null ? variables.handingDown || !object.metadata.?annotations[?'gatehouse.dev/origin'].hasValue() :
        object.metadata.?annotations[?'gatehouse.dev/origin'] == oldObject.metadata.?annotations[?'gatehouse.dev/origin']
      message: the annotation gatehouse.dev/origin is set by the Gatehouse manager, and cannot be supplied or changed
      reason: Forbidden
    - expression: >-
        oldObject == null || !oldObject.metadata.?annotations[?'gatehouse.dev/origin'].hasValue() ||
        object.metadata.?annotations[?'gatehouse.dev/item-summary'] == oldObject.metadata.?annotations[?'gatehouse.dev/item-summary']
      message: the annotation gatehouse.dev/item-summary is set by the Gatehouse manager, and cannot be changed
      reason: Forbidden
    # A run with no creator can get no approval where self-approval is forbidden.
    - expression: >-
        variables.authoring ? variables.handingDown || variables.creator in ['', request.userInfo.username] :
        variables.creator == oldObject.metadata.?annotations[?'gatehouse.dev/creator'].orValue('')
      message: the annotation gatehouse.dev/creator is stamped at admission, and cannot be supplied or changed
      reason: Forbidden
---
# RBAC cannot limit a patch to the objects that a user has created.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-requests
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "gatehouse.matchDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [gatehouse.dev]
        apiVersions: ["*"]
        resources: [agentrequests]
        operations: [CREATE, UPDATE]
        scope: "*"
  matchConditions:
    # Whoever may patch every run of the namespace could do all this to the request's run.
    - name: only-a-requester
      expression: "!authorizer.group('gatehouse.dev').resource('agentruns').namespace(request.namespace).check('patch').allowed()"
  variables:
    - name: own
      expression: oldObject == null || oldObject.metadata.?annotations[?'gatehouse.dev/creator'].orValue('') == request.userInfo.username
    - name: freeAnnotations
      expression: "variables.own ? ['gatehouse.dev/cancelled-by', 'kubectl.kubernetes.io/last-applied-configuration'] : []"
  validations:
    - expression: variables.own || object.spec == oldObject.spec
      message: this is another person's request; a requester can cancel or change only their own
      reason: Forbidden
    - expression: >-
        oldObject == null ||
        (object.metadata.?labels.orValue({}) == oldObject.metadata.?labels.orValue({}) &&
        [object, oldObject].all(one, one.metadata.?annotations.orValue({}).all(key, key in variables.freeAnnotations ||
        object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key])))
      message: a requester cannot change the labels or annotations of a request; create a new AgentRequest
      reason: Forbidden
    # An owner would delete the request and its run, and a finalizer would keep the namespace from being deleted.
    - expression: >-
        object.metadata.?ownerReferences.orValue([]) == (oldObject == null ? [] : oldObject.metadata.?ownerReferences.orValue([])) &&
        object.metadata.?finalizers.orValue([]) == (oldObject == null ? [] : oldObject.metadata.?finalizers.orValue([]))
      message: a requester cannot set or change the ownerReferences or finalizers of a request; leave them out
      reason: Forbidden
---
# RBAC cannot limit a patch to some fields.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-nodes
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "gatehouse.matchDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes]
        operations: [UPDATE]
        scope: "*"
  matchConditions:
    - name: by-the-manager
      expression: request.userInfo.username == '{{ $manager }}'
  validations:
    {{- $labels := list "gatehouse.dev/bubblewrap" "gatehouse.dev/no-bubblewrap-seccomp" "gatehouse.dev/no-bubblewrap-apparmor" "gatehouse.dev/no-landlock" }}
    {{- range $field, $keys := dict "labels" $labels "annotations" (list "gatehouse.dev/sandboxes") }}
    - expression: >-
        [object, oldObject].all(node, node.metadata.?{{ $field }}.orValue({}).all(key,
        key in {{ toJson $keys }} || object.metadata.?{{ $field }}[?key] == oldObject.metadata.?{{ $field }}[?key]))
      message: of a node's {{ $field }}, the Gatehouse manager may change only {{ join ", " $keys }}
      reason: Forbidden
    {{- end }}
    - expression: >-
        object.?spec == oldObject.?spec &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
      message: the Gatehouse manager may change only its own labels and annotation of a node
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-steering
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "gatehouse.matchDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [gatehouse.dev]
        apiVersions: ["*"]
        resources: [agentruns, agentbatches]
        operations: [UPDATE]
        scope: "*"
  matchConditions:
    - name: by-the-manager
      expression: request.userInfo.username == '{{ $manager }}'
  validations:
    - expression: >-
        [object, oldObject].all(one, one.spec.all(key, key in ['cancel', 'suspend'] || object.spec[?key] == oldObject.spec[?key]))
      message: of a spec, the Gatehouse manager may change only cancel and suspend
      reason: Forbidden
---
# RBAC cannot limit a right to the objects that have some owner.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-archives
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "gatehouse.matchDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
        operations: [UPDATE, DELETE]
        scope: "*"
  matchConditions:
    - name: by-the-manager
      expression: request.userInfo.username == '{{ $manager }}'
  validations:
    - expression: >-
        oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.kind == 'AgentRun' && owner.apiVersion.startsWith('gatehouse.dev/'))
      message: the Gatehouse manager may change or delete only the ConfigMaps that a run owns
      reason: Forbidden
{{- range list "approvals" "archives" "creator" "nodes" "requests" "steering" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-{{ . }}
  labels: {{- include "gatehouse.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}-{{ . }}
  validationActions: [Deny]
  {{- if $.Values.namespaces }}
  matchResources:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector: {{- include "gatehouse.namespaceSelector" $ | nindent 6 }}
  {{- end }}
{{- end }}
