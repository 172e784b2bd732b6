apiVersion: v1
kind: Namespace
metadata:
  name: gatehouse-system
  labels:
    gatehouse.dev/keep: "true"
    # The node installer mounts one directory of the host.
    pod-security.kubernetes.io/enforce: privileged
