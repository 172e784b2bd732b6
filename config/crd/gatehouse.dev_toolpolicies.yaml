---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: toolpolicies.gatehouse.dev
spec:
  group: gatehouse.dev
  names:
    categories:
    - gatehouse
    kind: ToolPolicy
    listKind: ToolPolicyList
    plural: toolpolicies
    shortNames:
    - tpol
    singular: toolpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.profile
      name: Profile
      type: string
    - jsonPath: .spec.gating.default
      name: Default
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ToolPolicy decides, for each tool call of the runs that refer to it, whether the call runs (allow),
          waits for a person (approve) or is refused (block). The sandbox of each process is built from the
          same rules. A change reaches running agents.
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
            description: spec holds the rules. An empty policy lets a run read, and
              asks before it writes or executes.
            properties:
              approvals:
                description: approvals governs the Approvals that this policy asks
                  for.
                nullable: true
                properties:
                  timeout:
                    description: |-
                      timeout is how long an Approval waits before it expires and its call is rejected, such as 90s,
                      30m or 72h. At least 1s. Defaults to 1h.
                    nullable: true
                    pattern: ^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              gating:
                description: |-
                  gating judges each call by its tool and its path. Unset, reading is allowed and every other
                  call waits for a person.
                nullable: true
                properties:
                  default:
                    description: default is the action for a call that no rule matches.
                      Unset, such a call is allowed.
                    enum:
                    - allow
                    - approve
                    - block
                    nullable: true
                    type: string
                  rules:
                    description: rules are tried in order; the first that matches
                      gives the action.
                    items:
                      description: GatingRule gives an action to the calls that meet
                        all of its conditions.
                      properties:
                        action:
                          description: action is allow (run the call), approve (ask
                            a person) or block (refuse).
                          enum:
                          - allow
                          - approve
                          - block
                          type: string
                        inside:
                          description: |-
                            inside matches only a path that is, or lies in, one of these. They are relative to the
                            workspace and compared by whole components; "." is all of it. A path that is missing, absolute
                            or holds ".." is inside none. A path is judged again where it really leads, and the stricter
                            verdict wins.
                          items:
                            type: string
                          nullable: true
                          type: array
                          x-kubernetes-list-type: atomic
                        message:
                          description: message is what the model is told, in place
                            of the standard text, when the call is refused.
                          nullable: true
                          type: string
                        outside:
                          description: |-
                            outside matches only a path that lies in none of these. A path that is missing, absolute or
                            holds ".." is outside all of them, but never matches a rule that allows.
                          items:
                            type: string
                          nullable: true
                          type: array
                          x-kubernetes-list-type: atomic
                        path_arg:
                          description: path_arg is another spelling of pathArg. Give
                            only one of them.
                          nullable: true
                          type: string
                        pathArg:
                          description: pathArg is the argument that inside and outside
                            look at. Defaults to path.
                          nullable: true
                          type: string
                        tools:
                          description: tools are the exact names of the tools that
                            the rule covers.
                          items:
                            type: string
                          nullable: true
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - action
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-preserve-unknown-fields: true
              profile:
                description: |-
                  profile selects the tools that exist; the model is shown no others. readonly has the tools
                  that read; secure adds those that write, and run_python; coding adds run_command; full has
                  every built-in tool. Defaults to secure.
                enum:
                - readonly
                - secure
                - coding
                - full
                nullable: true
                type: string
              tests:
                description: tests are example calls with the verdicts that they must
                  get. A policy that fails one is refused.
                items:
                  description: PolicyTest is an example call and the verdict that
                    it must get.
                  properties:
                    args:
                      description: args are the call's arguments. They are not validated,
                        so give only those that matter.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    expect:
                      description: expect is the verdict that the call must get.
                      enum:
                      - allow
                      - approve
                      - block
                      type: string
                    tool:
                      description: tool is the name of the tool, which need not exist.
                      type: string
                    unattended:
                      description: unattended judges the call as in an unattended
                        run.
                      nullable: true
                      type: boolean
                  required:
                  - expect
                  - tool
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
                x-kubernetes-list-type: atomic
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            default: {}
            description: status says whether the policy is valid.
            properties:
              conditions:
                description: conditions hold Ready, and Stalled for kstatus. Runs
                  wait while their policy is not Ready.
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
                  manager has seen the policy.
                format: int64
                type: integer
              warnings:
                description: warnings point out what is valid but probably not meant.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
