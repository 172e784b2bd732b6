# One server under several names. It has a git repository, a page, and /echo, which repeats the
# Authorization header and gives its digest.
apiVersion: v1
kind: Pod
metadata:
  name: server
  labels: {app: server}
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 0
  containers:
    - name: server
      image: gatehouse.local/agent:dev
      workingDir: /srv
      command: [bash, -ec]
      args:
        - |
          git init -q work
          echo cloned-words > work/README
          git -C work add README
          git -C work -c user.name=test -c user.email=test@example.com commit -qm first
          git clone -q --bare work repo.git
          git -C repo.git update-server-info
          echo '<h1>Welcome</h1><script>unseen()</script>' > index.html
          exec python3 - <<'END'
          import hashlib, http.server

          class Handler(http.server.SimpleHTTPRequestHandler):
              def do_GET(self):
                  if self.path != "/echo":
                      return super().do_GET()
                  got = self.headers.get("Authorization", "nothing")
                  self.send_response(200)
                  self.end_headers()
                  self.wfile.write(f"got {got} {hashlib.sha256(got.encode()).hexdigest()}\n".encode())

          http.server.ThreadingHTTPServer(("", 8080), Handler).serve_forever()
          END
      readinessProbe:
        httpGet: {path: /, port: 8080}
        periodSeconds: 1
        timeoutSeconds: 5
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: srv, mountPath: /srv}
  volumes:
    - {name: srv, emptyDir: {}}
---
{apiVersion: v1, kind: Service, metadata: {name: open}, spec: {selector: {app: server}, ports: [{port: 8080}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: vault}, spec: {selector: {app: server}, ports: [{port: 8080}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: gated}, spec: {selector: {app: server}, ports: [{port: 8080}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: unnamed}, spec: {selector: {app: server}, ports: [{port: 8080}]}}
