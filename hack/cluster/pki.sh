#!/usr/bin/env bash
# Writes a cluster's keys, certificates and kubeconfigs into NODE/pki, and those of a second node into NODE/second/pki.
# host.kubeconfig reaches the API server through the relay on PORT; the others work inside the node.

set -euo pipefail

node=${1:?usage: $0 NODE PORT} port=${2:?usage: $0 NODE PORT}
umask 077
mkdir "$node/pki"
cd "$node/pki"

# certificate NAME SUBJECT [OPTION...]
certificate() {
  openssl ecparam -name prime256v1 -genkey -noout -out "$1.key"
  openssl req -config /dev/null -x509 -days 365 -key "$1.key" -subj "$2" -out "$1.crt" "${@:3}"
}

signed() { certificate "$@" -CA ca.crt -CAkey "$node/pki/ca.key" -addext extendedKeyUsage=serverAuth,clientAuth; }

# kubeconfig NAME CERTIFICATE ADDRESS
kubeconfig() {
  cat >"$1.kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: gatehouse
contexts:
- name: gatehouse
  context: {cluster: gatehouse, user: $2}
clusters:
- name: gatehouse
  cluster:
    server: https://$3
    certificate-authority-data: $(base64 -w0 ca.crt)
users:
- name: $2
  user:
    client-certificate-data: $(base64 -w0 "$2.crt")
    client-key-data: $(base64 -w0 "$2.key")
END
}

certificate ca /CN=gatehouse-ca -addext basicConstraints=critical,CA:TRUE -addext keyUsage=keyCertSign
certificate service-accounts /CN=service-accounts
signed admin /O=system:masters/CN=admin
signed kubelet /O=system:nodes/CN=system:node:gatehouse -addext subjectAltName=IP:10.244.0.1
signed apiserver /CN=kube-apiserver \
  -addext subjectAltName=IP:127.0.0.1,IP:10.244.0.1,IP:10.96.0.1,DNS:kubernetes.default.svc,DNS:kubernetes.default.svc.cluster.local

kubeconfig admin admin 127.0.0.1:6443
kubeconfig kubelet kubelet 127.0.0.1:6443
kubeconfig host admin "127.0.0.1:$port"

[[ -d $node/second ]] || exit 0
mkdir "$node/second/pki"
cp ca.crt admin.{crt,key} "$node/second/pki/"
cd "$node/second/pki"
signed kubelet /O=system:nodes/CN=system:node:gatehouse-2 -addext subjectAltName=IP:10.245.0.1
kubeconfig admin admin 10.244.0.1:6443
kubeconfig kubelet kubelet 10.244.0.1:6443
