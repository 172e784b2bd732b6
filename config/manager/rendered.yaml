# Written by hack/generate.sh from the chart. Do not edit.
---
# Source: gatehouse/templates/admission-policy.yaml
# The API server itself enforces these rules, after every mutating webhook, and even if ours are removed.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gatehouse-approvals
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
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
      expression: variables.user == 'system:serviceaccount:gatehouse-system:gatehouse'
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
        (variables.user == 'system:serviceaccount:gatehouse-system:gatehouse' && !has(object.spec.decision))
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
# Source: gatehouse/templates/admission-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gatehouse-creator
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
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
      expression: oldObject == null && request.userInfo.username == 'system:serviceaccount:gatehouse-system:gatehouse'
    - name: canceller
      expression: object.metadata.?annotations[?'gatehouse.dev/cancelled-by'].orValue('')
    - name: cancelling
      expression: object.spec.?cancel.orValue(false) && (oldObject == null || !oldObject.spec.?cancel.orValue(false))
  validations:
    # The manager copies the canceller of a batch or a request to its runs.
    - expression: >-
        variables.cancelling ?
        variables.canceller in ['', request.userInfo.username] || (oldObject != null && request.userInfo.username == 'system:serviceaccount:gatehouse-system:gatehouse') :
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
# Source: gatehouse/templates/admission-policy.yaml
# RBAC cannot limit a patch to the objects that a user has created.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gatehouse-requests
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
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
# Source: gatehouse/templates/admission-policy.yaml
# RBAC cannot limit a patch to some fields.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gatehouse-nodes
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes]
        operations: [UPDATE]
        scope: "*"
  matchConditions:
    - name: by-the-manager
      expression: request.userInfo.username == 'system:serviceaccount:gatehouse-system:gatehouse'
  validations:
    - expression: >-
        [object, oldObject].all(node, node.metadata.?annotations.orValue({}).all(key,
        key in ["gatehouse.dev/sandboxes"] || object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key]))
      message: of a node's annotations, the Gatehouse manager may change only gatehouse.dev/sandboxes
      reason: Forbidden
    - expression: >-
        [object, oldObject].all(node, node.metadata.?labels.orValue({}).all(key,
        key in ["gatehouse.dev/bubblewrap","gatehouse.dev/no-bubblewrap-seccomp","gatehouse.dev/no-bubblewrap-apparmor","gatehouse.dev/no-landlock"] || object.metadata.?labels[?key] == oldObject.metadata.?labels[?key]))
      message: of a node's labels, the Gatehouse manager may change only gatehouse.dev/bubblewrap, gatehouse.dev/no-bubblewrap-seccomp, gatehouse.dev/no-bubblewrap-apparmor, gatehouse.dev/no-landlock
      reason: Forbidden
    - expression: >-
        object.?spec == oldObject.?spec &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
      message: the Gatehouse manager may change only its own labels and annotation of a node
      reason: Forbidden
---
# Source: gatehouse/templates/admission-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gatehouse-steering
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [gatehouse.dev]
        apiVersions: ["*"]
        resources: [agentruns, agentbatches]
        operations: [UPDATE]
        scope: "*"
  matchConditions:
    - name: by-the-manager
      expression: request.userInfo.username == 'system:serviceaccount:gatehouse-system:gatehouse'
  validations:
    - expression: >-
        [object, oldObject].all(one, one.spec.all(key, key in ['cancel', 'suspend'] || object.spec[?key] == oldObject.spec[?key]))
      message: of a spec, the Gatehouse manager may change only cancel and suspend
      reason: Forbidden
---
# Source: gatehouse/templates/admission-policy.yaml
# RBAC cannot limit a right to the objects that have some owner.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gatehouse-archives
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
        operations: [UPDATE, DELETE]
        scope: "*"
  matchConditions:
    - name: by-the-manager
      expression: request.userInfo.username == 'system:serviceaccount:gatehouse-system:gatehouse'
  validations:
    - expression: >-
        oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.kind == 'AgentRun' && owner.apiVersion.startsWith('gatehouse.dev/'))
      message: the Gatehouse manager may change or delete only the ConfigMaps that a run owns
      reason: Forbidden
---
# Source: gatehouse/templates/admission-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gatehouse-approvals
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  policyName: gatehouse-approvals
  validationActions: [Deny]
---
# Source: gatehouse/templates/admission-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gatehouse-archives
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  policyName: gatehouse-archives
  validationActions: [Deny]
---
# Source: gatehouse/templates/admission-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gatehouse-creator
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  policyName: gatehouse-creator
  validationActions: [Deny]
---
# Source: gatehouse/templates/admission-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gatehouse-nodes
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  policyName: gatehouse-nodes
  validationActions: [Deny]
---
# Source: gatehouse/templates/admission-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gatehouse-requests
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  policyName: gatehouse-requests
  validationActions: [Deny]
---
# Source: gatehouse/templates/admission-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gatehouse-steering
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  policyName: gatehouse-steering
  validationActions: [Deny]

---
# Source: gatehouse/templates/apparmor-installer.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gatehouse-apparmor
  namespace: "gatehouse-system"
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gatehouse
      app.kubernetes.io/instance: "gatehouse"
      app.kubernetes.io/component: apparmor-installer
  # The profile stays loaded while a pod is replaced.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gatehouse
        app.kubernetes.io/instance: "gatehouse"
        app.kubernetes.io/version: "0.1.0"
        app.kubernetes.io/managed-by: kustomize
        app.kubernetes.io/component: apparmor-installer
      annotations: {}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: []
      nodeSelector: {"kubernetes.io/os":"linux"}
      # The pod comes to a new node at once, before run pods can fill it. It leaves if bubblewrap works without the profile.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: gatehouse.dev/bubblewrap, operator: NotIn, values: [seccomp]}]
      tolerations: [{"operator":"Exists"}]
      # As PID 1, sleep ignores SIGTERM.
      terminationGracePeriodSeconds: 1
      initContainers:
        - name: load
          image: "gatehouse.local/agent:dev"
          imagePullPolicy: IfNotPresent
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
          image: "gatehouse.local/agent:dev"
          imagePullPolicy: IfNotPresent
          command: [/bin/sleep, infinity]
          resources:
            requests: {cpu: 1m, memory: 16Mi}
            limits: {memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
      volumes:
        # Not its subdirectory apparmor, which a node without AppArmor lacks.
        - name: securityfs
          hostPath: {path: /sys/kernel/security, type: Directory}

---
# Source: gatehouse/templates/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gatehouse
  namespace: "gatehouse-system"
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  # Unlike minAvailable, this lets a node with the only replica be drained.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: gatehouse
      app.kubernetes.io/instance: "gatehouse"
      app.kubernetes.io/component: manager

---
# Source: gatehouse/templates/manager.yaml
apiVersion: v1
kind: Service
metadata:
  name: gatehouse
  namespace: "gatehouse-system"
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  selector:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/component: manager
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks}
    - {name: gateway, port: 8443, targetPort: gateway}
    - {name: metrics, port: 8080, targetPort: metrics}

---
# Source: gatehouse/templates/manager.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gatehouse
  namespace: "gatehouse-system"
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 100%}
  selector:
    matchLabels:
      app.kubernetes.io/name: gatehouse
      app.kubernetes.io/instance: "gatehouse"
      app.kubernetes.io/component: manager
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gatehouse
        app.kubernetes.io/instance: "gatehouse"
        app.kubernetes.io/version: "0.1.0"
        app.kubernetes.io/managed-by: kustomize
        app.kubernetes.io/component: manager
      annotations: {}
    spec:
      serviceAccountName: gatehouse
      enableServiceLinks: false
      imagePullSecrets: []
      nodeSelector: {"kubernetes.io/os":"linux"}
      tolerations: []
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          # The replicas that an upgrade replaces must not count.
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: gatehouse
              app.kubernetes.io/instance: "gatehouse"
              app.kubernetes.io/component: manager
      # The user is the image's, or on OpenShift one from the namespace's range.
      securityContext: {runAsNonRoot: true}
      containers:
        - name: manager
          image: "gatehouse.local/manager:dev"
          imagePullPolicy: IfNotPresent
          args:
            - -namespace=gatehouse-system
            - -name=gatehouse
            - -webhook-port=10250
            - "-agent-image=$(AGENT_IMAGE)"
            - -agent-image-pull-policy=IfNotPresent
            - "-agent-resources={\"limits\":{\"ephemeral-storage\":\"1Gi\",\"memory\":\"512Mi\"},\"requests\":{\"cpu\":\"10m\",\"ephemeral-storage\":\"0\",\"memory\":\"32Mi\"}}"
            - "-toolbox-resources={\"limits\":{\"ephemeral-storage\":\"8Gi\",\"memory\":\"2Gi\"},\"requests\":{\"cpu\":\"50m\",\"ephemeral-storage\":\"0\",\"memory\":\"64Mi\"}}"
            - "-seccomp-profile=gatehouse/bubblewrap-v1.json"
            - "-apparmor-profile=gatehouse-bubblewrap-v1"
            - -max-active-runs=0
            - -max-active-runs-per-namespace=0
            - -archive-budget=768Mi
            - -audit-retention=720h
            - -installs-seccomp
            - -installs-apparmor
          env:
            # The heap is mostly the cache, and the manager has CPU to spare for keeping it small.
            - {name: GOGC, value: "50"}
          ports:
            - {name: webhooks, containerPort: 10250}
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
          resources: {"limits":{"memory":"512Mi"},"requests":{"cpu":"50m","memory":"64Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
      volumes:
---
# Source: gatehouse/templates/node-installer.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gatehouse-node-installer
  namespace: "gatehouse-system"
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gatehouse
      app.kubernetes.io/instance: "gatehouse"
      app.kubernetes.io/component: node-installer
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gatehouse
        app.kubernetes.io/instance: "gatehouse"
        app.kubernetes.io/version: "0.1.0"
        app.kubernetes.io/managed-by: kustomize
        app.kubernetes.io/component: node-installer
      annotations: {}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: []
      nodeSelector: {"kubernetes.io/os":"linux"}
      tolerations: [{"operator":"Exists"}]
      # The installer runs as root only because root owns the directory. It has no capabilities.
      # SELinux keeps an ordinary container from writing below the kubelet's directory. Nodes without it ignore the type.
      securityContext: {runAsUser: 0, runAsGroup: 0, seLinuxOptions: {type: spc_t}}
      containers:
        - name: installer
          image: "gatehouse.local/manager:dev"
          imagePullPolicy: IfNotPresent
          args: [install-node]
          resources:
            requests: {cpu: 1m, memory: 16Mi}
            limits: {memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: profiles, mountPath: /host/seccomp/gatehouse}
      volumes:
        # Only our own subdirectory, so that the installer cannot touch anyone else's profiles.
        - name: profiles
          hostPath:
            path: "/var/lib/kubelet/seccomp/gatehouse"
            type: DirectoryOrCreate

---
# Source: gatehouse/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gatehouse
  namespace: "gatehouse-system"
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
---
# Source: gatehouse/templates/rbac.yaml
# The manager's rights in the namespaces that it serves.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-manager
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - create
    - delete
    - get
    - update
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - nodes
    verbs:
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ""
    resources:
    - persistentvolumeclaims
    verbs:
    - create
    - get
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ""
    resources:
    - pods/log
    - serviceaccounts
    verbs:
    - get
  - apiGroups:
    - authentication.k8s.io
    resources:
    - tokenreviews
    verbs:
    - create
  - apiGroups:
    - authorization.k8s.io
    resources:
    - subjectaccessreviews
    verbs:
    - create
  - apiGroups:
    - events.k8s.io
    resources:
    - events
    verbs:
    - create
    - patch
  - apiGroups:
    - gatehouse.dev
    resources:
    - agentbatches
    - agentruns
    - approvals
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - gatehouse.dev
    resources:
    - agentbatches/finalizers
    - agentrequests/finalizers
    - agentruns/finalizers
    - agentschedules/finalizers
    - agentschedules/status
    - clustertoolpolicies/status
    - toolpolicies/status
    verbs:
    - update
  - apiGroups:
    - gatehouse.dev
    resources:
    - agentbatches/status
    - agentrequests/status
    - agentruns/status
    - approvals/status
    verbs:
    - patch
  - apiGroups:
    - gatehouse.dev
    resources:
    - agentrequests
    verbs:
    - delete
    - get
    - list
    - watch
  - apiGroups:
    - gatehouse.dev
    resources:
    - agentschedules
    - agenttemplates
    - clustertoolpolicies
    - toolpolicies
    verbs:
    - get
    - list
    - watch
---
# Source: gatehouse/templates/rbac.yaml
# The manager's rights on cluster-scoped objects that the role above does not give.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-manager-cluster
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [gatehouse]
    verbs: [get, list, watch, update]
---
# Source: gatehouse/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gatehouse-manager
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-manager}
subjects:
  - {kind: ServiceAccount, name: gatehouse, namespace: "gatehouse-system"}
---
# Source: gatehouse/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gatehouse-manager-cluster
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-manager-cluster}
subjects:
  - {kind: ServiceAccount, name: gatehouse, namespace: "gatehouse-system"}
---
# Source: gatehouse/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gatehouse-manager
  namespace: "gatehouse-system"
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
rules:
  # RBAC cannot limit create by name.
  - apiGroups: [""]
    resources: [secrets, events]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [gatehouse]
    verbs: [get, list, watch, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [gatehouse, gatehouse-notifications]
    verbs: [get, update]
---
# Source: gatehouse/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gatehouse-manager
  namespace: "gatehouse-system"
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gatehouse-manager}
subjects:
  - {kind: ServiceAccount, name: gatehouse, namespace: "gatehouse-system"}

---
# Source: gatehouse/templates/roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-viewer
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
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
---
# Source: gatehouse/templates/roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-requester
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
rules:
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
  # An admission policy limits patch and update to the holder's own requests.
  - apiGroups: [gatehouse.dev]
    resources: [agentrequests]
    verbs: [create, patch, update]
---
# Source: gatehouse/templates/roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-runner
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
    # Whoever has edit can already start pods and read Secrets.
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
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
  - apiGroups: [gatehouse.dev]
    resources: [agentruns, agentbatches, agentschedules, agentrequests]
    verbs: [create, patch, update, delete]
  # A batch's file of items. The admission policy below allows no other ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
---
# Source: gatehouse/templates/roles.yaml
# This role and the next are not aggregated: edit and admin start runs, which must give neither right.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-approver
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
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
# Source: gatehouse/templates/roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-policy-author
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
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
# Source: gatehouse/templates/roles.yaml
# RBAC cannot limit create to some names. A runner could otherwise take the name of a run's archive, of its link or of
# a batch's copy of its items, or supply a ConfigMap that someone else's run or pod waits for.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gatehouse-items
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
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
# Source: gatehouse/templates/roles.yaml
# The role can be bound in any namespace, so this covers also those that the release does not serve.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gatehouse-items
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  policyName: gatehouse-items
  validationActions: [Deny]

---
# Source: gatehouse/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: gatehouse
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
  annotations: {"admissions.enforcer/disabled":"true"}
# The checks of runs, templates, policies and amounts of money also run in this phase, so that their errors come before those of the CRD's schema.
webhooks:
  - name: check-agentrun.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /check-agentrun
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [agentruns]
        operations: [CREATE, UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
      - name: concerns-this-webhook
        expression: "oldObject == null || ['gatehouse.dev/creator', 'gatehouse.dev/admitted', 'gatehouse.dev/origin'].exists(key, object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]) || object.spec.?limits.?cost != oldObject.spec.?limits.?cost || has(oldObject.spec.continueFrom) && oldObject.spec.exists(key, !(key in ['suspend', 'cancel', 'limits', 'ttlSecondsAfterFinished']) && object.spec[?key] != oldObject.spec[?key])"
  - name: stamp-creator.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /stamp-creator
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [agentbatches, agentschedules]
        operations: [CREATE, UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
      - name: concerns-this-webhook
        expression: "oldObject == null || ['gatehouse.dev/creator', 'gatehouse.dev/admitted', 'gatehouse.dev/origin'].exists(key, object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]) || ['runTemplate', 'batchTemplate', 'templateRef', 'parameters'].exists(key, object.spec[?key] != oldObject.spec[?key]) || object.spec.?limits.?cost != oldObject.spec.?limits.?cost"
  - name: stamp-request.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /stamp-request
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [agentrequests]
        operations: [CREATE, UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
      - name: concerns-this-webhook
        expression: "oldObject == null || ['gatehouse.dev/creator', 'gatehouse.dev/admitted', 'gatehouse.dev/origin'].exists(key, object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]) || has(oldObject.spec.continueFrom) && ['templateRef', 'parameters', 'continueFrom'].exists(key, object.spec[?key] != oldObject.spec[?key])"
  - name: check-template.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /check-template
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [agenttemplates]
        operations: [CREATE, UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
      - name: concerns-this-webhook
        expression: "oldObject == null || object.?spec != oldObject.?spec"
  - name: check-policy.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /check-policy
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [toolpolicies, clustertoolpolicies]
        operations: [CREATE, UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
  - name: stamp-approval.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /stamp-approval
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [approvals]
        operations: [UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
      - name: concerns-this-webhook
        expression: "!has(oldObject.spec.decision) || request.userInfo.username != 'system:serviceaccount:gatehouse-system:gatehouse'"
  - name: untrack-approval.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /untrack-approval
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [approvals]
        operations: [CREATE]
        scope: "*"
  - name: stamp-canceller.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /stamp-canceller
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [agentruns, agentbatches, agentrequests]
        operations: [CREATE, UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
      - name: concerns-this-webhook
        expression: "oldObject == null ? object.?spec.?cancel.hasValue() || object.metadata.?annotations[?'gatehouse.dev/cancelled-by'].hasValue() : object.?spec.?cancel != oldObject.spec.?cancel || object.metadata.?annotations[?'gatehouse.dev/cancelled-by'] != oldObject.metadata.?annotations[?'gatehouse.dev/cancelled-by']"
---
# Source: gatehouse/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: gatehouse
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/instance: "gatehouse"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
  annotations: {"admissions.enforcer/disabled":"true"}
webhooks:
  - name: admit-agentrun.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /admit-agentrun
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [agentruns]
        operations: [CREATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
      - name: concerns-this-webhook
        expression: "request.userInfo.username != 'system:serviceaccount:gatehouse-system:gatehouse'"
  - name: guard-agentrun.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /guard-agentrun
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [agentruns]
        operations: [CREATE, UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
      - name: concerns-this-webhook
        expression: "oldObject == null ? !(request.userInfo.username != 'system:serviceaccount:gatehouse-system:gatehouse') : object.spec.?limits != oldObject.spec.?limits"
  - name: check-batch.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /check-batch
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [agentbatches]
        operations: [CREATE, UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
      - name: concerns-this-webhook
        expression: "oldObject == null || object.spec.?limits.?cost != oldObject.spec.?limits.?cost"
  - name: check-schedule.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /check-schedule
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [agentschedules]
        operations: [CREATE, UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
      - name: concerns-this-webhook
        expression: "oldObject == null || ['schedule', 'timeZone', 'runTemplate', 'batchTemplate', 'templateRef', 'parameters'].exists(key, object.spec[?key] != oldObject.spec[?key])"
  - name: check-template.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /check-template
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [agenttemplates]
        operations: [CREATE, UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
      - name: concerns-this-webhook
        expression: "oldObject == null || object.?spec != oldObject.?spec"
  - name: check-policy.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /check-policy
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [toolpolicies, clustertoolpolicies]
        operations: [CREATE, UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
  - name: check-approval.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /check-approval
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [approvals]
        operations: [UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
      - name: concerns-this-webhook
        expression: "has(object.spec.editedArguments) || has(object.spec.scope)"
  - name: check-request.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /check-request
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [agentrequests]
        operations: [CREATE]
        scope: "*"
  - name: check-secrets.gatehouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: gatehouse
        namespace: "gatehouse-system"
        path: /check-secrets
    rules:
      - apiGroups: [gatehouse.dev]
        apiVersions: [v1alpha1]
        resources: [agentruns, agentbatches, agentbatches/status, agentschedules, agenttemplates, toolpolicies]
        operations: [CREATE, UPDATE]
        scope: "*"
    # Finalizers must be removable from a deleted object while the manager is down.
    matchConditions:
      - name: not-just-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.?spec != oldObject.?spec
      - name: concerns-this-webhook
        expression: "request.?subResource.orValue('') == 'status' ? request.userInfo.username != 'system:serviceaccount:gatehouse-system:gatehouse' && object.?status.?template != oldObject.?status.?template : (request.kind.kind in ['AgentRun', 'AgentBatch'] ? (oldObject == null ? request.kind.kind == 'AgentBatch' && request.userInfo.username != 'system:serviceaccount:gatehouse-system:gatehouse' : object.metadata.?annotations[?'gatehouse.dev/admitted'] != oldObject.metadata.?annotations[?'gatehouse.dev/admitted']) : oldObject == null || (request.kind.kind == 'AgentSchedule' ? ['runTemplate', 'batchTemplate'].exists(key, object.spec[?key] != oldObject.spec[?key]) : object.?spec != oldObject.?spec))"

