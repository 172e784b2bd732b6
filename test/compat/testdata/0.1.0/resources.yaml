- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentBatch
  metadata:
    name: listed
  spec:
    items:
    - name: api
    - name: web
    limits:
      tokens: 500000
    maxFailed: 0
    parallelism: 2
    retries: 1
    suspend: true
    template:
      metadata:
        annotations:
          example.com/note: kept
        labels:
          team: docs
      spec:
        deps:
          nested:
            list:
            - 1
            - true
          region: eu
        fallbackModels:
        - apiKeySecretRef:
            key: apiKey
            name: llm
          baseURL: https://models.example.com/v1
          contextWindow: 64000
          maxOutputTokens: 8192
          name: anthropic:spare
          temperature: 0
        instructions: You write for operators.
        limits:
          activeTime: 10m0s
          tokens: 100000
          turns: 20
        model:
          apiKeySecretRef:
            key: apiKey
            name: llm
          baseURL: https://models.example.com/v1
          contextWindow: 64000
          maxOutputTokens: 8192
          name: openai:big
          temperature: 0.2
        outputSchema:
          required:
          - count
          type: object
        outputs:
          paths:
          - out
          - reports
          s3:
            bucket: outputs
            endpoint: https://s3.example.com
            prefix: runs/
            region: eu-west-1
            secretRef:
              name: s3
        parallelToolCalls: true
        persistence:
          maxRestarts: 0
          parkAfter: 5m0s
          size: 2Gi
          storageClassName: fast
        pod:
          annotations:
            example.com/note: kept
          fsGroup: 2000
          imagePullSecrets:
          - name: pull
          labels:
            team: docs
          nodeSelector:
            pool: agents
          priorityClassName: low
          runtimeClassName: other
          supplementalGroups:
          - 3000
          tolerations:
          - effect: NoExecute
            key: pool
            operator: Equal
            tolerationSeconds: 30
            value: agents
        policyRef:
          name: full
        prompt: Sum up the changes.
        suspend: true
        toolbox:
          env:
          - name: LANG
            value: C.UTF-8
          image: example.com/tools:1
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
          runAsUser: 1000
        unattended: false
        verify:
          command: make test
          retries: 0
          timeoutSeconds: 60
        workspace:
          configMaps:
          - name: fixtures
            path: fixtures
          files:
            notes/todo.md: |
              - é
          git:
            depth: 5
            ref: main
            secretRef:
              name: git
            url: https://git.example.com/app.git
          volumes:
          - claimName: sales
            path: data
            readOnly: true
            subPath: q1
  status:
    active: 1
    awaitingApproval: 1
    completionTime: "2026-01-02T03:04:05Z"
    conditions:
    - lastTransitionTime: "2026-01-02T03:04:05Z"
      message: It ended.
      observedGeneration: 1
      reason: Completed
      status: "True"
      type: Finished
    failed: 1
    failedItems: "1"
    itemsConfigMap: listed-11111-items
    observedGeneration: 1
    phase: Failed
    runs:
    - item: 2
      try: 1
      uid: 11111111-2222-3333-4444-555555555555
      usage:
        cachedInputTokens: 40
        inputTokens: 100
        outputTokens: 20
    startTime: "2026-01-02T03:04:05Z"
    succeeded: 1
    succeededItems: "0"
    total: 4
    usage:
      cachedInputTokens: 40
      inputTokens: 100
      outputTokens: 20
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentBatch
  metadata:
    name: from-file
  spec:
    cancel: true
    itemsFrom:
      configMapKeyRef:
        key: repos
        name: items
      format: CSV
    template:
      spec:
        model:
          apiKeySecretRef:
            key: apiKey
            name: llm
          baseURL: https://models.example.com/v1
          contextWindow: 64000
          maxOutputTokens: 8192
          name: openai:big
          temperature: 0.2
        prompt: Audit {{ item.name }}
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentRun
  metadata:
    name: full
  spec:
    cancel: true
    deps:
      nested:
        list:
        - 1
        - true
      region: eu
    fallbackModels:
    - apiKeySecretRef:
        key: apiKey
        name: llm
      baseURL: https://models.example.com/v1
      contextWindow: 64000
      maxOutputTokens: 8192
      name: anthropic:spare
      temperature: 0
    instructions: You write for operators.
    limits:
      activeTime: 10m0s
      tokens: 100000
      turns: 20
    model:
      apiKeySecretRef:
        key: apiKey
        name: llm
      baseURL: https://models.example.com/v1
      contextWindow: 64000
      maxOutputTokens: 8192
      name: openai:big
      temperature: 0.2
    outputSchema:
      required:
      - count
      type: object
    outputs:
      paths:
      - out
      - reports
      s3:
        bucket: outputs
        endpoint: https://s3.example.com
        prefix: runs/
        region: eu-west-1
        secretRef:
          name: s3
    parallelToolCalls: true
    persistence:
      maxRestarts: 0
      parkAfter: 5m0s
      size: 2Gi
      storageClassName: fast
    pod:
      annotations:
        example.com/note: kept
      fsGroup: 2000
      imagePullSecrets:
      - name: pull
      labels:
        team: docs
      nodeSelector:
        pool: agents
      priorityClassName: low
      runtimeClassName: other
      supplementalGroups:
      - 3000
      tolerations:
      - effect: NoExecute
        key: pool
        operator: Equal
        tolerationSeconds: 30
        value: agents
    policyRef:
      name: full
    prompt: Sum up the changes.
    suspend: true
    toolbox:
      env:
      - name: LANG
        value: C.UTF-8
      image: example.com/tools:1
      resources:
        limits:
          memory: 1Gi
        requests:
          cpu: 100m
      runAsUser: 1000
    ttlSecondsAfterFinished: 2147483647
    unattended: false
    verify:
      command: make test
      retries: 0
      timeoutSeconds: 60
    workspace:
      configMaps:
      - name: fixtures
        path: fixtures
      files:
        notes/todo.md: |
          - é
      git:
        depth: 5
        ref: main
        secretRef:
          name: git
        url: https://git.example.com/app.git
      volumes:
      - claimName: sales
        path: data
        readOnly: true
        subPath: q1
  status:
    agentID: AGENT
    attempts: 2
    claimName: full-11111-state
    commit: 0123456789abcdef0123456789abcdef01234567
    completionTime: "2026-01-02T03:04:05Z"
    conditions:
    - lastTransitionTime: "2026-01-02T03:04:05Z"
      message: It ended.
      observedGeneration: 1
      reason: Completed
      status: "True"
      type: Finished
    journalBytes: 4096
    nextAttemptTime: "2026-01-02T03:04:05Z"
    observedGeneration: 1
    output: Done.
    outputs:
      bytes: 512
      configMaps:
      - full-out-0
      digest: sha256:01
      s3:
        bucket: outputs
        key: runs/full.tar.gz
    pendingApproval: full-11111-1
    phase: Succeeded
    podName: full-11111-2
    podUID: 11111111-2222-3333-4444-555555555555
    restarts: 1
    result:
      count: 3
    sandbox: Bubblewrap
    startTime: "2026-01-02T03:04:05Z"
    usage:
      cachedInputTokens: 40
      inputTokens: 100
      modelErrors:
        badRequest: 6
        contextOverflow: 4
        garbledCall: 5
        keyRefused: 2
        quotaSpent: 3
        unavailable: 1
      outputTokens: 20
      toolCalls: 6
      turns: 4
      verdicts:
        allow: 3
        approve: 2
        block: 1
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentSchedule
  metadata:
    name: runs
  spec:
    concurrencyPolicy: Replace
    failedHistoryLimit: 5
    runTemplate:
      metadata:
        annotations:
          example.com/note: kept
        labels:
          team: docs
      spec:
        deps:
          nested:
            list:
            - 1
            - true
          region: eu
        fallbackModels:
        - apiKeySecretRef:
            key: apiKey
            name: llm
          baseURL: https://models.example.com/v1
          contextWindow: 64000
          maxOutputTokens: 8192
          name: anthropic:spare
          temperature: 0
        instructions: You write for operators.
        limits:
          activeTime: 10m0s
          tokens: 100000
          turns: 20
        model:
          apiKeySecretRef:
            key: apiKey
            name: llm
          baseURL: https://models.example.com/v1
          contextWindow: 64000
          maxOutputTokens: 8192
          name: openai:big
          temperature: 0.2
        outputSchema:
          required:
          - count
          type: object
        outputs:
          paths:
          - out
          - reports
          s3:
            bucket: outputs
            endpoint: https://s3.example.com
            prefix: runs/
            region: eu-west-1
            secretRef:
              name: s3
        parallelToolCalls: true
        persistence:
          maxRestarts: 0
          parkAfter: 5m0s
          size: 2Gi
          storageClassName: fast
        pod:
          annotations:
            example.com/note: kept
          fsGroup: 2000
          imagePullSecrets:
          - name: pull
          labels:
            team: docs
          nodeSelector:
            pool: agents
          priorityClassName: low
          runtimeClassName: other
          supplementalGroups:
          - 3000
          tolerations:
          - effect: NoExecute
            key: pool
            operator: Equal
            tolerationSeconds: 30
            value: agents
        policyRef:
          name: full
        prompt: Sum up the changes.
        suspend: true
        toolbox:
          env:
          - name: LANG
            value: C.UTF-8
          image: example.com/tools:1
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
          runAsUser: 1000
        unattended: false
        verify:
          command: make test
          retries: 0
          timeoutSeconds: 60
        workspace:
          configMaps:
          - name: fixtures
            path: fixtures
          files:
            notes/todo.md: |
              - é
          git:
            depth: 5
            ref: main
            secretRef:
              name: git
            url: https://git.example.com/app.git
          volumes:
          - claimName: sales
            path: data
            readOnly: true
            subPath: q1
    schedule: 0 3 * * *
    startingDeadlineSeconds: 600
    successfulHistoryLimit: 0
    suspend: true
    timeZone: Europe/Berlin
  status:
    active:
    - runs-1
    conditions:
    - lastTransitionTime: "2026-01-02T03:04:05Z"
      message: It ended.
      observedGeneration: 1
      reason: Completed
      status: "True"
      type: Finished
    lastScheduleTime: "2026-01-02T03:04:05Z"
    lastSuccessfulTime: "2026-01-02T03:04:05Z"
    nextScheduleTime: "2026-01-02T03:04:05Z"
    observedGeneration: 1
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentSchedule
  metadata:
    name: batches
  spec:
    batchTemplate:
      metadata:
        annotations:
          example.com/note: kept
        labels:
          team: docs
      spec:
        items:
        - name: api
        - name: web
        limits:
          tokens: 500000
        maxFailed: 0
        parallelism: 2
        retries: 1
        suspend: true
        template:
          metadata:
            annotations:
              example.com/note: kept
            labels:
              team: docs
          spec:
            deps:
              nested:
                list:
                - 1
                - true
              region: eu
            fallbackModels:
            - apiKeySecretRef:
                key: apiKey
                name: llm
              baseURL: https://models.example.com/v1
              contextWindow: 64000
              maxOutputTokens: 8192
              name: anthropic:spare
              temperature: 0
            instructions: You write for operators.
            limits:
              activeTime: 10m0s
              tokens: 100000
              turns: 20
            model:
              apiKeySecretRef:
                key: apiKey
                name: llm
              baseURL: https://models.example.com/v1
              contextWindow: 64000
              maxOutputTokens: 8192
              name: openai:big
              temperature: 0.2
            outputSchema:
              required:
              - count
              type: object
            outputs:
              paths:
              - out
              - reports
              s3:
                bucket: outputs
                endpoint: https://s3.example.com
                prefix: runs/
                region: eu-west-1
                secretRef:
                  name: s3
            parallelToolCalls: true
            persistence:
              maxRestarts: 0
              parkAfter: 5m0s
              size: 2Gi
              storageClassName: fast
            pod:
              annotations:
                example.com/note: kept
              fsGroup: 2000
              imagePullSecrets:
              - name: pull
              labels:
                team: docs
              nodeSelector:
                pool: agents
              priorityClassName: low
              runtimeClassName: other
              supplementalGroups:
              - 3000
              tolerations:
              - effect: NoExecute
                key: pool
                operator: Equal
                tolerationSeconds: 30
                value: agents
            policyRef:
              name: full
            prompt: Sum up the changes.
            suspend: true
            toolbox:
              env:
              - name: LANG
                value: C.UTF-8
              image: example.com/tools:1
              resources:
                limits:
                  memory: 1Gi
                requests:
                  cpu: 100m
              runAsUser: 1000
            unattended: false
            verify:
              command: make test
              retries: 0
              timeoutSeconds: 60
            workspace:
              configMaps:
              - name: fixtures
                path: fixtures
              files:
                notes/todo.md: |
                  - é
              git:
                depth: 5
                ref: main
                secretRef:
                  name: git
                url: https://git.example.com/app.git
              volumes:
              - claimName: sales
                path: data
                readOnly: true
                subPath: q1
    schedule: '@daily'
    suspend: true
- apiVersion: gatehouse.dev/v1alpha1
  kind: AgentSchedule
  metadata:
    name: batches-from-file
  spec:
    batchTemplate:
      spec:
        itemsFrom:
          configMapKeyRef:
            key: repos
            name: items
          format: CSV
        template:
          spec:
            model:
              apiKeySecretRef:
                key: apiKey
                name: llm
              baseURL: https://models.example.com/v1
              contextWindow: 64000
              maxOutputTokens: 8192
              name: openai:big
              temperature: 0.2
            prompt: Audit {{ item.name }}
    schedule: '@daily'
    suspend: true
- apiVersion: gatehouse.dev/v1alpha1
  kind: ClusterToolPolicy
  metadata:
    name: full
  spec:
    approvals:
      allowSelfApproval: false
      approvers:
        groups:
        - reviewers
        users:
        - alice
      rehearse: true
      timeout: 1h0m0s
    commands:
      default: approve
      rules:
      - action: block
        commands:
        - git
        effectsAny:
        - forcePush
        flagsAny:
        - --force
        message: Do not force.
        subcommands:
        - push
      - action: allow
        readOnly: true
      unparseable: block
    enforcement: Audit
    gating:
      default: approve
      rules:
      - action: block
        inside:
        - secrets
        message: Keep out.
        pathArg: path
        tools:
        - write_file
        when: deps.region == 'eu'
      - action: approve
        categories:
        - write
        outside:
        - out
        path_arg: path
    namespaceSelector:
      matchExpressions:
      - key: team
        operator: In
        values:
        - docs
      matchLabels:
        example.com/tier: fixture
    network:
      allow:
      - host: example.com
        ports:
        - 443
    permissions:
      allow:
      - fetch_url
      allowPrefixes:
      - read_
      - write_
      - run_
      approvalRequired:
      - write_file
      deny:
      - run_python
      denyPrefixes:
      - create_
      mode: permissive
    profile: full
    runs:
      baseURLs:
      - https://models.example.com/*
      gitURLs:
      - https://git.example.com/*
      images:
      - example.com/*
      limits:
        activeTime: 2h0m0s
        tokens: 5000000
        turns: 100
      mcpURLs:
      - https://tracker.example.com/*
      models:
      - openai:*
      outputEndpoints:
      - https://s3.example.com
    sandbox:
      backends:
      - Bubblewrap
      hidden:
      - '**/.env'
      writable:
      - out
    tests:
    - args:
        content: x
        path: secrets/a
      deps:
        region: eu
      expect: block
      tool: write_file
      unattended: true
  status:
    conditions:
    - lastTransitionTime: "2026-01-02T03:04:05Z"
      message: It ended.
      observedGeneration: 1
      reason: Completed
      status: "True"
      type: Finished
    observedGeneration: 1
    warnings:
    - A rule is never reached.
- apiVersion: gatehouse.dev/v1alpha1
  kind: ToolPolicy
  metadata:
    name: full
  spec:
    approvals:
      allowSelfApproval: false
      approvers:
        groups:
        - reviewers
        users:
        - alice
      rehearse: true
      timeout: 1h0m0s
    commands:
      default: approve
      rules:
      - action: block
        commands:
        - git
        effectsAny:
        - forcePush
        flagsAny:
        - --force
        message: Do not force.
        subcommands:
        - push
      - action: allow
        readOnly: true
      unparseable: block
    customTools:
    - category: read
      command:
      - python3
      - stock.py
      description: Looks up stock.
      name: stock
      parameters:
        properties:
          sku:
            type: string
        type: object
      requiresApproval: true
      timeoutSeconds: 30
    gating:
      default: approve
      rules:
      - action: block
        inside:
        - secrets
        message: Keep out.
        pathArg: path
        tools:
        - write_file
        when: deps.region == 'eu'
      - action: approve
        categories:
        - write
        outside:
        - out
        path_arg: path
    mcpServers:
    - credential:
        secretRef:
          key: token
          name: git
        username: bot
      name: tracker
      timeoutSeconds: 30
      url: https://tracker.example.com/mcp
    - credential:
        header: X-Key
        secretRef:
          key: token
          name: git
      name: wiki
      url: https://wiki.example.com/mcp
    - command:
      - code-index
      - --stdio
      env:
        LEVEL: debug
      name: index
    network:
      allow:
      - credential:
          approvedOnly: true
          secretRef:
            key: token
            name: git
          username: bot
        host: git.example.com
        ports:
        - 443
      - credential:
          header: X-Key
          secretRef:
            key: token
            name: git
        host: api.example.com
    permissions:
      allow:
      - fetch_url
      allowPrefixes:
      - read_
      - write_
      - run_
      approvalRequired:
      - write_file
      deny:
      - run_python
      denyPrefixes:
      - create_
      mode: permissive
    profile: full
    sandbox:
      backends:
      - Bubblewrap
      hidden:
      - '**/.env'
      writable:
      - out
    tests:
    - args:
        content: x
        path: secrets/a
      deps:
        region: eu
      expect: block
      tool: write_file
      unattended: true
  status:
    conditions:
    - lastTransitionTime: "2026-01-02T03:04:05Z"
      message: It ended.
      observedGeneration: 1
      reason: Completed
      status: "True"
      type: Finished
    observedGeneration: 1
    warnings:
    - A rule is never reached.
- apiVersion: gatehouse.dev/v1alpha1
  kind: Approval
  metadata:
    name: full
  spec:
    comment: Put it in out.
    decidedBy: alice
    decision: approve
    editedArguments:
      content: new
      path: out/README.md
    request:
      approvers:
        groups:
        - reviewers
        users:
        - alice
      arguments:
        content: new
        path: README.md
      argumentsDigest: sha256:01
      callID: "1.1"
      exactArguments:
        configMaps:
        - asking-args-0
        message: A text is cut.
      excludedApprover: bob
      expiresAt: "2200-01-02T03:04:05Z"
      preview: |
        -old
        +new
      reason: ToolPolicy/full gating.default
      rehearsal:
        changed:
        - b
        completed: true
        created:
        - a
        deleted:
        - c
        message: It ended.
      resolvedPath: README.md
      run: asking
      runScope: writes that the same rule asks about
      runUID: 11111111-2222-3333-4444-555555555555
      summary: README.md
      tool: write_file
    scope: run
  status:
    claimedBy: AGENT
    conditions:
    - lastTransitionTime: "2026-01-02T03:04:05Z"
      message: It ended.
      observedGeneration: 1
      reason: Completed
      status: "True"
      type: Finished
    notifiedAt: "2026-01-02T03:04:05Z"
    observedGeneration: 2
    phase: Approved
