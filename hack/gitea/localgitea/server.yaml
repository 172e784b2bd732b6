# Gitea, with the certificate and the password in the Secret gitea. The image is made by: hack/images.sh test-gitea
apiVersion: v1
kind: ConfigMap
metadata: {name: gitea}
data:
  # Nothing here may reach another host.
  app.ini: |
    [server]
    PROTOCOL = https
    ROOT_URL = https://GITEA_HOST/
    CERT_FILE = /secret/tls.crt
    KEY_FILE = /secret/tls.key
    DISABLE_SSH = true
    OFFLINE_MODE = true
    [database]
    DB_TYPE = sqlite3
    SQLITE_JOURNAL_MODE = WAL
    SQLITE_TIMEOUT = 30000
    [repository]
    ROOT = /data/repositories
    [security]
    INSTALL_LOCK = true
    PASSWORD_HASH_ALGO = pbkdf2_v1
    DISABLE_WEBHOOKS = true
    [service]
    DISABLE_REGISTRATION = true
    [openid]
    ENABLE_OPENID_SIGNIN = false
    [oauth2]
    ENABLED = false
    [picture]
    DISABLE_GRAVATAR = true
    ENABLE_FEDERATED_AVATAR = false
    [cron.update_checker]
    ENABLED = false
    [mirror]
    ENABLED = false
    [actions]
    ENABLED = false
    [packages]
    ENABLED = false
    [indexer]
    ISSUE_INDEXER_TYPE = db
    [queue]
    TYPE = channel
---
apiVersion: v1
kind: Service
metadata: {name: gitea}
spec:
  selector: {app: gitea}
  # The fault tests freeze the kubelet, and then no pod counts as ready.
  publishNotReadyAddresses: true
  ports: [{port: 443, targetPort: 3000}]
---
apiVersion: v1
kind: Pod
metadata: {name: gitea, labels: {app: gitea}}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  terminationGracePeriodSeconds: 0
  securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: gitea
      image: gatehouse.local/test-gitea:dev
      imagePullPolicy: Never
      command: [bash, -ec]
      args:
        - |
          if [[ ! -e /data/installed ]]; then
            # Gitea writes its keys into this file.
            install -D -m 600 /config/app.ini /data/custom/conf/app.ini
            gitea migrate >/dev/null
            gitea admin user create --username dev --email dev@example.com --password "$(</secret/password)" --must-change-password=false
            touch /data/installed
          fi
          exec gitea web
      env:
        - {name: USER, value: git}
        - {name: HOME, value: /data}
        - {name: GITEA_WORK_DIR, value: /data}
        - {name: GITEA_CUSTOM, value: /data/custom}
      readinessProbe: {httpGet: {scheme: HTTPS, port: 3000, path: /api/healthz}, periodSeconds: 1, timeoutSeconds: 30, failureThreshold: 60}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: data, mountPath: /data}, {name: config, mountPath: /config}, {name: secret, mountPath: /secret}]
  volumes:
    - {name: data, emptyDir: {}}
    - {name: config, configMap: {name: gitea}}
    - {name: secret, secret: {secretName: gitea}}
