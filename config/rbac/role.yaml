---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-manager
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
