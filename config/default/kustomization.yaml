# What the chart installs with its default values, in the namespace gatehouse-system. See docs/tasks/gitops.md.
# To uninstall, delete config/manager. Deleting this does the same, but reports errors for what is kept.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../kept
  - ../manager
