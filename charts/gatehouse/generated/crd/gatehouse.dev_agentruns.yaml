---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: agentruns.gatehouse.dev
spec:
  group: gatehouse.dev
  names:
    categories:
    - gatehouse
    kind: AgentRun
    listKind: AgentRunList
    plural: agentruns
    shortNames:
    - arun
    singular: agentrun
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Succeeded")].reason
      name: Reason
      type: string
    - jsonPath: .status.usage.turns
      name: Turns
      type: integer
    - jsonPath: .status.changes.files
      name: Changed
      type: integer
    - jsonPath: .status.usage.unanswered
      name: Unanswered
      type: integer
    - jsonPath: .status.pendingApproval
      name: Approval
      type: string
    - jsonPath: .spec.model.name
      name: Model
      priority: 1
      type: string
    - jsonPath: .status.usage.cost
      name: Cost
      priority: 1
      type: string
    - jsonPath: .status.podName
      name: Pod
      priority: 1
      type: string
    - jsonPath: .status.pullRequest.url
      name: Pull Request
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Succeeded")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          AgentRun is one task given to a model, which works on it with tools in a pod. A ToolPolicy decides
          for each tool call whether it runs, waits for an Approval or is refused. A run runs once: to run
          it again, create another.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec is the task. Only suspend, cancel, limits and ttlSecondsAfterFinished
              can change once the run exists.
            properties:
              cancel:
                description: |-
                  cancel ends the run as Cancelled, together with its pending Approval. Outputs made so far are
                  kept. It cannot be taken back.
                type: boolean
              continueFrom:
                description: |-
                  continueFrom starts from a finished run's conversation, files and pull request, with prompt as the next message.
                  What this spec leaves unset is copied from that run's. Immutable.
                properties:
                  run:
                    description: run is the name of an AgentRun in this namespace.
                      Whoever creates the follow-up must be allowed to read it.
                    maxLength: 63
                    minLength: 1
                    type: string
                  uid:
                    description: uid is that run's UID. Admission fills it in, so
                      that a later run of the same name is not taken for it.
                    type: string
                required:
                - run
                type: object
              deps:
                description: |-
                  deps is a JSON object for custom tools and for the conditions of policies. The model never
                  sees it. Custom tools may change the run's own copy. Immutable.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              fallbackModels:
                description: |-
                  fallbackModels take over, in order and in mid-conversation, when a model is unavailable, has
                  spent its quota or refuses the key or the request. They may be of other providers. Immutable.
                items:
                  description: Model says which model to ask, where and how.
                  properties:
                    api:
                      description: |-
                        api is the protocol that the server is asked in. Defaults to responses for azure and for openai at
                        its own address, to messages for anthropic and for Claude in a cloud, and otherwise to chat.
                        With a harness, it is the one that the harness speaks.
                      enum:
                      - chat
                      - responses
                      - messages
                      type: string
                    apiKeySecretRef:
                      description: |-
                        apiKeySecretRef selects the API key from a Secret in this namespace. Only the pod's agent
                        container receives it; tools never do. The run waits while the Secret or its key is missing.
                        Leave it unset for a server that needs no key.
                      properties:
                        key:
                          description: key is the key within the Secret.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: name is the name of the Secret.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    baseURL:
                      description: |-
                        baseURL is the address of the server, such as http://vllm.models:8000/v1. Defaults to the
                        provider's own; the clouds, custom and the servers that you run yourself have none.
                      maxLength: 2048
                      minLength: 1
                      type: string
                    contextWindow:
                      description: |-
                        contextWindow is how many tokens the model can take, its reply included. The conversation is
                        compacted before it fills. At least 4096. Defaults to what Ollama, llama.cpp, vLLM or LM Studio
                        says, or else to 128000. A server that takes less lowers it.
                      format: int64
                      minimum: 4096
                      type: integer
                    headers:
                      description: |-
                        headers are added to each request, as a gateway may need. Only the pod's agent container
                        receives them. A header that would replace the key, or that HTTP itself sets, is refused.
                      items:
                        description: ModelHeader is an HTTP header. It has either
                          a value or a secretKeyRef.
                        properties:
                          name:
                            description: name is the header's name, such as X-Team.
                            maxLength: 256
                            minLength: 1
                            type: string
                          secretKeyRef:
                            description: |-
                              secretKeyRef selects the value from a Secret in this namespace. The run waits while the Secret
                              or its key is missing.
                            properties:
                              key:
                                description: key is the key within the Secret.
                                maxLength: 253
                                minLength: 1
                                type: string
                              name:
                                description: name is the name of the Secret.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          value:
                            description: value is the header's value, on one line.
                              Whoever can read the run can read it.
                            maxLength: 4096
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    identity:
                      description: identity signs in to bedrock, vertex or azure as
                        a ServiceAccount, in place of an API key.
                      properties:
                        aws:
                          description: aws is for the provider bedrock.
                          properties:
                            roleARN:
                              description: roleARN is the role to assume, such as
                                arn:aws:iam::123456789012:role/agents.
                              maxLength: 2048
                              minLength: 1
                              type: string
                          required:
                          - roleARN
                          type: object
                        azure:
                          description: azure is for the provider azure.
                          properties:
                            clientID:
                              description: clientID is the client ID of the managed
                                identity or the application, a UUID.
                              maxLength: 36
                              minLength: 1
                              type: string
                            tenantID:
                              description: tenantID is the ID of the Microsoft Entra
                                tenant, a UUID.
                              maxLength: 36
                              minLength: 1
                              type: string
                          required:
                          - clientID
                          - tenantID
                          type: object
                        google:
                          description: google is for the provider vertex.
                          properties:
                            gkeCluster:
                              description: |-
                                gkeCluster is this cluster, as projects/PROJECT_ID/locations/LOCATION/clusters/NAME. It selects the
                                pool that GKE keeps for the project.
                              maxLength: 256
                              minLength: 1
                              type: string
                            serviceAccountEmail:
                              description: |-
                                serviceAccountEmail is an IAM service account to impersonate. Leave it unset if the Kubernetes
                                ServiceAccount has been granted the role itself.
                              maxLength: 256
                              minLength: 1
                              type: string
                            workloadIdentityProvider:
                              description: |-
                                workloadIdentityProvider is a provider in a pool of your own, as
                                projects/PROJECT_NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER.
                              maxLength: 256
                              minLength: 1
                              type: string
                          type: object
                        serviceAccountName:
                          description: |-
                            serviceAccountName names a ServiceAccount in this namespace, which the run's pod then runs as. All
                            of a run's models must name the same one. The run waits until it exists, and its annotation
                            gatehouse.dev/model-hosts lists the host of baseURL.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - serviceAccountName
                      type: object
                    maxOutputTokens:
                      description: |-
                        maxOutputTokens bounds each reply, with its reasoning. Defaults to the server's bound or, as the
                        messages API demands one, to 32000 or a quarter of the window if that is less.
                      format: int64
                      minimum: 1
                      type: integer
                    name:
                      description: |-
                        name is provider:model, split at the first colon, such as openai:gpt-5.4-mini. The providers are
                        anthropic, azure, bedrock, deepseek, gemini, groq, llamacpp, lmstudio, mistral, ollama, openai,
                        openrouter, together, vertex, vllm, xai, and custom for any other server.
                      maxLength: 512
                      minLength: 1
                      type: string
                    price:
                      description: |-
                        price is what the model's tokens cost. Defaults to the installation's price for this name, or
                        else to the cost that the provider reports.
                      properties:
                        cacheWrite:
                          description: |-
                            cacheWrite is the whole price of input tokens that are written to that cache. Defaults to
                            1.25 times input, as Anthropic and OpenAI charge.
                          maxLength: 22
                          pattern: ^[0-9]{1,9}([.][0-9]{1,12})?$
                          type: string
                        cachedInput:
                          description: cachedInput is the price of input tokens that
                            are read from the provider's cache. Defaults to input.
                          maxLength: 22
                          pattern: ^[0-9]{1,9}([.][0-9]{1,12})?$
                          type: string
                        input:
                          description: input is the price of input tokens that are
                            neither read from a cache nor written to one.
                          maxLength: 22
                          pattern: ^[0-9]{1,9}([.][0-9]{1,12})?$
                          type: string
                        output:
                          description: output is the price of the tokens that the
                            model writes, its reasoning included.
                          maxLength: 22
                          pattern: ^[0-9]{1,9}([.][0-9]{1,12})?$
                          type: string
                      required:
                      - input
                      - output
                      type: object
                    reasoningEffort:
                      description: |-
                        reasoningEffort is how hard the model thinks before it replies. Not every model has every level.
                        Defaults to the server's.
                      enum:
                      - none
                      - minimal
                      - low
                      - medium
                      - high
                      - xhigh
                      - max
                      type: string
                    temperature:
                      description: temperature is the sampling temperature, from 0
                        to 2. Defaults to the server's.
                      maximum: 2
                      minimum: 0
                      type: number
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              harness:
                description: harness has a third-party coding agent do the work, behind
                  the same gate. Unset, the built-in loop does. Immutable.
                properties:
                  image:
                    description: image has the harness's program on its PATH. You
                      build it, as Gatehouse ships none.
                    maxLength: 512
                    minLength: 1
                    type: string
                  name:
                    description: name is claude-code or codex.
                    maxLength: 63
                    minLength: 1
                    type: string
                  resources:
                    description: |-
                      resources replace the defaults of the harness's container, one resource at a time. Those are the chart's for the
                      toolbox, with at least 256Mi of memory requested and 1Gi allowed, and the agent's ephemeral-storage.
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: limits is the most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: requests is what the container is guaranteed.
                        type: object
                    type: object
                required:
                - image
                - name
                type: object
              instructions:
                description: |-
                  instructions is the system prompt. Gatehouse adds a paragraph on the workspace and the
                  sandbox after it. Immutable.
                maxLength: 262144
                type: string
              limits:
                description: |-
                  limits bounds the run. Reaching one fails the run and keeps its outputs. They can be changed
                  until it has ended.
                properties:
                  activeTime:
                    description: |-
                      activeTime bounds the time spent on the model and on tools. Waiting for a node, a person, a
                      policy or the manager does not count. Defaults to 30m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s, such as 90s, 30m
                        or 2h
                      rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
                        && duration(self) >= duration('1s')
                  cost:
                    description: |-
                      cost bounds what the models' replies cost, in US dollars, such as "2.50". It is checked before each
                      turn, so the last turn may pass it. Each model needs a price, or a provider that reports costs.
                      Unset, there is no bound but a guardrail's.
                    maxLength: 22
                    pattern: ^[0-9]{1,9}([.][0-9]{1,12})?$
                    type: string
                  tokens:
                    description: |-
                      tokens bounds input and output tokens, summed over all turns as the server reports them. It
                      is checked before each turn, so the last turn may pass it. Defaults to 2000000.
                    format: int64
                    minimum: 1
                    type: integer
                  turns:
                    description: turns is how many replies the model may give, up
                      to 1000000. Defaults to 50.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                type: object
              model:
                description: model is the model that does the work. With continueFrom,
                  admission copies it if it is left out. Immutable.
                properties:
                  api:
                    description: |-
                      api is the protocol that the server is asked in. Defaults to responses for azure and for openai at
                      its own address, to messages for anthropic and for Claude in a cloud, and otherwise to chat.
                      With a harness, it is the one that the harness speaks.
                    enum:
                    - chat
                    - responses
                    - messages
                    type: string
                  apiKeySecretRef:
                    description: |-
                      apiKeySecretRef selects the API key from a Secret in this namespace. Only the pod's agent
                      container receives it; tools never do. The run waits while the Secret or its key is missing.
                      Leave it unset for a server that needs no key.
                    properties:
                      key:
                        description: key is the key within the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: name is the name of the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  baseURL:
                    description: |-
                      baseURL is the address of the server, such as http://vllm.models:8000/v1. Defaults to the
                      provider's own; the clouds, custom and the servers that you run yourself have none.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  contextWindow:
                    description: |-
                      contextWindow is how many tokens the model can take, its reply included. The conversation is
                      compacted before it fills. At least 4096. Defaults to what Ollama, llama.cpp, vLLM or LM Studio
                      says, or else to 128000. A server that takes less lowers it.
                    format: int64
                    minimum: 4096
                    type: integer
                  headers:
                    description: |-
                      headers are added to each request, as a gateway may need. Only the pod's agent container
                      receives them. A header that would replace the key, or that HTTP itself sets, is refused.
                    items:
                      description: ModelHeader is an HTTP header. It has either a
                        value or a secretKeyRef.
                      properties:
                        name:
                          description: name is the header's name, such as X-Team.
                          maxLength: 256
                          minLength: 1
                          type: string
                        secretKeyRef:
                          description: |-
                            secretKeyRef selects the value from a Secret in this namespace. The run waits while the Secret
                            or its key is missing.
                          properties:
                            key:
                              description: key is the key within the Secret.
                              maxLength: 253
                              minLength: 1
                              type: string
                            name:
                              description: name is the name of the Secret.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        value:
                          description: value is the header's value, on one line. Whoever
                            can read the run can read it.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  identity:
                    description: identity signs in to bedrock, vertex or azure as
                      a ServiceAccount, in place of an API key.
                    properties:
                      aws:
                        description: aws is for the provider bedrock.
                        properties:
                          roleARN:
                            description: roleARN is the role to assume, such as arn:aws:iam::123456789012:role/agents.
                            maxLength: 2048
                            minLength: 1
                            type: string
                        required:
                        - roleARN
                        type: object
                      azure:
                        description: azure is for the provider azure.
                        properties:
                          clientID:
                            description: clientID is the client ID of the managed
                              identity or the application, a UUID.
                            maxLength: 36
                            minLength: 1
                            type: string
                          tenantID:
                            description: tenantID is the ID of the Microsoft Entra
                              tenant, a UUID.
                            maxLength: 36
                            minLength: 1
                            type: string
                        required:
                        - clientID
                        - tenantID
                        type: object
                      google:
                        description: google is for the provider vertex.
                        properties:
                          gkeCluster:
                            description: |-
                              gkeCluster is this cluster, as projects/PROJECT_ID/locations/LOCATION/clusters/NAME. It selects the
                              pool that GKE keeps for the project.
                            maxLength: 256
                            minLength: 1
                            type: string
                          serviceAccountEmail:
                            description: |-
                              serviceAccountEmail is an IAM service account to impersonate. Leave it unset if the Kubernetes
                              ServiceAccount has been granted the role itself.
                            maxLength: 256
                            minLength: 1
                            type: string
                          workloadIdentityProvider:
                            description: |-
                              workloadIdentityProvider is a provider in a pool of your own, as
                              projects/PROJECT_NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER.
                            maxLength: 256
                            minLength: 1
                            type: string
                        type: object
                      serviceAccountName:
                        description: |-
                          serviceAccountName names a ServiceAccount in this namespace, which the run's pod then runs as. All
                          of a run's models must name the same one. The run waits until it exists, and its annotation
                          gatehouse.dev/model-hosts lists the host of baseURL.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - serviceAccountName
                    type: object
                  maxOutputTokens:
                    description: |-
                      maxOutputTokens bounds each reply, with its reasoning. Defaults to the server's bound or, as the
                      messages API demands one, to 32000 or a quarter of the window if that is less.
                    format: int64
                    minimum: 1
                    type: integer
                  name:
                    description: |-
                      name is provider:model, split at the first colon, such as openai:gpt-5.4-mini. The providers are
                      anthropic, azure, bedrock, deepseek, gemini, groq, llamacpp, lmstudio, mistral, ollama, openai,
                      openrouter, together, vertex, vllm, xai, and custom for any other server.
                    maxLength: 512
                    minLength: 1
                    type: string
                  price:
                    description: |-
                      price is what the model's tokens cost. Defaults to the installation's price for this name, or
                      else to the cost that the provider reports.
                    properties:
                      cacheWrite:
                        description: |-
                          cacheWrite is the whole price of input tokens that are written to that cache. Defaults to
                          1.25 times input, as Anthropic and OpenAI charge.
                        maxLength: 22
                        pattern: ^[0-9]{1,9}([.][0-9]{1,12})?$
                        type: string
                      cachedInput:
                        description: cachedInput is the price of input tokens that
                          are read from the provider's cache. Defaults to input.
                        maxLength: 22
                        pattern: ^[0-9]{1,9}([.][0-9]{1,12})?$
                        type: string
                      input:
                        description: input is the price of input tokens that are neither
                          read from a cache nor written to one.
                        maxLength: 22
                        pattern: ^[0-9]{1,9}([.][0-9]{1,12})?$
                        type: string
                      output:
                        description: output is the price of the tokens that the model
                          writes, its reasoning included.
                        maxLength: 22
                        pattern: ^[0-9]{1,9}([.][0-9]{1,12})?$
                        type: string
                    required:
                    - input
                    - output
                    type: object
                  reasoningEffort:
                    description: |-
                      reasoningEffort is how hard the model thinks before it replies. Not every model has every level.
                      Defaults to the server's.
                    enum:
                    - none
                    - minimal
                    - low
                    - medium
                    - high
                    - xhigh
                    - max
                    type: string
                  temperature:
                    description: temperature is the sampling temperature, from 0 to
                      2. Defaults to the server's.
                    maximum: 2
                    minimum: 0
                    type: number
                required:
                - name
                type: object
              outputSchema:
                description: |-
                  outputSchema is a JSON Schema that the answer must fit. An answer that does not goes back to the
                  model, up to three times. The one that fits is in status.result. Immutable.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              outputs:
                description: outputs selects the files that are kept when the run
                  ends. Immutable.
                properties:
                  paths:
                    description: |-
                      paths are files and directories, relative to the workspace; "." is all of it. One that does
                      not exist when the run ends is skipped. Defaults to [out]. Whatever else the run has changed
                      is kept too, except with an empty list, which keeps only the journal and a repository's patch.
                      Without s3, what does not fit in 7 MB, compressed, is named in status.changes and fails the run.
                    items:
                      maxLength: 1024
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  pullRequest:
                    description: |-
                      pullRequest opens a pull request with the run's changes, once it has passed verify and the policy's
                      publishing block. It needs workspace.git. The patch is kept in the archive either way.
                    properties:
                      apiURL:
                        description: |-
                          apiURL is the address of the forge's API, for a server that does not have it at the usual place
                          beside the repository. Unset, it follows from workspace.git.url.
                        maxLength: 2048
                        type: string
                      base:
                        description: base is the branch to merge into. Defaults to
                          the branch that was cloned.
                        maxLength: 255
                        type: string
                      branch:
                        description: |-
                          branch is the branch to push. It is never the base. Defaults to gatehouse/NAMESPACE/NAME, with the name
                          of the run, or else of its schedule or batch and its item, so that a later start updates the open pull request.
                          For a request's run, NAME is TEMPLATE__REQUEST.
                        maxLength: 255
                        type: string
                      draft:
                        description: draft opens the pull request as a draft.
                        type: boolean
                      forge:
                        description: 'forge is the kind of server: github, gitlab,
                          or gitea, which also stands for Forgejo.'
                        enum:
                        - github
                        - gitlab
                        - gitea
                        type: string
                      labels:
                        description: labels are added to the pull request.
                        items:
                          maxLength: 255
                          type: string
                        maxItems: 20
                        type: array
                        x-kubernetes-list-type: atomic
                      secretRef:
                        description: |-
                          secretRef names a Secret with the key token, or for a GitHub App the keys appID, installationID and
                          privateKey; and ca.crt for a private authority. It is used only once the change may be published.
                        properties:
                          name:
                            description: name is the name of the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - forge
                    - secretRef
                    type: object
                  s3:
                    description: s3 stores the archive in a bucket, whatever its size.
                      Unset, it goes to the installation's default store, or else
                      to ConfigMaps.
                    properties:
                      bucket:
                        description: bucket must exist.
                        maxLength: 63
                        minLength: 3
                        type: string
                      endpoint:
                        description: endpoint is the server's HTTP or HTTPS address,
                          such as https://s3.eu-west-1.amazonaws.com.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      prefix:
                        description: prefix is the folder for the archive, whose key
                          is PREFIX/NAMESPACE/NAME-UID.tar.gz.
                        maxLength: 512
                        type: string
                      region:
                        description: region is the bucket's region. Unset, the server
                          is asked.
                        maxLength: 64
                        type: string
                      secretRef:
                        description: |-
                          secretRef names a Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; and where
                          they are needed AWS_SESSION_TOKEN, and ca.crt for a private authority. Tools never see it.
                        properties:
                          name:
                            description: name is the name of the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - bucket
                    - endpoint
                    - secretRef
                    type: object
                type: object
              parallelToolCalls:
                description: |-
                  parallelToolCalls runs the calls of one turn at the same time. A call that needs approval runs
                  alone, after those before it. Defaults to false: they run one after another. Immutable.
                type: boolean
              persistence:
                description: |-
                  persistence puts the workspace and the journal on a volume that the run owns. The run then outlives
                  its pod, and has no pod while it waits for a person. Unset, a lost pod fails the run. Immutable.
                properties:
                  maxRestarts:
                    description: maxRestarts is how many lost pods are replaced, up
                      to 1000. Parking and suspending do not count. Defaults to 10.
                    format: int32
                    maximum: 1000
                    minimum: 0
                    type: integer
                  parkAfter:
                    description: |-
                      parkAfter is how long the run keeps its pod while it waits for an Approval. The run gets a new pod once
                      the Approval is decided. Defaults to 2m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration, such as 30s, 2m or 1h
                      rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
                        && duration(self) >= duration('0s')
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      size is the size of the volume, at least 16Mi. It holds the workspace, the journal, and the /tmp and
                      home of processes. Defaults to 1Gi.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size of at least 16Mi, such as 1Gi
                      rule: 'type(self) == int ? self >= 16777216 : size(self) <=
                        32 && self.matches(''^[0-9.]+[KMGTPkm]?i?$'') && quantity(self).compareTo(quantity(''16Mi''))
                        >= 0'
                  storageClassName:
                    description: storageClassName names the volume's StorageClass.
                      Defaults to the cluster's default class.
                    maxLength: 253
                    minLength: 1
                    type: string
                type: object
              pod:
                description: pod holds settings of the run's pod. Immutable.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: annotations are added to the pod. Gatehouse's own
                      cannot be replaced.
                    type: object
                  fsGroup:
                    description: |-
                      fsGroup has the kubelet give every file of the pod's writable volumes to this group, and let the
                      group read and write it, for good. Unset, no volume of workspace.volumes is changed.
                    format: int64
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  imagePullSecrets:
                    description: imagePullSecrets name Secrets in this namespace with
                      which to pull the images.
                    items:
                      description: |-
                        LocalObjectReference contains enough information to let you locate the
                        referenced object inside the same namespace.
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                    x-kubernetes-list-type: atomic
                  labels:
                    additionalProperties:
                      type: string
                    description: labels are added to the pod. Gatehouse's own cannot
                      be replaced.
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: nodeSelector keeps the pod to the nodes that have
                      these labels.
                    type: object
                  priorityClassName:
                    description: priorityClassName names the pod's PriorityClass.
                    minLength: 1
                    type: string
                  runtimeClassName:
                    description: runtimeClassName names the pod's RuntimeClass.
                    minLength: 1
                    type: string
                  supplementalGroups:
                    description: supplementalGroups are further group ids of the pod's
                      processes.
                    items:
                      format: int64
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                    type: array
                    x-kubernetes-list-type: atomic
                  tolerations:
                    description: tolerations let the pod onto tainted nodes.
                    items:
                      description: |-
                        The pod this Toleration is attached to tolerates any taint that matches
                        the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: |-
                            Effect indicates the taint effect to match. Empty means match all taint effects.
                            When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: |-
                            Key is the taint key that the toleration applies to. Empty means match all taint keys.
                            If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: |-
                            Operator represents a key's relationship to the value.
                            Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                            Exists is equivalent to wildcard for value, so that a pod can
                            tolerate all taints of a particular category.
                            Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                          type: string
                        tolerationSeconds:
                          description: |-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                            it is not set, which means tolerate the taint forever (do not evict). Zero and
                            negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: |-
                            Value is the taint value the toleration matches to.
                            If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              policyRef:
                description: |-
                  policyRef names the ToolPolicy, in this namespace, that judges each tool call. The run waits
                  while that policy is missing, invalid or in Audit. Unset, the run is held to an empty policy: it reads
                  freely, and asks before it writes or executes. Immutable, though the policy itself may change.
                properties:
                  name:
                    description: name is the name of the ToolPolicy.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              prompt:
                description: prompt is the task, as the model's first user message.
                  It is passed on verbatim. Immutable.
                maxLength: 524288
                minLength: 1
                type: string
              suspend:
                description: |-
                  suspend stops the run once the calls under way have ended, until it is false again. A run that has
                  persistence, or has not started, has no pod meanwhile. A pending Approval stays, and expires on time.
                type: boolean
              toolbox:
                description: toolbox is the container in which tools run. Immutable.
                properties:
                  env:
                    description: |-
                      env adds to the environment of processes. Values are literal: the model can read them, so they
                      cannot come from a Secret.
                    items:
                      description: EnvVar is an environment variable with a literal
                        value.
                      properties:
                        name:
                          description: name is the variable's name.
                          maxLength: 256
                          type: string
                        value:
                          description: 'value is passed on verbatim: $(NAME) is not
                            expanded.'
                          maxLength: 32768
                          type: string
                      required:
                      - name
                      - value
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  image:
                    description: |-
                      image is any Linux image for the node's architecture. Gatehouse injects what it needs, and the
                      image's own PATH and environment apply. A tool that the image cannot serve is left out.
                      Defaults to the image that the chart names.
                    maxLength: 512
                    minLength: 1
                    type: string
                  resources:
                    description: resources replace the chart's, one resource at a
                      time.
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: limits is the most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: requests is what the container is guaranteed.
                        type: object
                    type: object
                  runAsUser:
                    description: |-
                      runAsUser is the user id of the container. It is never root, whatever the image says. Defaults to 65532,
                      or on OpenShift to the first id of the namespace's range.
                    format: int64
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                type: object
              ttlSecondsAfterFinished:
                description: |-
                  ttlSecondsAfterFinished deletes the run, with all that it owns, this many seconds after it has ended. Unset, it
                  stays. Do not set it on a run that a GitOps tool applies: that would create and run it again.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              unattended:
                description: |-
                  unattended refuses the calls that would wait for a person, and tells the model so.
                  Defaults to false, but to true in the runs of an AgentSchedule. Immutable.
                type: boolean
              verify:
                description: verify is a command that must pass, once the model has
                  answered, for the run to succeed. Immutable.
                properties:
                  command:
                    description: |-
                      command is run by the shell, in the workspace, in the sandbox of a call that needs no approval.
                      It passes by exiting with 0. ClusterToolPolicies judge it as a run_command; the ToolPolicy does not.
                    maxLength: 16384
                    minLength: 1
                    type: string
                  retries:
                    description: retries is how often a failure goes back to the model
                      before it fails the run, up to 100. Defaults to 2.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  timeoutSeconds:
                    description: timeoutSeconds bounds each try, from 1 to 3600. Defaults
                      to 600.
                    format: int32
                    maximum: 3600
                    minimum: 1
                    type: integer
                required:
                - command
                type: object
              workspace:
                description: workspace is what /workspace holds when the run starts.
                  Unset, it is empty. Immutable.
                properties:
                  binaryFiles:
                    additionalProperties:
                      format: byte
                      type: string
                    description: binaryFiles is like files, for content that is not
                      UTF-8 text, in base64. No path may be in both.
                    maxProperties: 1024
                    type: object
                  configMaps:
                    description: configMaps are copied into the workspace, a file
                      for each key. The run waits while one is missing.
                    items:
                      description: ConfigMapSource copies a ConfigMap into the workspace.
                      properties:
                        name:
                          description: name is the name of a ConfigMap in this namespace.
                          maxLength: 253
                          minLength: 1
                          type: string
                        path:
                          description: path is the directory for its files, relative
                            to the workspace. Defaults to the workspace itself.
                          maxLength: 1024
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  fileModes:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: |-
                      fileModes maps keys of files and binaryFiles to their permission bits, from 0400 to 0777 in octal,
                      or 256 to 511 in decimal. A new file without an entry gets 0644.
                    maxProperties: 1024
                    type: object
                  files:
                    additionalProperties:
                      type: string
                    description: files maps paths, relative to the workspace, to their
                      text. Parent directories are created.
                    maxProperties: 1024
                    type: object
                  git:
                    description: |-
                      git is a repository that is checked out as the workspace. The run's outputs then hold its
                      changes as a patch.
                    properties:
                      depth:
                        description: |-
                          depth fetches only ref, and only so many commits of its history. Unset, all branches and tags
                          are fetched whole.
                        format: int32
                        maximum: 1000000
                        minimum: 1
                        type: integer
                      ref:
                        description: |-
                          ref is a branch, a tag, a commit, or a full name such as refs/pull/7/head. Defaults to the
                          repository's default branch.
                        maxLength: 512
                        minLength: 1
                        type: string
                      secretRef:
                        description: |-
                          secretRef names a Secret with the keys username and password, or token, or bearerToken; and
                          ca.crt for a private authority. It is used only for the clone, and never enters the workspace.
                        properties:
                          name:
                            description: name is the name of the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      url:
                        description: url is the repository's HTTPS address, or its
                          HTTP address if it needs no credential.
                        maxLength: 2048
                        minLength: 1
                        type: string
                    required:
                    - url
                    type: object
                  loadInstructions:
                    description: |-
                      loadInstructions gives the model the workspace's AGENTS.md, or else its CLAUDE.md, before the
                      prompt: at most 32 KiB, and only if the policy allows read_file on it. Defaults to true.
                    type: boolean
                  volumes:
                    description: volumes are mounted in the workspace. The policy
                      judges their files like any others.
                    items:
                      description: VolumeSource mounts a PersistentVolumeClaim in
                        the workspace.
                      properties:
                        claimName:
                          description: claimName is the name of a PersistentVolumeClaim
                            in this namespace.
                          maxLength: 253
                          minLength: 1
                          type: string
                        path:
                          description: path is the directory at which it is mounted,
                            inside the workspace and relative to it.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        readOnly:
                          description: readOnly keeps everything from writing to it,
                            approved calls included. Defaults to false.
                          type: boolean
                        subPath:
                          description: subPath mounts one directory of the volume,
                            in place of all of it.
                          maxLength: 1024
                          type: string
                      required:
                      - claimName
                      - path
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
            required:
            - model
            - prompt
            type: object
            x-kubernetes-validations:
            - fieldPath: .prompt
              message: 'is immutable: create a new AgentRun'
              rule: self.prompt == oldSelf.prompt
            - fieldPath: .instructions
              message: 'is immutable: create a new AgentRun'
              rule: '(has(self.instructions) ? self.instructions : "") == (has(oldSelf.instructions)
                ? oldSelf.instructions : "")'
            - fieldPath: .continueFrom
              message: 'is immutable: create a new AgentRun'
              rule: 'has(self.continueFrom) ? has(oldSelf.continueFrom) && self.continueFrom
                == oldSelf.continueFrom : !has(oldSelf.continueFrom)'
            - fieldPath: .harness
              message: 'is immutable: create a new AgentRun'
              rule: 'has(self.harness) ? has(oldSelf.harness) && self.harness == oldSelf.harness
                : !has(oldSelf.harness)'
            - fieldPath: .model
              message: 'is immutable: create a new AgentRun'
              rule: self.model == oldSelf.model
            - fieldPath: .policyRef
              message: 'is immutable: edit the policy, or create a new AgentRun'
              rule: 'has(self.policyRef) ? has(oldSelf.policyRef) && self.policyRef
                == oldSelf.policyRef : !has(oldSelf.policyRef)'
            - fieldPath: .unattended
              message: 'is immutable: create a new AgentRun'
              rule: self.?unattended.orValue(false) == oldSelf.?unattended.orValue(false)
            - fieldPath: .parallelToolCalls
              message: 'is immutable: create a new AgentRun'
              rule: self.?parallelToolCalls.orValue(false) == oldSelf.?parallelToolCalls.orValue(false)
            - fieldPath: .deps
              message: 'is immutable: create a new AgentRun'
              rule: 'has(self.deps) ? has(oldSelf.deps) && self.deps == oldSelf.deps
                : !has(oldSelf.deps)'
            - fieldPath: .workspace
              message: 'is immutable: create a new AgentRun'
              rule: 'has(self.workspace) ? has(oldSelf.workspace) && self.workspace
                == oldSelf.workspace : !has(oldSelf.workspace)'
            - fieldPath: .toolbox
              message: 'is immutable: create a new AgentRun'
              rule: 'has(self.toolbox) ? has(oldSelf.toolbox) && self.toolbox == oldSelf.toolbox
                : !has(oldSelf.toolbox)'
            - fieldPath: .pod
              message: 'is immutable: create a new AgentRun'
              rule: 'has(self.pod) ? has(oldSelf.pod) && self.pod == oldSelf.pod :
                !has(oldSelf.pod)'
            - fieldPath: .outputs
              message: 'is immutable: create a new AgentRun'
              rule: 'has(self.outputs) ? has(oldSelf.outputs) && self.outputs == oldSelf.outputs
                : !has(oldSelf.outputs)'
            - fieldPath: .fallbackModels
              message: 'is immutable: create a new AgentRun'
              rule: 'has(self.fallbackModels) ? has(oldSelf.fallbackModels) && self.fallbackModels
                == oldSelf.fallbackModels : !has(oldSelf.fallbackModels)'
            - fieldPath: .outputSchema
              message: 'is immutable: create a new AgentRun'
              rule: 'has(self.outputSchema) ? has(oldSelf.outputSchema) && self.outputSchema
                == oldSelf.outputSchema : !has(oldSelf.outputSchema)'
            - fieldPath: .verify
              message: 'is immutable: create a new AgentRun'
              rule: 'has(self.verify) ? has(oldSelf.verify) && self.verify == oldSelf.verify
                : !has(oldSelf.verify)'
            - fieldPath: .persistence
              message: 'is immutable: create a new AgentRun'
              rule: 'has(self.persistence) ? has(oldSelf.persistence) && self.persistence
                == oldSelf.persistence : !has(oldSelf.persistence)'
            - fieldPath: .cancel
              message: 'cannot be taken back: create a new AgentRun'
              rule: self.?cancel.orValue(false) || !oldSelf.?cancel.orValue(false)
          status:
            default: {}
            description: status is how far the run has come, and its result.
            properties:
              agentID:
                description: |-
                  agentID identifies the agent process in that pod that first contacted the gateway. The gateway refuses
                  requests for this run from any other process.
                type: string
              attempts:
                description: attempts counts the pods made for the run.
                format: int32
                type: integer
              changes:
                description: changes counts the files that the run changed, and names
                  what was not kept. It is set with outputs.
                properties:
                  deleted:
                    description: deleted names the first 20 files that the run deleted,
                      if the run has no patch that shows them.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  files:
                    description: |-
                      files counts the files that the run created, changed or deleted, whether they were kept or not.
                      Environments, caches and new files that .gitignore names do not count.
                    format: int32
                    type: integer
                  notKept:
                    description: notKept names the first 20 paths that are missing
                      from the archive or from the patch, lost work first.
                    items:
                      description: NotKept is a file or a directory that is missing
                        from a run's archive, or from its patch.
                      properties:
                        message:
                          description: message gives the details.
                          maxLength: 512
                          type: string
                        path:
                          description: path is relative to the workspace, with control
                            characters escaped.
                          maxLength: 512
                          type: string
                        reason:
                          description: |-
                            reason is TooLarge, Unreadable or OutOfTime for work that was lost; NotInPatch for work that is kept
                            as a file; NotCheckedOut for a branch or a stash; and Hidden, Protected, NotSelected, Ignored or Cache for what is left out on purpose.
                          maxLength: 64
                          type: string
                      required:
                      - path
                      - reason
                      type: object
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  notKeptCount:
                    description: notKeptCount is how many such paths there are in
                      all.
                    format: int32
                    type: integer
                type: object
              claimName:
                description: claimName names the PersistentVolumeClaim of a run that
                  has persistence.
                type: string
              commit:
                description: commit is the one that spec.workspace.git was checked
                  out at, and so the one that the patch applies to.
                maxLength: 64
                type: string
              completionTime:
                description: completionTime is when the run reached its final phase.
                format: date-time
                type: string
              conditions:
                description: |-
                  conditions say what the run is doing, or why it is stuck or ended. Finished and Succeeded suit
                  `kubectl wait`; Reconciling and Stalled follow kstatus. All four carry the same reason.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failedNodes:
                description: |-
                  failedNodes lists the latest nodes that the run's pods left because their sandbox does not work there. It is
                  cleared when an agent starts.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              journalBytes:
                description: journalBytes is how much of the journal is known to be
                  on that volume. A run that finds less there fails.
                format: int64
                type: integer
              nextAttemptTime:
                description: nextAttemptTime is set while the run is between pods.
                  The run gets no new pod before this time.
                format: date-time
                type: string
              nodeName:
                description: nodeName is the node on which the run's latest agent
                  started.
                type: string
              notified:
                additionalProperties:
                  format: date-time
                  type: string
                description: notified says when each of the chart's named receivers
                  accepted a message about this run. Its keys are RECEIVER/EVENT.
                type: object
              observedGeneration:
                default: -1
                description: |-
                  observedGeneration is the generation of the spec that this status describes; -1 until the
                  manager has seen the run.
                format: int64
                type: integer
              output:
                description: |-
                  output is the model's final answer, or its reason for ending the run as NotDone. It is cut at 32 KiB,
                  with control characters escaped. The journal holds it exactly.
                maxLength: 65536
                type: string
              outputs:
                description: outputs says where the output files and the journal are
                  stored.
                properties:
                  bytes:
                    description: bytes is the size of the archive.
                    format: int64
                    type: integer
                  configMaps:
                    description: |-
                      configMaps hold the archive in order, each a piece of it under the binaryData key "part".
                      They are owned by the run.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  digest:
                    description: digest is the archive's checksum, as sha256:HEX.
                    type: string
                  s3:
                    description: s3 is the object that holds the archive, in place
                      of configMaps. It outlives the run.
                    properties:
                      bucket:
                        description: bucket holds the object.
                        type: string
                      key:
                        description: key is the object's name in the bucket.
                        type: string
                    required:
                    - bucket
                    - key
                    type: object
                  snapshot:
                    description: |-
                      snapshot is set if the archive holds the work so far, and not the work at the run's end. A run that
                      ends without storing another, as when its node dies, keeps it.
                    properties:
                      next:
                        description: next is the archive that is about to replace
                          this one in S3, under the same key. The object in S3 has
                          either checksum.
                        properties:
                          bytes:
                            description: bytes is the size of the archive.
                            format: int64
                            type: integer
                          digest:
                            description: digest is the archive's checksum, as sha256:HEX.
                            maxLength: 71
                            type: string
                        required:
                        - bytes
                        - digest
                        type: object
                      steps:
                        description: steps counts the turns, calls and approval entries
                          in its journal. A later pod compares this count to see whether
                          the snapshot is out of date.
                        format: int32
                        type: integer
                      time:
                        description: time is when it was stored.
                        format: date-time
                        type: string
                    required:
                    - time
                    type: object
                required:
                - bytes
                - digest
                type: object
              pendingApproval:
                description: pendingApproval names the Approval that the run is waiting
                  for.
                type: string
              phase:
                description: phase sums up the conditions. Succeeded, Failed and Cancelled
                  are final.
                enum:
                - Pending
                - Running
                - AwaitingApproval
                - Suspended
                - Succeeded
                - Failed
                - Cancelled
                type: string
              podName:
                description: podName is the name of the run's latest pod.
                type: string
              podUID:
                description: podUID is the UID of that pod. The gateway refuses requests
                  for this run from any other pod.
                type: string
              pullRequest:
                description: pullRequest says what became of spec.outputs.pullRequest.
                properties:
                  base:
                    description: base is the branch to merge into.
                    maxLength: 255
                    type: string
                  branch:
                    description: branch is the pull request's own branch.
                    maxLength: 255
                    type: string
                  commit:
                    description: commit is the commit that holds the run's changes.
                    maxLength: 64
                    type: string
                  message:
                    description: message says why nothing was published, or what a
                      reviewer should know, such as that the base has moved.
                    maxLength: 2048
                    type: string
                  number:
                    description: number is the pull request's number in its repository.
                    format: int64
                    type: integer
                  state:
                    description: |-
                      state is Pushing until the forge has the pull request, and then Opened or Updated. It is NoChange for a
                      run that changed nothing, and NotPublished if the change is kept only as a patch.
                    maxLength: 32
                    type: string
                  url:
                    description: url is the pull request's page.
                    maxLength: 2048
                    type: string
                required:
                - state
                type: object
              recoveredJournal:
                description: |-
                  recoveredJournal is an archive of the journal alone, saved from the log of a pod whose agent stored no last archive.
                  It is set only beside a snapshot in outputs, and may have later entries than that snapshot.
                properties:
                  bytes:
                    description: bytes is the size of the archive.
                    format: int64
                    type: integer
                  configMaps:
                    description: |-
                      configMaps hold the archive in order, each a piece of it under the binaryData key "part".
                      They are owned by the run.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  digest:
                    description: digest is the archive's checksum, as sha256:HEX.
                    type: string
                  s3:
                    description: s3 is the object that holds the archive, in place
                      of configMaps. It outlives the run.
                    properties:
                      bucket:
                        description: bucket holds the object.
                        type: string
                      key:
                        description: key is the object's name in the bucket.
                        type: string
                    required:
                    - bucket
                    - key
                    type: object
                  snapshot:
                    description: |-
                      snapshot is set if the archive holds the work so far, and not the work at the run's end. A run that
                      ends without storing another, as when its node dies, keeps it.
                    properties:
                      next:
                        description: next is the archive that is about to replace
                          this one in S3, under the same key. The object in S3 has
                          either checksum.
                        properties:
                          bytes:
                            description: bytes is the size of the archive.
                            format: int64
                            type: integer
                          digest:
                            description: digest is the archive's checksum, as sha256:HEX.
                            maxLength: 71
                            type: string
                        required:
                        - bytes
                        - digest
                        type: object
                      steps:
                        description: steps counts the turns, calls and approval entries
                          in its journal. A later pod compares this count to see whether
                          the snapshot is out of date.
                        format: int32
                        type: integer
                      time:
                        description: time is when it was stored.
                        format: date-time
                        type: string
                    required:
                    - time
                    type: object
                required:
                - bytes
                - digest
                type: object
              restarts:
                description: restarts counts the pods that were lost. Parking, suspending
                  and leaving a node whose sandbox fails do not count.
                format: int32
                type: integer
              result:
                description: result is the answer as JSON, for a run with an outputSchema.
                  It fits that schema.
                x-kubernetes-preserve-unknown-fields: true
              sandbox:
                description: sandbox is what confines the run's processes. It is set
                  once the pod has proved that it works.
                enum:
                - Bubblewrap
                - Landlock
                type: string
              staleConfigMaps:
                description: staleConfigMaps held an archive that has been replaced.
                  The manager deletes them, and empties the list.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              startTime:
                description: startTime is when the run's first agent contacted the
                  gateway.
                format: date-time
                type: string
              usage:
                description: usage counts the work done. While the run goes on it
                  may lag by a few seconds.
                properties:
                  cacheWriteInputTokens:
                    description: cacheWriteInputTokens counts the input tokens that
                      the provider wrote to its cache.
                    format: int64
                    type: integer
                  cachedInputTokens:
                    description: cachedInputTokens counts the input tokens that the
                      provider read from its cache.
                    format: int64
                    type: integer
                  cost:
                    description: |-
                      cost is the exact total in US dollars, such as "0.0312". It is absent before the first turn, and
                      whenever a part of it is unknown.
                    maxLength: 64
                    type: string
                  inputTokens:
                    description: inputTokens counts the tokens sent to the model,
                      cached ones included.
                    format: int64
                    type: integer
                  modelErrors:
                    description: modelErrors counts the failed attempts to get a reply,
                      also those that a retry or a fallback made up for.
                    properties:
                      badRequest:
                        description: 'badRequest: the server refused the request for
                          another reason, such as an unknown model.'
                        format: int32
                        type: integer
                      contextOverflow:
                        description: 'contextOverflow: the conversation was too long
                          for the model.'
                        format: int32
                        type: integer
                      garbledCall:
                        description: 'garbledCall: the server could not parse a call
                          of the model''s.'
                        format: int32
                        type: integer
                      keyRefused:
                        description: 'keyRefused: the API key was missing or wrong,
                          or may not use the model.'
                        format: int32
                        type: integer
                      quotaSpent:
                        description: 'quotaSpent: the account was out of credit.'
                        format: int32
                        type: integer
                      unavailable:
                        description: 'unavailable: the server was unreachable, overloaded
                          or rate-limited, or broke off.'
                        format: int32
                        type: integer
                    type: object
                  outputTokens:
                    description: outputTokens counts the tokens that the model wrote,
                      its reasoning included.
                    format: int64
                    type: integer
                  partialCost:
                    description: |-
                      partialCost takes the place of cost when only a part is known: some turns are unpriced, or a pod
                      was lost before it reported its last ones. The total is at least this.
                    maxLength: 64
                    type: string
                  toolCalls:
                    description: toolCalls counts the calls that the model made, refused
                      ones included.
                    format: int32
                    type: integer
                  turns:
                    description: turns counts the model's replies.
                    format: int32
                    type: integer
                  unanswered:
                    description: |-
                      unanswered counts the calls that did not run because nobody answered: they needed approval in an
                      unattended run, or their Approval expired or could not be created.
                    format: int32
                    type: integer
                  unpricedTurns:
                    description: |-
                      unpricedTurns counts the turns whose cost is unknown: the model had no price for their tokens, or
                      its server reported no usage.
                    format: int64
                    type: integer
                  verdicts:
                    description: verdicts counts what the policies said of the model's
                      calls.
                    properties:
                      allow:
                        description: allow counts the calls that needed no approval.
                        format: int32
                        type: integer
                      approve:
                        description: approve counts the calls that needed approval,
                          whether they got it or not.
                        format: int32
                        type: integer
                      block:
                        description: block counts the calls that were refused.
                        format: int32
                        type: integer
                    type: object
                type: object
              verdictsByRule:
                description: |-
                  verdictsByRule counts verdicts by the policy and the named rule that gave them, for the first 64
                  such pairs. Like usage, it may lag by a few seconds.
                items:
                  description: RuleVerdicts counts the verdicts of one rule.
                  properties:
                    allow:
                      description: allow counts the calls that needed no approval.
                      format: int32
                      type: integer
                    approve:
                      description: approve counts the calls that needed approval,
                        whether they got it or not.
                      format: int32
                      type: integer
                    audit:
                      description: |-
                        audit says that the policy was in Audit. The counts are then of the verdicts that it would have
                        given in place of the real ones.
                      type: boolean
                    block:
                      description: block counts the calls that were refused.
                      format: int32
                      type: integer
                    policy:
                      description: policy is the policy's kind and name, such as ToolPolicy/coding.
                      type: string
                    rule:
                      description: 'rule is the rule''s name. It is unset for all
                        else in the policy: rules without a name, and defaults.'
                      type: string
                  required:
                  - policy
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name becomes a label value: shorten it to 63 characters'
          rule: self.metadata.name.size() <= 63
        - fieldPath: .spec.limits
          message: 'cannot change, as the run has ended and does not start again:
            create a new AgentRun with these limits'
          rule: '!(oldSelf.?status.?phase.orValue("") in ["Succeeded", "Failed", "Cancelled"])
            || (self.spec.?limits.?turns.orValue(0) == oldSelf.spec.?limits.?turns.orValue(0)
            && self.spec.?limits.?tokens.orValue(0) == oldSelf.spec.?limits.?tokens.orValue(0)
            && (self.spec.?limits.?cost.hasValue() ? oldSelf.spec.?limits.?cost.hasValue()
            && self.spec.limits.cost == oldSelf.spec.limits.cost : !oldSelf.spec.?limits.?cost.hasValue())
            && (self.spec.?limits.?activeTime.hasValue() ? oldSelf.spec.?limits.?activeTime.hasValue()
            && duration(self.spec.limits.activeTime) == duration(oldSelf.spec.limits.activeTime)
            : !oldSelf.spec.?limits.?activeTime.hasValue()))'
    selectableFields:
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
