# Kueue's chart, on the local cluster. Its configuration is the default.
controllerManager:
  featureGates:
    - {name: VisibilityOnDemand, enabled: false}
  manager:
    image: {repository: gatehouse.local/kueue, tag: dev, pullPolicy: Never}
    resources:
      requests: {cpu: 10m}
  readinessProbe: {initialDelaySeconds: 1, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 30}
  livenessProbe: {timeoutSeconds: 10}
