apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /etc/kubernetes/manifests
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
runtimeRequestTimeout: 10m

# There is no API server. The tests read the pods' statuses from the read-only port.
enableServer: false
address: 127.0.0.1
readOnlyPort: 10255
healthzPort: 0
authentication:
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}

# The guest has no DNS and no iptables, and cAdvisor cannot find the device of its root.
resolvConf: ""
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
