# Between them, the objects of a kind set every field that it can use. None is meant to run.
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentBatch
  metadata: {name: listed}
  spec: &listed
    template: &template
      metadata: &metadata {labels: {team: docs}, annotations: {example.com/note: kept}}
      spec: &run
        prompt: Sum up the changes.
        instructions: You write for operators.
        model: &model
          name: openai:big
          baseURL: https://models.example.com/v1
          apiKeySecretRef: {name: llm, key: apiKey}
          api: responses
          reasoningEffort: high
          headers: [{name: X-Team, value: search}, {name: X-Gateway-Key, secretKeyRef: {name: llm, key: gateway}}]
          price: {input: "3", cachedInput: "0.30", cacheWrite: "3.75", output: "15"}
          temperature: 0.2
          maxOutputTokens: 8192
          contextWindow: 64000
        fallbackModels: [{<<: *model, name: "anthropic:spare", temperature: 0}]
        policyRef: {name: full}
        unattended: false
        parallelToolCalls: true
        deps: {region: eu, nested: {list: [1, true]}}
        workspace:
          files: {notes/todo.md: "- é\n"}
          binaryFiles: {bin/tool: f0VMRgA=}
          fileModes: {bin/tool: 493}
          git: {url: "https://git.example.com/team/app.git", ref: main, depth: 5, secretRef: {name: git}}
          configMaps: [{name: fixtures, path: fixtures}]
          volumes: [{claimName: sales, path: data, subPath: q1, readOnly: true}]
          loadInstructions: false
        persistence: {size: 2Gi, storageClassName: fast, parkAfter: 5m0s, maxRestarts: 0}
        outputSchema: {type: object, required: [count]}
        verify: {command: make test, retries: 0, timeoutSeconds: 60}
        outputs:
          paths: [out, reports]
          pullRequest: {forge: gitea, secretRef: {name: forge}, apiURL: "https://git.example.com/api/v1", base: main, branch: notes, draft: true, labels: [agent]}
          s3: {endpoint: "https://s3.example.com", bucket: outputs, prefix: runs/, region: eu-west-1, secretRef: {name: s3}}
        limits: {turns: 20, tokens: 100000, cost: "2.50", activeTime: 10m0s}
        toolbox:
          image: example.com/tools:1
          env: [{name: LANG, value: C.UTF-8}]
          resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}}
          runAsUser: 1000
        pod:
          labels: {team: docs}
          annotations: {example.com/note: kept}
          nodeSelector: {pool: agents}
          tolerations: [{key: pool, operator: Equal, value: agents, effect: NoExecute, tolerationSeconds: 30}]
          priorityClassName: low
          runtimeClassName: other
          imagePullSecrets: [{name: pull}]
          fsGroup: 2000
          supplementalGroups: [3000]
        suspend: true
    items: [{name: api}]
    parallelism: 2
    maxWaiting: 20
    retries: 1
    maxFailed: 0
    limits: {tokens: 500000, cost: "25"}
    suspend: true
  status:
    observedGeneration: 1
    phase: Failed
    conditions: &conditions
      - {type: Finished, status: "True", reason: Completed, message: It ended., observedGeneration: 1, lastTransitionTime: &time "2026-01-02T03:04:05Z"}
    total: 4
    active: 1
    awaitingApproval: 1
    succeeded: 1
    failed: 1
    succeededItems: "0"
    failedItems: "1"
    notDone: 1
    filesChanged: 4
    unanswered: 2
    runs:
      - item: 2
        try: 1
        waiting: true
        uid: &uid 11111111-2222-3333-4444-555555555555
        usage: &tokens {inputTokens: 100, cachedInputTokens: 40, cacheWriteInputTokens: 10, outputTokens: 20, cost: "0.0005", partialCost: "0.0004", unpricedTurns: 1}
    usage: *tokens
    itemsConfigMap: listed-11111-items
    startTime: *time
    completionTime: *time
    notified: {sre/batch.failed: *time}
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentBatch
  metadata: {name: from-file}
  spec:
    template: &brief {spec: {prompt: "Audit {{ item.name }}", model: *model}}
    itemsFrom: &file {configMapKeyRef: {name: items, key: repos}, format: CSV, encoding: windows-1251, digest: "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}
    cancel: true
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentRun
  metadata: {name: full}
  spec: {<<: *run, cancel: true, ttlSecondsAfterFinished: 2147483647}
  status:
    observedGeneration: 1
    phase: Succeeded
    conditions: *conditions
    output: Done.
    result: {count: 3}
    commit: 0123456789abcdef0123456789abcdef01234567
    changes: {files: 3, deleted: [old.md], notKeptCount: 1, notKept: [{path: venv, reason: Cache, message: it is an environment or a cache}]}
    pullRequest: &pull {state: Opened, message: It is behind., url: "https://git.example.com/app/pulls/7", number: 7, base: main, branch: notes, commit: 0c}
    outputs: &stored
      configMaps: [full-out-0]
      s3: {bucket: outputs, key: runs/full.tar.gz}
      bytes: 512
      digest: "sha256:01"
      snapshot: {time: *time, steps: 3, next: {bytes: 600, digest: "sha256:02"}}
    recoveredJournal: *stored
    staleConfigMaps: [full-snap-0]
    usage: &usage
      <<: *tokens
      turns: 4
      toolCalls: 6
      unanswered: 1
      verdicts: {allow: 3, approve: 2, block: 1}
      modelErrors: {unavailable: 1, keyRefused: 2, quotaSpent: 3, contextOverflow: 4, garbledCall: 5, badRequest: 6}
    verdictsByRule: [{policy: ToolPolicy/candidate, rule: no-force, audit: true, allow: 1, approve: 1, block: 1}]
    pendingApproval: full-11111-1
    sandbox: Bubblewrap
    attempts: 2
    restarts: 1
    nextAttemptTime: *time
    claimName: full-11111-state
    journalBytes: 4096
    podName: full-11111-2
    nodeName: node-a
    failedNodes: [node-b]
    podUID: *uid
    agentID: AGENT
    startTime: *time
    completionTime: *time
    notified: {sre/run.failed: *time}
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentSchedule
  metadata: {name: runs}
  spec:
    schedule: 0 3 * * *
    timeZone: Europe/Berlin
    startingDeadlineSeconds: 600
    concurrencyPolicy: Replace
    suspend: true
    successfulHistoryLimit: 0
    failedHistoryLimit: 5
    runTemplate: *template
  status: {observedGeneration: 1, conditions: *conditions, active: [runs-1], lastScheduleTime: *time, lastSuccessfulTime: *time,
    lastResult: {name: runs-0, phase: Failed, reason: NotDone, message: It was not done., completionTime: *time}, nextScheduleTime: *time}
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentSchedule
  metadata: {name: batches}
  spec: {schedule: "@daily", suspend: true, batchTemplate: {metadata: *metadata, spec: *listed}}
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentSchedule
  metadata: {name: batches-from-file}
  spec: {schedule: "@daily", suspend: true, batchTemplate: {spec: {template: *brief, itemsFrom: *file}}}
- apiVersion: gatehouse.dev/v1alpha1
  kind: ClusterToolPolicy
  metadata: {name: full}
  spec:
    <<: &rules
      profile: full
      permissions:
        mode: permissive
        allow: [fetch_url]
        allowPrefixes: [read_, write_, run_]
        deny: [run_python]
        denyPrefixes: [create_]
        approvalRequired: [write_file]
      gating:
        default: approve
        rules:
          - {name: no-secrets, tools: [write_file], inside: [secrets], pathArg: path, when: "deps.region == 'eu'", action: block, message: Keep out.}
          - {categories: [write], outside: [out], path_arg: path, action: approve}
      commands:
        default: approve
        unparseable: block
        rules:
          - {name: no-force, commands: [git], subcommands: [push], flagsAny: [--force], effectsAny: [forcePush], action: block, message: Do not force.}
          - {readOnly: true, action: allow}
      sandbox: {writable: [out], hidden: ["**/.env"], backends: [Bubblewrap]}
      publishing: {action: approve, protected: [.github/**]}
      approvals: {timeout: 1h0m0s, approvers: &approvers {users: [alice], groups: [reviewers]}, required: 2, allowSelfApproval: false, rehearse: true}
      tests: [{tool: write_file, args: {path: secrets/a, content: x}, deps: {region: eu}, unattended: true, expect: block}]
    network: {allow: [{host: example.com, ports: [443], approvedOnly: true}]}
    namespaceSelector:
      matchLabels: {example.com/tier: fixture}
      matchExpressions: [{key: team, operator: In, values: [docs]}]
    enforcement: Audit
    runs:
      models: ["openai:*"]
      baseURLs: ["https://models.example.com/*"]
      headers: ["X-*"]
      images: ["example.com/*"]
      harnesses: [codex]
      harnessImages: ["example.com/*"]
      mcpURLs: ["https://tracker.example.com/*"]
      gitURLs: ["https://git.example.com/*"]
      forges: ["https://git.example.com/*"]
      outputEndpoints: ["https://s3.example.com"]
      limits: {turns: 100, tokens: 5000000, cost: "100", activeTime: 2h0m0s}
  status: &policyStatus {observedGeneration: 1, conditions: *conditions, warnings: [A rule is never reached.]}
- apiVersion: gatehouse.dev/v1alpha1
  kind: ToolPolicy
  metadata: {name: full}
  spec:
    <<: *rules
    network:
      allow:
        - {host: git.example.com, ports: [443], credential: {secretRef: &token {name: git, key: token}, username: bot, approvedOnly: true}}
        - {host: api.example.com, approvedOnly: true, credential: {secretRef: *token, header: X-Key}, methods: [GET], pathPrefixes: [/issues]}
    customTools:
      - name: stock
        description: Looks up stock.
        parameters: {type: object, properties: {sku: {type: string}}}
        command: [python3, stock.py]
        category: read
        requiresApproval: true
        timeoutSeconds: 30
    mcpServers:
      - {name: tracker, url: "https://tracker.example.com/mcp", credential: {secretRef: *token, username: bot}, timeoutSeconds: 30}
      - {name: wiki, url: "https://wiki.example.com/mcp", credential: {secretRef: *token, header: X-Key}}
      - {name: index, command: [code-index, --stdio], env: {LEVEL: debug}}
  status: *policyStatus
- {apiVersion: gatehouse.dev/v1alpha1, kind: ToolPolicy, metadata: {name: candidate}, spec: {enforcement: Audit, candidateFor: {name: full}}}
- apiVersion: gatehouse.dev/v1alpha1
  kind: Approval
  metadata: {name: full}
  spec:
    request:
      run: asking
      runUID: *uid
      callID: "1.1"
      tool: write_file
      summary: README.md
      arguments: {path: README.md, content: new}
      exactArguments: {message: A text is cut., configMaps: [asking-args-0]}
      argumentsDigest: "sha256:01"
      resolvedPath: README.md
      reason: ToolPolicy/full gating.default
      preview: "-old\n+new\n"
      rehearsal: {completed: true, message: It ended., created: [a], changed: [b], deleted: [c]}
      runScope: writes that the same rule asks about
      approvers: *approvers
      excludedApprover: bob
      required: 2
      approvedBy: [carol]
      rules: [{policy: ToolPolicy/full, rule: docs, message: Check the links.}]
      context: {task: Mend the README., requester: bob, repository: "https://example.com/a.git", item: "docs, item 0: a", modelSaid: I will write it.}
      expiresAt: "2200-01-02T03:04:05Z"
    decision: approve
    editedArguments: {path: out/README.md, content: new}
    scope: run
    comment: Put it in out.
    decidedBy: alice
    decidedAt: *time
    trimmed: true
  status: {observedGeneration: 2, phase: Approved, grant: Edited, conditions: *conditions, claimedBy: AGENT, notifiedAt: *time, notified: {sre/approval.pending: *time}}
- apiVersion: gatehouse.dev/v1alpha1
  kind: Approval
  metadata: {name: question}
  spec:
    request:
      run: questioning
      runUID: *uid
      callID: "2.1"
      tool: ask_user
      question: {text: "Which region?", options: [eu, us]}
      arguments: {question: "Which region?", options: [eu, us]}
      argumentsDigest: "sha256:02"
      reason: ToolPolicy/full lets the model ask questions
      expiresAt: "2200-01-02T03:04:05Z"
    decision: approve
    comment: eu
    decidedBy: alice
    decidedAt: *time
    trimmed: true
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentRun
  metadata: {name: follow-up}
  spec: {prompt: Go on., model: {name: "custom:m", baseURL: "http://llm/v1"}, continueFrom: {run: earlier, uid: 0b6d7c1e-0000-4000-8000-000000000001}}
# A model has one cloud's identity, so each needs objects of its own.
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentRun
  metadata: {name: aws}
  spec: &aws
    prompt: Sign in.
    model: &aws-model
      name: bedrock:big
      baseURL: https://bedrock-mantle.us-east-1.api.aws
      identity:
        serviceAccountName: models
        aws: {roleARN: "arn:aws:iam::123456789012:role/agents"}
    fallbackModels: [*aws-model]
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentBatch, metadata: {name: aws}, spec: &aws-batch {template: {spec: *aws}, items: [{name: api}], suspend: true}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentSchedule, metadata: {name: aws-runs}, spec: {schedule: "@daily", suspend: true, runTemplate: {spec: *aws}}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentSchedule, metadata: {name: aws-batches}, spec: {schedule: "@daily", suspend: true, batchTemplate: {spec: *aws-batch}}}
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentRun
  metadata: {name: gke}
  spec: &gke
    prompt: Sign in.
    model: &gke-model
      name: vertex:big
      baseURL: https://aiplatform.googleapis.com/v1/projects/my-project/locations/global
      identity:
        serviceAccountName: models
        google: {gkeCluster: projects/my-project/locations/us-east5/clusters/prod, serviceAccountEmail: agents@my-project.iam.gserviceaccount.com}
    fallbackModels: [*gke-model]
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentBatch, metadata: {name: gke}, spec: &gke-batch {template: {spec: *gke}, items: [{name: api}], suspend: true}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentSchedule, metadata: {name: gke-runs}, spec: {schedule: "@daily", suspend: true, runTemplate: {spec: *gke}}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentSchedule, metadata: {name: gke-batches}, spec: {schedule: "@daily", suspend: true, batchTemplate: {spec: *gke-batch}}}
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentRun
  metadata: {name: pool}
  spec: &pool
    prompt: Sign in.
    model: &pool-model
      name: vertex:big
      baseURL: https://aiplatform.googleapis.com/v1/projects/my-project/locations/global
      identity:
        serviceAccountName: models
        google: {workloadIdentityProvider: projects/123/locations/global/workloadIdentityPools/clusters/providers/prod}
    fallbackModels: [*pool-model]
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentBatch, metadata: {name: pool}, spec: &pool-batch {template: {spec: *pool}, items: [{name: api}], suspend: true}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentSchedule, metadata: {name: pool-runs}, spec: {schedule: "@daily", suspend: true, runTemplate: {spec: *pool}}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentSchedule, metadata: {name: pool-batches}, spec: {schedule: "@daily", suspend: true, batchTemplate: {spec: *pool-batch}}}
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentRun
  metadata: {name: azure}
  spec: &azure
    prompt: Sign in.
    model: &azure-model
      name: azure:big
      baseURL: https://my-resource.openai.azure.com/openai/v1
      identity:
        serviceAccountName: models
        azure: {tenantID: *uid, clientID: *uid}
    fallbackModels: [*azure-model]
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentBatch, metadata: {name: azure}, spec: &azure-batch {template: {spec: *azure}, items: [{name: api}], suspend: true}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentSchedule, metadata: {name: azure-runs}, spec: {schedule: "@daily", suspend: true, runTemplate: {spec: *azure}}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentSchedule, metadata: {name: azure-batches}, spec: {schedule: "@daily", suspend: true, batchTemplate: {spec: *azure-batch}}}
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentTemplate
  metadata: {name: full}
  spec: &named-template
    description: Sums up the changes.
    parameters: {type: object, properties: {name: {type: string}, since: {type: integer, default: 7}}}
    forbidFollowUps: true
    runMetadata: *metadata
    run: {<<: *run, prompt: "Sum up {{ params.name }} for {{ params.since }} days.", suspend: null, ttlSecondsAfterFinished: 2147483647}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentTemplate, metadata: {name: aws}, spec: {run: *aws}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentTemplate, metadata: {name: gke}, spec: {run: *gke}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentTemplate, metadata: {name: pool}, spec: {run: *pool}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentTemplate, metadata: {name: azure}, spec: {run: *azure}}
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentBatch
  metadata: {name: named}
  spec: &named-batch {templateRef: &ref {name: full}, parameters: &parameters {since: 3}, items: [{name: api}], suspend: true}
  status: {observedGeneration: 1, template: *named-template}
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentSchedule
  metadata: {name: named-runs}
  spec: {schedule: "@daily", suspend: true, templateRef: *ref, parameters: *parameters}
  status: {observedGeneration: 1, templateGeneration: 1}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentSchedule, metadata: {name: named-batches}, spec: {schedule: "@daily", suspend: true, batchTemplate: {spec: *named-batch}}}
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentRequest
  metadata: {name: asked}
  spec: {templateRef: *ref, parameters: *parameters, cancel: true, ttlSecondsAfterFinished: 2147483647}
  status:
    observedGeneration: 1
    runName: asked
    runUID: *uid
    phase: Succeeded
    conditions: *conditions
    pendingApproval: asked-11111-1
    output: Done.
    result: {count: 3}
    pullRequest: *pull
    usage: *usage
    completionTime: *time
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentRequest
  metadata: {name: asked-more}
  spec: {templateRef: *ref, parameters: *parameters, continueFrom: {request: asked, runUID: *uid, message: Go on.}}
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentRun
  metadata: {name: harness}
  spec: &harness
    prompt: Sum up the changes.
    model: *model
    harness: {name: codex, image: example.com/codex:1, resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentBatch, metadata: {name: harness}, spec: &harness-batch {template: {spec: *harness}, items: [{name: api}], suspend: true}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentSchedule, metadata: {name: harness-runs}, spec: {schedule: "@daily", suspend: true, runTemplate: {spec: *harness}}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentSchedule, metadata: {name: harness-batches}, spec: {schedule: "@daily", suspend: true, batchTemplate: {spec: *harness-batch}}}
- {apiVersion: gatehouse.dev/v1alpha1, kind: AgentTemplate, metadata: {name: harness}, spec: {run: *harness}}
