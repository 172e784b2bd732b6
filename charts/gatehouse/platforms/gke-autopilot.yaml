# Values for GKE Autopilot. See docs/reference/platforms.md.

# Autopilot refuses a host directory that a pod can write.
nodeInstaller: {enabled: false}

# Autopilot cuts each limit of storage to its request, and gives a pod 10Gi at most. A run's pod has one toolbox,
# and up to two containers with the agent's resources. A cluster without bursting cuts the other limits too.
agent:
  resources:
    requests: {cpu: 50m, memory: 128Mi, ephemeral-storage: 1Gi}
    limits: {memory: 512Mi, ephemeral-storage: 1Gi}
toolbox:
  resources:
    requests: {cpu: 250m, memory: 1Gi, ephemeral-storage: 8Gi}
    limits: {memory: 2Gi, ephemeral-storage: 8Gi}
  # Autopilot also refuses changes to nodes, and affinities to labels that it does not know.
  landlockOnly: true
manager:
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 512Mi}

networkPolicy:
  # Pods ask NodeLocal DNSCache or Cloud DNS. The policies open only port 53 of these addresses.
  dns:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: kube-system}
    - ipBlock: {cidr: 169.254.20.10/32}
    - ipBlock: {cidr: 169.254.169.254/32}
