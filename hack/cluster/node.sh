#!/usr/bin/env bash
# A node: sets up the fresh namespaces that supervise.sh or second-node.sh gives it, and runs Kubernetes in them.
# The first node also runs the control plane.

set -euo pipefail

node=${1:?usage: $0 NODE}
[[ $$ == 1 || ($PPID == 1 && ! /proc/self/ns/mnt -ef /proc/1/ns/mnt) ]] || {
  echo "error: on the host this would hide /run and /var/lib; run up.sh instead" >&2
  exit 1
}
FIRST=10.244.0.1
PKI=/run/node/pki
CONFIG=/run/node/config
ADMIN=(--kubeconfig "$PKI/admin.kubeconfig")

NAME=gatehouse ADDRESS=$FIRST TWO_NODES=0
[[ ! -d $node/second ]] || TWO_NODES=1
[[ $node != */second ]] || NAME=gatehouse-2 ADDRESS=10.245.0.1 TWO_NODES=1

bind() { mount --bind -o X-mount.mkdir "$@"; }

mount_directories() {
  mkdir -p "$node/lib"
  mount --no-mtab -t tmpfs -o mode=755 tmpfs /run
  bind "$node" /run/node
  bind "$node/kubernetes" /run/tools/kubernetes
  bind "$node/containerd" /run/tools/containerd
  bind "$node/volumes" /run/volumes
  bind "$node/logs" /var/log
  bind "$node/lib" /var/lib
  PATH=/run/tools/kubernetes/bin:/run/tools/containerd:/run/node/bin:$PATH
  cd /
}

mount_cgroups() {
  local controllers
  if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    mount -t sysfs sysfs /sys
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    # Only a cgroup without processes can hand its controllers down.
    mkdir /sys/fs/cgroup/daemons
    echo $$ >/sys/fs/cgroup/daemons/cgroup.procs
    controllers=$(</sys/fs/cgroup/cgroup.controllers)
    echo "+${controllers// / +}" >/sys/fs/cgroup/cgroup.subtree_control
    return
  fi
  mount -t sysfs sysfs /sys
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    [[ -z $controllers ]] || mount -t cgroup -o "X-mount.mkdir,$controllers" cgroup "/sys/fs/cgroup/${controllers#name=}"
  done </proc/self/cgroup
}

# The kubelet would change these kernel settings for the whole host, so plain files with its values cover them.
shield_host_settings() {
  local setting file
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done
  # A pod with its own user namespace can mount a procfs only while an uncovered one exists.
  mount -t proc -o X-mount.mkdir proc /run/uncovered-proc
}

create_network() {
  echo "$NAME" >/proc/sys/kernel/hostname
  ip link set lo up
  # A fixed address: otherwise the bridge takes a pod's, and changes it when that pod ends.
  ip link add cni0 address 02:00:0a:f4:00:01 up type bridge nf_call_iptables 1
  ip address add "$ADDRESS/16" dev cni0
  echo 1 >/proc/sys/net/ipv4/ip_forward
  if [[ $ADDRESS != "$FIRST" ]]; then
    until ip link set first up 2>/dev/null; do sleep 0.1; done # second-node.sh adds this link
    ip route add default via "$FIRST" dev first onlink
  elif [[ $OUTBOUND == 1 ]]; then
    iptables -t nat -A POSTROUTING -o tap0 -j MASQUERADE
    printf '. {\n  forward . 10.0.2.3\n}\n' >>"$CONFIG/Corefile"
  else
    # This route leads nowhere, but a Service's address needs a route before it is translated.
    ip route add default dev cni0
  fi
}

daemon() {
  { "$@" &>"/var/log/$1.log" || echo "$1 ended with status $?"; } &
}

# restartable is like daemon, but lets fault.sh stop the API server and start it again.
restartable() {
  while true; do
    "$@" &>>"/var/log/$1.log" || echo "$1 ended with status $?"
    mv /run/node/api.stopping /run/node/api.stopped 2>/dev/null || break
    while [[ -e /run/node/api.stopped ]]; do sleep 0.1; done
  done &
}

# restart_after_crash is like daemon, but starts a Go program once more after a fatal error, as systemd would.
# Kubelet 1.34 has a race at its start, in the DRA manager, that sometimes ends it.
restart_after_crash() {
  { "$@" || { (($? == 2)) && "$@"; }; } &>"/var/log/$1.log" || echo "$1 ended with status $?" &
}

start_storage_and_api() {
  local evict_soon=()
  ((!TWO_NODES)) || evict_soon=(--default-unreachable-toleration-seconds 5)
  daemon etcd --data-dir /var/lib/etcd --unsafe-no-fsync --logger zap --listen-peer-urls http://127.0.0.1:2380 \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  restartable kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$ADDRESS" \
    --service-cluster-ip-range 10.96.0.0/16 --allow-privileged "${evict_soon[@]}" \
    --authorization-mode Node,RBAC --enable-admission-plugins NodeRestriction \
    --client-ca-file "$PKI/ca.crt" --tls-cert-file "$PKI/apiserver.crt" --tls-private-key-file "$PKI/apiserver.key" \
    --service-account-issuer https://kubernetes.default.svc.cluster.local \
    --service-account-key-file "$PKI/service-accounts.crt" \
    --service-account-signing-key-file "$PKI/service-accounts.key" \
    --audit-policy-file "$CONFIG/audit.yaml" --audit-log-path /var/log/audit.log --audit-log-maxsize 500 --audit-log-maxbackup 1 \
    --kubelet-preferred-address-types InternalIP --kubelet-certificate-authority "$PKI/ca.crt" \
    --kubelet-client-certificate "$PKI/admin.crt" --kubelet-client-key "$PKI/admin.key"
  daemon socat UNIX-LISTEN:/run/node/api.sock,backlog=128,fork TCP4:127.0.0.1:6443,nodelay
}

start_controllers() {
  local notice_soon=()
  ((!TWO_NODES)) || notice_soon=(--node-monitor-period 2s --node-monitor-grace-period 20s)
  daemon kube-controller-manager "${ADMIN[@]}" --leader-elect=false --secure-port 0 "${notice_soon[@]}" \
    --root-ca-file "$PKI/ca.crt" --service-account-private-key-file "$PKI/service-accounts.key" \
    --flex-volume-plugin-dir /var/lib/volume-plugins --kube-api-qps 100 --kube-api-burst 200
  # The scheduler can miss that a claim was bound (kubernetes/kubernetes#93552), and by default tries again only after 5 minutes.
  daemon kube-scheduler "${ADMIN[@]}" --leader-elect=false --secure-port 0 --kube-api-qps 500 --kube-api-burst 500 \
    --pod-max-in-unschedulable-pods-duration 1s
  daemon coredns -conf "$CONFIG/Corefile"
  daemon volumes "${ADMIN[@]}" --dir /run/volumes
}

# kube-network-policies judges the packets of a netfilter queue. Its own rules for filling that queue need
# CONFIG_NFT_QUEUE, which some kernels lack, and let a pod reach its own node. These rules have neither limit.
enforce_network_policies() {
  local account=/run/secrets/kubernetes.io/serviceaccount chain
  until kubectl "${ADMIN[@]}" apply --validate=false --filename "$CONFIG/enforcer.yaml" >/dev/null; do sleep 0.5; done
  # It takes its credentials only from where a pod has them.
  install -D "$PKI/ca.crt" "$account/ca.crt"
  kubectl "${ADMIN[@]}" --namespace kube-system create token kube-network-policies --duration 8760h >"$account/token"
  KUBERNETES_SERVICE_HOST=$FIRST KUBERNETES_SERVICE_PORT=6443 daemon kube-network-policies --nfqueue-id 100
  for chain in INPUT POSTROUTING; do
    iptables --wait -t mangle -A "$chain" -m conntrack ! --ctstate ESTABLISHED,RELATED -m addrtype ! --src-type LOCAL \
      -j NFQUEUE --queue-num 100
  done
}

start_kubelet_and_proxy() {
  restart_after_crash kubelet --config "$CONFIG/kubelet.yaml" --kubeconfig "$PKI/kubelet.kubeconfig" --node-ip "$ADDRESS"
  # The zeros keep kube-proxy from changing the host's settings.
  daemon kube-proxy "${ADMIN[@]}" --proxy-mode iptables --cluster-cidr 10.244.0.0/15 --iptables-min-sync-period 0 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0 \
    --oom-score-adj 0
}

mount_directories
mount_cgroups
shield_host_settings
mount --make-rshared /
create_network
daemon containerd --config "$CONFIG/containerd.toml"
[[ $ADDRESS != "$FIRST" ]] || start_storage_and_api
until kubectl "${ADMIN[@]}" get --raw /readyz &>/dev/null; do sleep 0.5; done
[[ $ADDRESS != "$FIRST" ]] || start_controllers
((!TWO_NODES)) || enforce_network_policies
start_kubelet_and_proxy
wait -n
