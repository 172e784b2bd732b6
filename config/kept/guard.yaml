# Helm, Flux and Argo CD can be told to keep an object, but "kubectl delete -k" cannot.
# Admission cannot protect its own policies, so a finalizer keeps these two in force once they are deleted.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gatehouse-keep
  finalizers: [gatehouse.dev/keep]
spec:
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchLabels: {gatehouse.dev/keep: "true"}
    resourceRules:
      - {apiGroups: [apiextensions.k8s.io], apiVersions: ["*"], resources: [customresourcedefinitions], operations: [DELETE], scope: "*"}
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [DELETE], scope: "*"}
  validations:
    - expression: "false"
      reason: Forbidden
      message: >-
        this would delete all resources in it, and so it is kept. To uninstall Gatehouse, delete the rest: with kustomize, delete config/manager.
        To delete it on purpose, remove its label gatehouse.dev/keep
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gatehouse-keep
  finalizers: [gatehouse.dev/keep]
spec:
  policyName: gatehouse-keep
  validationActions: [Deny]
