apiVersion: v1
kind: Pod
metadata:
  name: login
  labels: {app: login}
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  containers:
    - name: provider
      image: gatehouse.local/test-oidc:dev
      args: ["-issuer=https://login.$(NAMESPACE).svc:8443", -client-secret=e2e-secret]
      env:
        - name: NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
      readinessProbe:
        httpGet: {path: /keys, port: 8443, scheme: HTTPS}
        periodSeconds: 1
      securityContext:
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: tls, mountPath: /tls}
  volumes:
    - name: tls
      secret: {secretName: login}
---
apiVersion: v1
kind: Service
metadata:
  name: login
spec:
  selector: {app: login}
  ports:
    - {port: 8443}
