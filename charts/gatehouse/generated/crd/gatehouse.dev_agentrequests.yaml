---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: agentrequests.gatehouse.dev
spec:
  group: gatehouse.dev
  names:
    categories:
    - gatehouse
    kind: AgentRequest
    listKind: AgentRequestList
    plural: agentrequests
    shortNames:
    - areq
    singular: agentrequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.templateRef.name
      name: Template
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Succeeded")].reason
      name: Reason
      type: string
    - jsonPath: .status.runName
      name: Run
      type: string
    - jsonPath: .status.pullRequest.url
      name: Pull request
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
          AgentRequest asks for one run of an AgentTemplate. It is the way in for people and pipelines that may not
          create AgentRuns. It makes exactly one run, and mirrors that run's status.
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
            description: spec says which run to make. Only cancel and ttlSecondsAfterFinished
              can change once the request exists.
            properties:
              cancel:
                description: cancel cancels the run. A requester can cancel only their
                  own. It cannot be taken back.
                type: boolean
              continueFrom:
                description: continueFrom asks for a follow-up of one of the same
                  person's requests. Immutable.
                properties:
                  message:
                    description: message is the follow-up's prompt.
                    maxLength: 524288
                    minLength: 1
                    type: string
                  request:
                    description: request is the name of an AgentRequest in this namespace.
                    maxLength: 63
                    minLength: 1
                    type: string
                  runUID:
                    description: runUID is the UID of that request's run. Admission
                      sets it, so that no later run of that name is continued.
                    type: string
                required:
                - message
                - request
                type: object
              parameters:
                description: parameters are the values of the template's parameters.
                  Admission checks them against its schema. Immutable.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              templateRef:
                description: templateRef names the template. A follow-up has that
                  of the request that it continues. Immutable.
                properties:
                  name:
                    description: name is the name of the AgentTemplate.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              ttlSecondsAfterFinished:
                description: |-
                  ttlSecondsAfterFinished deletes the request, with its run, this many seconds after it has ended. Its name can
                  then start a run again. Unset, it stays.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
            type: object
            x-kubernetes-validations:
            - fieldPath: .templateRef
              message: 'is immutable: create a new AgentRequest'
              rule: 'has(self.templateRef) ? has(oldSelf.templateRef) && self.templateRef
                == oldSelf.templateRef : !has(oldSelf.templateRef)'
            - fieldPath: .parameters
              message: 'is immutable: create a new AgentRequest'
              rule: 'has(self.parameters) ? has(oldSelf.parameters) && self.parameters
                == oldSelf.parameters : !has(oldSelf.parameters)'
            - fieldPath: .continueFrom
              message: 'is immutable: create a new AgentRequest'
              rule: 'has(self.continueFrom) ? has(oldSelf.continueFrom) && self.continueFrom
                == oldSelf.continueFrom : !has(oldSelf.continueFrom)'
            - fieldPath: .cancel
              message: 'cannot be taken back: create a new AgentRequest'
              rule: self.?cancel.orValue(false) || !oldSelf.?cancel.orValue(false)
            - message: give templateRef or continueFrom
              rule: has(self.templateRef) || has(self.continueFrom)
          status:
            default: {}
            description: status is how far the request's run has come, and its result.
            properties:
              completionTime:
                description: completionTime is when the request reached its final
                  phase.
                format: date-time
                type: string
              conditions:
                description: conditions are the run's, or say why there is no run.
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
              observedGeneration:
                default: -1
                description: |-
                  observedGeneration is the generation of the spec that this status describes; -1 until the
                  manager has seen the request.
                format: int64
                type: integer
              output:
                description: output is the run's final answer.
                maxLength: 65536
                type: string
              pendingApproval:
                description: pendingApproval names the Approval that the run is waiting
                  for.
                type: string
              phase:
                description: phase is the run's phase, or Pending while there is no
                  run.
                enum:
                - Pending
                - Running
                - AwaitingApproval
                - Suspended
                - Succeeded
                - Failed
                - Cancelled
                type: string
              pullRequest:
                description: pullRequest says what became of the run's pull request.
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
              result:
                description: result is the answer as JSON, for a template with an
                  outputSchema.
                x-kubernetes-preserve-unknown-fields: true
              runName:
                description: runName is the name of the request's run.
                type: string
              runUID:
                description: runUID is the UID of that run. Once it is set, the request
                  never makes another.
                type: string
              usage:
                description: usage counts the run's work. It is copied only when the
                  rest of the status changes.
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
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name becomes a label value: shorten it to 63 characters'
          rule: self.metadata.name.size() <= 63
    selectableFields:
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
