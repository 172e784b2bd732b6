---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: approvals.gatehouse.dev
spec:
  group: gatehouse.dev
  names:
    categories:
    - gatehouse
    kind: Approval
    listKind: ApprovalList
    plural: approvals
    shortNames:
    - appr
    singular: approval
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.request.run
      name: Run
      type: string
    - jsonPath: .spec.request.tool
      name: Tool
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.decidedBy
      name: Decided by
      type: string
    - jsonPath: .status.grant
      name: Grant
      type: string
    - jsonPath: .spec.request.expiresAt
      name: Expires
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.request.summary
      name: Call
      type: string
    - jsonPath: .spec.request.reason
      name: Reason
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "Approval asks a person whether one tool call may run. The manager
          creates it; a person decides it:\n\n\tkubectl patch approval NAME --type
          merge -p '{\"spec\":{\"decision\":\"approve\"}}'\n\nAn Approval that expires
          or is deleted rejects its call. A decided Approval is the record of that\ndecision:
          it outlives its run, until the manager deletes it after the chart's audit.retentionDays."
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
            description: spec is the question and its answer.
            properties:
              comment:
                description: |-
                  comment is passed to the model with the decision. Write it in the same patch, or before. If the request
                  has a question, the comment is the answer, and a comment with no decision counts as approve.
                maxLength: 8192
                type: string
              decidedAt:
                description: decidedAt is when the decision was written. It is stamped
                  at admission and cannot be supplied.
                format: date-time
                type: string
              decidedBy:
                description: |-
                  decidedBy is the authenticated user who wrote the decision. It is stamped at admission and
                  cannot be supplied.
                maxLength: 1024
                type: string
              decision:
                description: decision is approve or reject. It is written once, before
                  the Approval expires.
                enum:
                - approve
                - reject
                type: string
              editedArguments:
                description: |-
                  editedArguments replace the call's arguments whole. Write them in the same patch as the approval.
                  They are validated and judged like any call: a block still wins, and the approvers of other
                  policies are still asked. The model is told of the edit.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              request:
                description: request is the call that waits. The manager writes it.
                  Immutable, except as trimmed says.
                properties:
                  approvedBy:
                    description: approvedBy lists the people who have already approved
                      this very call. They cannot approve it again, but can reject
                      it.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  approvers:
                    description: approvers are the only people who can decide. Unset,
                      anyone who may patch the Approval can.
                    properties:
                      groups:
                        description: groups are exact group names.
                        items:
                          type: string
                        nullable: true
                        type: array
                        x-kubernetes-list-type: atomic
                      users:
                        description: users are exact user names, such as alice@example.com
                          or system:serviceaccount:ci:bot.
                        items:
                          type: string
                        nullable: true
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  arguments:
                    description: arguments are exactly what the tool will be given,
                      defaults included, unless exactArguments is set.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  argumentsDigest:
                    description: |-
                      argumentsDigest is the checksum of the exact arguments, as sha256:HEX. The call runs only if its
                      arguments still have it.
                    type: string
                  callID:
                    description: 'callID is the call''s id in the run''s journal:
                      its turn, and its place in the turn.'
                    type: string
                  context:
                    description: context says what the run is for, and how it came
                      to this call.
                    properties:
                      item:
                        description: item names the run's batch, and the item that
                          the run works on.
                        type: string
                      modelSaid:
                        description: modelSaid is what the model wrote just before
                          the call. Nothing has checked it.
                        type: string
                      repository:
                        description: repository is the URL that the run's workspace
                          was cloned from.
                        type: string
                      requester:
                        description: requester is the user who created the run, or
                          its batch or schedule.
                        type: string
                      task:
                        description: task is the start of the run's prompt.
                        type: string
                    type: object
                  exactArguments:
                    description: |-
                      exactArguments is set if arguments is only a rendering, as the real ones are too large or hold
                      characters that would mislead a reader. It says what differs, and where to read all of them.
                    properties:
                      configMaps:
                        description: configMaps hold the arguments as JSON, in order,
                          each a piece under the binaryData key "part".
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      message:
                        description: message says what differs in request.arguments,
                          and how to read the exact ones.
                        type: string
                    required:
                    - configMaps
                    - message
                    type: object
                  excludedApprover:
                    description: excludedApprover is the run's creator, if a policy
                      forbids self-approval. They can still reject.
                    type: string
                  expiresAt:
                    description: expiresAt is when the Approval expires, and the call
                      is rejected, unless it is decided.
                    format: date-time
                    type: string
                  preview:
                    description: |-
                      preview shows what will happen: a unified diff for a write or an edit, and for a command the parts
                      that caused the question. If the file changes before the call runs, the run asks again.
                    type: string
                  question:
                    description: question is set if the model asks a person something
                      with ask_user. Answer it by writing spec.comment.
                    properties:
                      options:
                        description: options are the answers that the model suggests.
                          Any other answer is accepted too.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      text:
                        description: text is the question.
                        type: string
                    required:
                    - text
                    type: object
                  reason:
                    description: reason names the policy and the rule that asked.
                    type: string
                  rehearsal:
                    description: rehearsal is what the process did to a throw-away
                      copy of the workspace, if a policy asks for that.
                    properties:
                      changed:
                        description: changed lists the paths whose content or mode
                          it changed.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      completed:
                        description: completed is false if the rehearsal could not
                          be done or did not get to its end.
                        type: boolean
                      created:
                        description: created lists the paths that it made.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      deleted:
                        description: deleted lists the paths that it removed.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      message:
                        description: message says that this is a rehearsal, and how
                          it went.
                        type: string
                    required:
                    - completed
                    - message
                    type: object
                  required:
                    description: required is how many different people must approve
                      the call, each in an Approval of their own. Unset, one must.
                    format: int32
                    type: integer
                  resolvedPath:
                    description: |-
                      resolvedPath is where the path of a file tool really leads, relative to the workspace, with
                      ".." and symbolic links resolved. If that changes before the call runs, the run asks again.
                    type: string
                  rules:
                    description: rules are the rules that asked, with their authors'
                      messages.
                    items:
                      description: AskingRule is a rule of a policy that asked for
                        approval.
                      properties:
                        message:
                          description: message is the rule's message.
                          type: string
                        policy:
                          description: policy is the policy's kind and name, such
                            as ToolPolicy/careful.
                          type: string
                        rule:
                          description: rule is the rule's name, or else its place
                            in the policy, such as commands.rules[1].
                          type: string
                      required:
                      - policy
                      - rule
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  run:
                    description: run is the name of the AgentRun that made the call.
                    type: string
                  runScope:
                    description: |-
                      runScope describes the later calls that scope: run would approve too. If it is empty, this call
                      can be approved only once.
                    type: string
                  runUID:
                    description: runUID is the UID of that run.
                    type: string
                  summary:
                    description: 'summary is the gist of the call on one line: its
                      path, or the start of its command or code.'
                    type: string
                  tool:
                    description: tool is the name of the tool.
                    type: string
                required:
                - arguments
                - argumentsDigest
                - callID
                - expiresAt
                - reason
                - run
                - runUID
                - tool
                type: object
              scope:
                description: |-
                  scope is once, or run to approve also the later calls that request.runScope describes. Write it
                  in the same patch as the approval. Defaults to once.
                enum:
                - once
                - run
                type: string
              trimmed:
                description: |-
                  trimmed says that the manager has shortened the request's arguments, preview or rehearsal. It does
                  that at most once, to a decided Approval whose run has ended or is gone.
                enum:
                - true
                type: boolean
            required:
            - request
            type: object
            x-kubernetes-validations:
            - message: is already decided, and a decision is final
              rule: '!has(oldSelf.decision) || (has(self.decision) && has(self.decidedBy)
                && self.decision == oldSelf.decision && self.decidedBy == oldSelf.decidedBy
                && (has(self.comment) ? self.comment : "") == (has(oldSelf.comment)
                ? oldSelf.comment : ""))'
            - fieldPath: .decidedBy
              message: is stamped by the Gatehouse webhook together with the decision
              rule: has(self.decision) == has(self.decidedBy)
            - message: is already decided, and a decision is final
              rule: '!has(oldSelf.decision) || ((has(self.scope) ? self.scope : "once")
                == (has(oldSelf.scope) ? oldSelf.scope : "once") && (has(self.editedArguments)
                ? has(oldSelf.editedArguments) && self.editedArguments == oldSelf.editedArguments
                : !has(oldSelf.editedArguments)))'
            - fieldPath: .editedArguments
              message: 'must be written together with decision: approve, so that nobody
                approves another''s edit unseen'
              rule: '!has(self.editedArguments) || (has(self.decision) && self.decision
                == "approve")'
            - fieldPath: .scope
              message: 'run must be written together with decision: approve'
              rule: '!has(self.scope) || self.scope == "once" || (has(self.decision)
                && self.decision == "approve")'
            - fieldPath: .request
              message: is immutable
              rule: (self.request == oldSelf.request && has(self.trimmed) == has(oldSelf.trimmed))
                || (has(oldSelf.decision) && has(self.trimmed) && !has(oldSelf.trimmed)
                && self.request.runUID == oldSelf.request.runUID && self.request.callID
                == oldSelf.request.callID && self.request.tool == oldSelf.request.tool
                && self.request.argumentsDigest == oldSelf.request.argumentsDigest)
            - fieldPath: .decidedAt
              message: is stamped together with the decision, and a decision is final
              rule: 'has(oldSelf.decision) ? (has(self.decidedAt) ? has(oldSelf.decidedAt)
                && self.decidedAt == oldSelf.decidedAt : !has(oldSelf.decidedAt))
                : has(self.decision) || !has(self.decidedAt)'
          status:
            default: {}
            description: status is what became of the question.
            properties:
              claimedBy:
                description: |-
                  claimedBy identifies who claimed the approval in order to run the call: an agent process, or the journal
                  of a run that has persistence. Nobody else can claim it after that, so the call runs at most once.
                type: string
              conditions:
                description: conditions hold Decided for `kubectl wait`, and Reconciling
                  for kstatus.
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
              grant:
                description: |-
                  grant says what an approval counts for: Once, Run, or Edited for a call that runs once with the
                  person's arguments in place of those in the request.
                enum:
                - Once
                - Run
                - Edited
                type: string
              notified:
                additionalProperties:
                  format: date-time
                  type: string
                description: notified says when each of the chart's named receivers
                  accepted a message about this Approval. Its keys are RECEIVER/EVENT.
                type: object
              notifiedAt:
                description: notifiedAt is when the receiver of the chart's notifications.secretName
                  accepted the message about this Approval.
                format: date-time
                type: string
              observedGeneration:
                default: -1
                description: |-
                  observedGeneration is the generation of the spec that this status describes; -1 until the
                  manager has seen the Approval.
                format: int64
                type: integer
              phase:
                default: Pending
                description: |-
                  phase is Pending until the Approval is Approved, Rejected, Expired, or Cancelled by its
                  deletion or the end of its run.
                enum:
                - Pending
                - Approved
                - Rejected
                - Expired
                - Cancelled
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec.decision
          message: 'comes too late: the Approval has expired or was cancelled'
          rule: '!has(self.spec.decision) || has(oldSelf.spec.decision) || !(oldSelf.?status.?phase.orValue("")
            in ["Expired", "Cancelled"])'
    selectableFields:
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
