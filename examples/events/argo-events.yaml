apiVersion: argoproj.io/v1alpha1
kind: EventSource
metadata: {name: github, namespace: argo-events}
spec:
  service:
    ports: [{port: 12000, targetPort: 12000}]
  github:
    app:
      repositories: [{owner: acme, names: [app]}]
      webhook: {endpoint: /issues, port: "12000", method: POST, url: "https://events.example.com"}
      webhookSecret: {name: github-webhook, key: secret}   # without it, anyone can send an event
      events: [issues]
---
apiVersion: argoproj.io/v1alpha1
kind: Sensor
metadata: {name: fix-issue, namespace: argo-events}
spec:
  template: {serviceAccountName: fix-issue}
  dependencies:
    - name: issue
      eventSourceName: github
      eventName: app
      filters:
        data:   # The values are regular expressions, so anchor them.
          - {path: body.X-GitHub-Event, type: string, value: ["^issues$"]}
          - {path: body.action, type: string, value: ["^labeled$"]}
          - {path: body.label.name, type: string, value: ["^agent$"]}
          - {path: body.repository.full_name, type: string, value: ["^acme/app$"]}
  triggers:
    - atLeastOnce: true
      retryStrategy: {steps: 4, duration: 3s}
      template:
        name: request
        k8s:
          operation: create
          source:
            resource:
              apiVersion: gatehouse.dev/v1alpha1
              kind: AgentRequest
              metadata: {name: app-issue-, namespace: team-web}
              spec:
                templateRef: {name: fix-issue}
          parameters:
            - {dest: metadata.name, operation: append, src: {dependencyName: issue, dataKey: body.issue.number}}
            - {dest: spec.parameters.number, src: {dependencyName: issue, dataKey: body.issue.number, useRawData: true}}
            - {dest: spec.parameters.title, src: {dependencyName: issue, dataKey: body.issue.title}}
            # An issue without a description has the body null, which dataKey would pass on as "null".
            - {dest: spec.parameters.body, src: {dependencyName: issue, dataTemplate: "{{ .Input.body.issue.body }}", value: ""}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: fix-issue, namespace: argo-events}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: argo-events, namespace: team-web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-requester}
subjects: [{kind: ServiceAccount, name: fix-issue, namespace: argo-events}]
