# The scripted model on the local cluster, for the demo and the end-to-end tests. It loads the scripts
# in the ConfigMap "scripts", if there is one, and takes more with PUT /scripts/ID.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scripted-model
spec:
  selector:
    matchLabels: {app: scripted-model}
  template:
    metadata:
      labels: {app: scripted-model}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      containers:
        - name: model
          image: gatehouse.local/scripted-model:dev
          args: [-scripts=/scripts]
          readinessProbe:
            httpGet: {path: /healthz, port: 8080}
            periodSeconds: 1
            timeoutSeconds: 5
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: scripts, mountPath: /scripts}
      volumes:
        - name: scripts
          configMap: {name: scripts, optional: true}
---
apiVersion: v1
kind: Service
metadata:
  name: scripted-model
spec:
  selector: {app: scripted-model}
  ports:
    - {port: 8080}
