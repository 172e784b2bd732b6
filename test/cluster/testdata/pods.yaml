apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - name: web
    image: gatehouse.local/agent:dev
    command: [python3, -m, http.server, "8080", --directory, /etc]
    readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - name: client
    image: gatehouse.local/agent:dev
    command: [sleep, infinity]
---
apiVersion: v1
kind: Pod
metadata: {name: greedy}
spec:
  restartPolicy: Never
  containers:
  - name: greedy
    image: gatehouse.local/agent:dev
    command: [python3, -c, "held = [b'x' * 2**20 for _ in range(1024)]"]
    resources: {limits: {memory: 64Mi}}
