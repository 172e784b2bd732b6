# Git's own HTTP backend, behind TLS and a password. The Secret git-server holds the certificate, the
# password, and the repository as a bundle.
apiVersion: v1
kind: Pod
metadata:
  name: git
  labels: {app: git}
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 0
  containers:
    - name: git
      image: gatehouse.local/agent:dev
      workingDir: /srv
      command: [bash, -ec]
      args:
        - |
          git clone -q --bare /secret/bundle calendar.git
          exec python3 - <<'END'
          import base64, http.server, os, ssl, subprocess

          WANTED = "Basic " + base64.b64encode(b"ci:" + open("/secret/password", "rb").read()).decode()

          class Handler(http.server.BaseHTTPRequestHandler):
              def do_GET(self):
                  body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                  if self.headers.get("Authorization") != WANTED:
                      return self.send_error(401)
                  path, _, query = self.path.partition("?")
                  env = dict(os.environ, GIT_PROJECT_ROOT="/srv", GIT_HTTP_EXPORT_ALL="1", PATH_INFO=path, QUERY_STRING=query,
                             REQUEST_METHOD=self.command, CONTENT_TYPE=self.headers.get("Content-Type", ""),
                             HTTP_CONTENT_ENCODING=self.headers.get("Content-Encoding", ""), GIT_PROTOCOL=self.headers.get("Git-Protocol", ""))
                  if not os.path.isdir("/srv" + path.removesuffix("/info/refs").removesuffix("/git-upload-pack")):
                      return self.send_error(404)
                  reply = subprocess.run(["git", "http-backend"], input=body, env=env, stdout=subprocess.PIPE).stdout
                  # Without a length, git takes Python's abrupt end of TLS for an error.
                  length = len(reply.partition(b"\r\n\r\n")[2])
                  self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n" % length + reply)

              do_POST = do_GET

          server = http.server.ThreadingHTTPServer(("", 8443), Handler)
          tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
          tls.load_cert_chain("/secret/tls.crt", "/secret/tls.key")
          server.socket = tls.wrap_socket(server.socket, server_side=True)
          server.serve_forever()
          END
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
    - {name: secret, secret: {secretName: git-server}}
---
{apiVersion: v1, kind: Service, metadata: {name: git}, spec: {selector: {app: git}, ports: [{port: 443, targetPort: 8443}]}}
