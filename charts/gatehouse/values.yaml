# The Deployment that reconciles, and serves the webhooks and the gateway.
manager:
  # The image of the manager, the console and the node installer. `make deploy` builds this one into the local
  # cluster; for any other cluster, push it to your own registry.
  image: gatehouse.local/manager:dev
  # Always, IfNotPresent or Never.
  imagePullPolicy: IfNotPresent
  # Pull Secrets for both images, as [{name: registry}]. Run pods name them too, so create them in the release's
  # namespace and in each namespace that has runs. Nothing copies them. See docs/tasks/install.md.
  imagePullSecrets: []
  # Where the API server reaches the webhooks. It is the kubelets' port, which firewalls already let the control plane
  # reach. On Fargate a pod shares that port with its kubelet, so choose another.
  webhookPort: 10250
  # Every replica serves the webhooks and the gateway. One of them reconciles.
  replicas: 2
  # Lets drains take one replica at a time. It never blocks the drain of a single replica.
  podDisruptionBudget: true
  # info, or debug to log each decision of the controllers too.
  logLevel: info
  # Of each replica. Its memory grows with the number of runs: see docs/reference/performance.md.
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}
  # Labels of the nodes that replicas may run on, besides kubernetes.io/os: linux.
  nodeSelector: {}
  # Taints that replicas tolerate.
  tolerations: []

# The namespaces that this release serves; empty is all. They must exist. Releases whose lists are
# disjoint can share a cluster. See "Several managers" in docs/tasks/operating.md.
namespaces: []
# One release of a cluster is the primary. It has what all share: the CRDs, the roles for people, the node
# installer and the nodes' proofs, and the checks of ClusterToolPolicies. Any other must list namespaces.
primary: true

# Whether to make OpenShift's SecurityContextConstraints: true, false, or auto if the cluster serves that kind.
# The folder platforms has values for the platforms that need some. See docs/reference/platforms.md.
openShift: auto

# How many of this release's runs may have a pod at a time; 0 is no limit. Others wait as Queued. See docs/reference/agentbatch.md.
activeRuns:
  # In all namespaces together.
  total: 0
  # In each namespace.
  perNamespace: 0
  # Limits that replace perNamespace, such as {nightly: 50}.
  namespaces: {}

# The records of who decided what. See docs/tasks/audit.md.
audit:
  # How long a decided Approval is kept, whatever becomes of its run. Lowering it deletes the older ones at once.
  retentionDays: 30

# Where the archives of runs go, unless a run names a store. See docs/tasks/outputs.md.
archives:
  # What the archives in ConfigMaps, and so in etcd, may take in all; 0 is no limit. Each active run that stores
  # there reserves 8 MB of it, and decided Approvals count too. At the budget new runs wait, and nothing is deleted.
  budget: 768Mi
  # A bucket that takes them in place of ConfigMaps. Only the manager gets its keys.
  s3:
    # Scheme, host and port of any S3-compatible server. Empty is no store.
    endpoint: ""
    # It must exist.
    bucket: ""
    # An optional folder. The key of an archive is PREFIX/NAMESPACE/NAME-UID.tar.gz.
    prefix: ""
    # Empty takes it from an Amazon endpoint, or asks the server.
    region: ""
    # A Secret in the release's namespace with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and ca.crt for a private authority.
    secretName: ""

# What models charge, by model name, in US dollars for a million tokens. A run's own price comes first. For example,
# {"custom:large": {input: "3", cachedInput: "0.30", cacheWrite: "3.75", output: "15"}}. See docs/tasks/cost.md.
prices: {}

# Webhooks that are told of Approvals, and of runs and batches that failed. See docs/tasks/notifications.md.
notifications:
  # Receivers by name. Each needs secretName and events, and may have format, namespaces, selector and details. For example,
  # {web: {secretName: web-slack, format: slack, events: [approval.pending, run.failed], selector: team=web}}.
  receivers: {}
  # One more receiver, which gets each pending Approval and nothing else: a Secret in the release's namespace with the key
  # url, and for json also signingKey. Empty is none.
  secretName: ""
  # That receiver's format: json (signed) or slack (for an incoming webhook).
  format: json

# The web console, for people who sign in by OpenID Connect. `kubectl gatehouse ui` needs none of this.
# See docs/tasks/console-install.md.
console:
  # Adds a Deployment of one replica, with the manager's image, pull Secrets, nodeSelector and tolerations.
  enabled: false
  # What people open, such as https://gatehouse.example.com. Notifications link to it, even if enabled is false.
  url: ""
  # Your identity provider. Register the console there with the redirect URI URL/oidc/callback.
  oidc:
    # Exactly as the provider's ID tokens spell it.
    issuer: ""
    # The console's ID at the provider. Put a number in quotes.
    clientID: ""
    # A Secret in the release's namespace with the key clientSecret. Empty is a public client.
    secretName: ""
    # The authorities of the provider's certificate, in PEM, in place of the public ones and outbound.caBundle.
    caBundle: ""
    # Some providers send groups only for a further scope, such as groups.
    scopes: [openid, email, profile]
    # The claim with a person's name. With email, the provider must also send email_verified.
    usernameClaim: email
    # Goes before that name. If kubectl signs in at the same provider, make the names equal, or one person counts as two.
    usernamePrefix: "oidc:"
    # The claim with a person's groups.
    groupsClaim: groups
    # Goes before each group's name.
    groupsPrefix: "oidc:"
  # Whom the console may act as. Whoever takes over its pod has the rights of all these users and groups.
  impersonate:
    # The people who may sign in, with the prefix, such as ["oidc:ann@example.com"]. Required, unless anyUser is true.
    users: []
    # Lets in everyone whom the provider signs in. It also lets the pod act as Kubernetes' own users, so it is as good as cluster-admin.
    anyUser: false
    # The groups that count, with the prefix, such as ["oidc:sre"]. A person's other groups are dropped. Empty is none.
    groups: []
  # How long a sign-in lasts. The provider is not asked again within it.
  sessionLifetime: 8h
  # The namespaces that are tried for a person who may not list the whole cluster. Empty is the value "namespaces".
  namespaces: []
  # An Ingress for the host in url.
  ingress:
    # Without it, lead url to the console's Service yourself.
    enabled: false
    # Empty is the cluster's default class.
    className: ""
    # For your ingress controller, or cert-manager.
    annotations: {}
    # A Secret of the type kubernetes.io/tls. Leave it empty if the controller or its load balancer has the certificate.
    tlsSecretName: ""
  # Of the console's pod. Its memory grows with the number of people who are signed in, and the runs that they may see.
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 1Gi}

# OpenTelemetry traces of runs. See docs/tasks/tracing.md.
tracing:
  # The base URL of an OTLP/HTTP receiver, such as http://collector.monitoring:4318. Empty traces nothing.
  endpoint: ""
  # A Secret in the release's namespace, whose keys and values are headers for the receiver, such as Authorization.
  secretName: ""
  # Puts prompts, answers, arguments and results in the spans.
  content: false

# Annotations of the manager's, the console's and the node installer's pods.
podAnnotations: {}

# For the Prometheus Operator and Grafana. The manager serves its metrics either way. See docs/reference/metrics.md.
monitoring:
  # A ServiceMonitor for the manager's metrics.
  serviceMonitor: false
  # A PrometheusRule with the alerts.
  alerts: false
  # A ConfigMap with the dashboard, labelled for Grafana's sidecar.
  dashboard: false
  # Labels of those three, by which Prometheus or Grafana selects them.
  labels: {}

# The container of a run pod that talks to the model.
agent:
  # The image of both containers of a run pod.
  image: gatehouse.local/agent:dev
  # Always, IfNotPresent or Never.
  imagePullPolicy: IfNotPresent
  # Of the container, in every run. Storage is not requested, as Kueue holds back a pod that requests what its queue
  # does not declare.
  resources:
    requests: {cpu: 10m, memory: 32Mi, ephemeral-storage: "0"}
    limits: {memory: 512Mi, ephemeral-storage: 1Gi}

# The container of a run pod in which tools run.
toolbox:
  # Of the container, unless a run gives its own.
  resources:
    requests: {cpu: 50m, memory: 64Mi, ephemeral-storage: "0"}
    limits: {memory: 2Gi, ephemeral-storage: 8Gi}
  # The Localhost seccomp profile under which bubblewrap works. The node installer provides this one.
  seccompProfile: gatehouse/bubblewrap-v1.json
  # The Localhost AppArmor profile, for nodes where the seccomp profile is not enough.
  appArmorProfile: gatehouse-bubblewrap-v1
  # For clusters whose nodes you may neither prepare nor label. Every run uses Landlock, and nodes are not proved.
  # Each pod still proves its own sandbox.
  landlockOnly: false

# How the cluster reaches the outside: for models, for what tools fetch, for notifications, and for the console.
outbound:
  # As http://HOST:PORT. It cannot hold a password, as every run's pod would show it.
  proxy: ""
  # What is reached without the proxy, as in NO_PROXY.
  noProxy: ""
  # Authorities to trust beside the public ones: PEM, at most 128 KiB.
  caBundle: ""

# The DaemonSet that puts the seccomp profile on the nodes. It mounts one host directory, so the
# release's namespace must allow Pod Security "privileged". Without it, put the files in
# config/profiles on the nodes yourself. Nodes are proved either way. See docs/tasks/nodes.md.
nodeInstaller:
  # Only the primary release has it.
  enabled: true
  # The kubelet's --root-dir.
  kubeletDir: /var/lib/kubelet
  # Labels of the nodes that get the profiles, besides kubernetes.io/os: linux.
  nodeSelector: {}
  # Taints that the installers tolerate: by default all, as a run may tolerate any.
  tolerations:
    - operator: Exists
  # A second DaemonSet, on by default, which loads the AppArmor profile. Nodes with AppArmor, as on GKE, AKS and Ubuntu,
  # need the profile for bubblewrap. Loading it takes CAP_MAC_ADMIN: docs/tasks/nodes.md says what that grants, and how to opt out.
  appArmor:
    # Has no effect without nodeInstaller.enabled, or on OpenShift.
    enabled: true

# A second layer around the manager and run pods, for clusters that enforce NetworkPolicies.
networkPolicy:
  # Makes the policies of the manager and the console, and one in each of runNamespaces.
  enabled: false
  # Where the cluster's DNS is, as NetworkPolicy peers. Add the address of a node-local cache.
  dns:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: kube-system}
  # Who may read the manager's metrics, as peers. Empty is anyone.
  metricsFrom: []
  # Where the manager may connect besides DNS: the API server, and archives.s3 and the receivers of notifications and
  # traces, or the proxy. The API server's address differs in each cluster, so the default names only its ports.
  managerEgress:
    - ports: [{port: 443}, {port: 6443}, {port: 8443}]
  # Who may reach the console's pages, as peers. Empty is every pod but those of runs. A cloud's load balancer, or an
  # ingress controller on the host's network, needs an ipBlock.
  consoleFrom: []
  # Where the console may connect besides DNS: the API server, the identity provider and S3 stores, or the proxy.
  # Empty is the ports 443, 6443 and 8443.
  consoleEgress: []
  # The namespaces whose run pods get a policy. They must exist.
  runNamespaces: []
  # Where run pods may connect besides DNS and the gateway. The default is the public internet, so
  # add a model server or a proxy that has a private address.
  runEgress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except:
              - 0.0.0.0/8
              - 10.0.0.0/8
              - 100.64.0.0/10
              - 127.0.0.0/8
              - 168.63.129.16/32 # Azure's host services
              - 169.254.0.0/16
              - 172.16.0.0/12
              - 192.0.0.0/24
              - 192.168.0.0/16
              - 198.18.0.0/15
              - 224.0.0.0/3
        - ipBlock:
            cidr: 2000::/3
            except: ["2001::/32", "2002::/16"] # tunnels to IPv4 addresses
