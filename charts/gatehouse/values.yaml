manager:
  # The image of the manager and of the node installer. `make deploy` builds this one into the local
  # cluster; for any other cluster, push it to your own registry.
  image: gatehouse.local/manager:dev
  imagePullPolicy: IfNotPresent
  imagePullSecrets: []
  # Every replica serves the webhooks and the gateway. One of them reconciles.
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []

# A webhook that is told of each pending Approval. See docs/notifications.md.
notifications:
  # A Secret in the release's namespace with the key url, and for json also signingKey. Empty sends nothing.
  secretName: ""
  # json (signed) or slack (for an incoming webhook).
  format: json

# Annotations of the manager's and the node installer's pods.
podAnnotations: {}

# The container of a run pod that talks to the model.
agent:
  # The image of both containers of a run pod.
  image: gatehouse.local/agent:dev
  imagePullPolicy: IfNotPresent
  resources:
    requests: {cpu: 10m, memory: 32Mi, ephemeral-storage: 16Mi}
    limits: {memory: 512Mi, ephemeral-storage: 1Gi}

# The container of a run pod in which tools run.
toolbox:
  resources:
    requests: {cpu: 50m, memory: 64Mi, ephemeral-storage: 64Mi}
    limits: {memory: 2Gi, ephemeral-storage: 8Gi}
  # The Localhost seccomp profile under which bubblewrap works. The node installer provides this one.
  seccompProfile: gatehouse/bubblewrap-v1.json

# The DaemonSet that puts the seccomp profile on the nodes. It mounts one host directory, so the
# release's namespace must allow Pod Security "privileged".
nodeInstaller:
  enabled: true
  # The kubelet's --root-dir.
  kubeletDir: /var/lib/kubelet
  nodeSelector: {}
  tolerations:
    - operator: Exists
