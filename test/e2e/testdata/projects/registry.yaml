# Serves the files in /srv over TLS, which is all that pip, npm, go and mvn need of a registry.
# The Secret registry holds the certificate.
apiVersion: v1
kind: Pod
metadata:
  name: registry
  labels: {app: registry}
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 0
  containers:
    - name: registry
      image: gatehouse.local/agent:dev
      workingDir: /srv
      command: [python3, -c]
      args:
        - |
          import http.server, ssl

          server = http.server.ThreadingHTTPServer(("", 8443), http.server.SimpleHTTPRequestHandler)
          tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
          tls.load_cert_chain("/secret/tls.crt", "/secret/tls.key")
          server.socket = tls.wrap_socket(server.socket, server_side=True)
          server.serve_forever()
      readinessProbe:
        tcpSocket: {port: 8443}
        periodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: srv, mountPath: /srv}
        - {name: secret, mountPath: /secret}
  volumes:
    - {name: srv, emptyDir: {}}
    - {name: secret, secret: {secretName: registry}}
---
{apiVersion: v1, kind: Service, metadata: {name: registry}, spec: {selector: {app: registry}, ports: [{port: 443, targetPort: 8443}]}}
