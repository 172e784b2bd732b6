apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/node/containerd.sock
tlsCertFile: /run/node/pki/kubelet.crt
tlsPrivateKeyFile: /run/node/pki/kubelet.key
authentication:
  x509: {clientCAFile: /run/node/pki/ca.crt}
clusterDomain: cluster.local
clusterDNS: [10.244.0.1]
resolvConf: ""
maxPods: 250
syncFrequency: 5s

# The node shares its host with other programs.
cgroupDriver: cgroupfs
failSwapOn: false
oomScoreAdj: 0
volumePluginDir: /var/lib/volume-plugins
featureGates: {KubeletInUserNamespace: true}

# Loaded images cannot be pulled again, and the host's disk may be nearly full.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
