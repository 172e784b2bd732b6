---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: clustertoolpolicies.gatehouse.dev
spec:
  group: gatehouse.dev
  names:
    categories:
    - gatehouse
    kind: ClusterToolPolicy
    listKind: ClusterToolPolicyList
    plural: clustertoolpolicies
    shortNames:
    - ctpol
    singular: clustertoolpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.enforcement
      name: Enforcement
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
          ClusterToolPolicy is a guardrail for the runs of the namespaces that it selects. It judges each call
          as a ToolPolicy does, and the strictest verdict wins, so it can only tighten. What it leaves unset
          restricts nothing.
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
            description: spec holds the rules, and says where they apply.
            properties:
              approvals:
                description: approvals governs the Approvals that this policy asks
                  for.
                nullable: true
                properties:
                  allowSelfApproval:
                    description: |-
                      allowSelfApproval, if false, keeps the creator of a run from approving any of its calls,
                      whichever policy asks. Defaults to true.
                    nullable: true
                    type: boolean
                  approvers:
                    description: |-
                      approvers are the only people who can decide the calls that this policy asks about. Each policy
                      that asks and names approvers gets an Approval of its own. Unset, anyone who may patch the
                      Approval can decide.
                    nullable: true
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
                  rehearse:
                    description: |-
                      rehearse runs a process that needs approval on a throw-away copy of the workspace first, and
                      lists on the Approval the files that it would create, change and delete. Defaults to false.
                    nullable: true
                    type: boolean
                  required:
                    description: |-
                      required is how many different people must approve the very same call, one Approval after another.
                      From 1 to 10. Defaults to 1. With approvers, it counts those people, for the calls that this policy
                      asks about. Without, it holds whichever policy asks. Of several numbers, the highest holds.
                    format: int32
                    nullable: true
                    type: integer
                  timeout:
                    description: |-
                      timeout is how long an Approval waits before it expires and its call is rejected, such as 90s,
                      30m or 72h. At least 1s. Defaults to 1h. Of several policies, the shortest holds.
                    nullable: true
                    pattern: ^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              commands:
                description: |-
                  commands judges every program that a call of run_command may start, and its redirects. Where
                  gating applies too, the stricter verdict wins.
                nullable: true
                properties:
                  default:
                    description: default is the action for a command that no rule
                      matches.
                    enum:
                    - allow
                    - approve
                    - block
                    type: string
                  rules:
                    description: rules are tried in order for each simple command.
                    items:
                      description: CommandRule gives an action to the simple commands
                        that meet all of its conditions.
                      properties:
                        action:
                          description: action is allow (run the call), approve (ask
                            a person) or block (refuse).
                          enum:
                          - allow
                          - approve
                          - block
                          type: string
                        commands:
                          description: |-
                            commands are names of programs, or paths in the workspace such as ./gradlew, or globs of either
                            such as mkfs.* and scripts/*.sh. A name also covers the module in python -m NAME, and a path the
                            file in bash PATH or source PATH. An allow for a name does not cover ./NAME.
                          items:
                            type: string
                          nullable: true
                          type: array
                          x-kubernetes-list-type: atomic
                        effectsAny:
                          description: effectsAny matches a command with any of these
                            effects. A dry run has none.
                          items:
                            description: |-
                              Effect is something that a command does: delete (files), discard (uncommitted work), forcePush,
                              overwrite (mv, cp, tee, sed -i), permissions, privileged, disk, network, script (it runs code that
                              the policy cannot see, which implies no other effect), or outside (a file tool such as rm or mkdir
                              is aimed at a path that is in neither the workspace nor /tmp).
                            enum:
                            - delete
                            - discard
                            - forcePush
                            - overwrite
                            - permissions
                            - privileged
                            - disk
                            - network
                            - script
                            - outside
                            type: string
                          nullable: true
                          type: array
                          x-kubernetes-list-type: atomic
                        flagsAny:
                          description: |-
                            flagsAny matches a command with any of these flags. -rf holds -r and -f, and --x=y holds --x.
                            A block or an approve also holds for a well-known program's other spellings, such as -f for --force.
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
                        name:
                          description: |-
                            name is what verdicts, Approvals, journals and metrics call the rule, in place of its index. It is
                            unique in the policy, and a label value that is no number, such as no-push.
                          nullable: true
                          type: string
                        readOnly:
                          description: |-
                            readOnly, which can only be true, matches a known program used in a way that only reads, such as
                            sed -n or git log.
                          nullable: true
                          type: boolean
                        subcommands:
                          description: |-
                            subcommands match the first operands, past global options. An entry may be several words, such
                            as "pr view". In a word, * stands for any characters. Aliases match too, such as npm's i for
                            install. For make, mvn, gradle and their like, each goal gets its own rule and the strictest decides.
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
                  unparseable:
                    description: |-
                      unparseable is the action for what cannot be known, such as a syntax error, eval or a computed
                      program name, unless default is stricter. Defaults to approve; required in a ClusterToolPolicy.
                    enum:
                    - allow
                    - approve
                    - block
                    nullable: true
                    type: string
                required:
                - default
                type: object
                x-kubernetes-preserve-unknown-fields: true
              enforcement:
                description: |-
                  enforcement is Enforce, or Audit, which changes nothing and records what the policy would have
                  done: in a run's journal, and as a warning at admission. Defaults to Enforce.
                enum:
                - Enforce
                - Audit
                nullable: true
                type: string
              gating:
                description: gating judges each call by its tool, its path and its
                  arguments. Unset, the mode decides.
                nullable: true
                properties:
                  default:
                    description: |-
                      default is the action for a call that no rule matches. Unset, permissions.mode decides, as it
                      does without gating. For run_command, a commands block decides in place of the mode.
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
                        categories:
                          description: categories covers the tools of any of these
                            kinds. With tools, a call must meet both.
                          items:
                            description: Category is the kind of thing that a tool
                              does.
                            enum:
                            - read
                            - write
                            - execute
                            - network
                            - mcp
                            - custom
                            type: string
                          nullable: true
                          type: array
                          x-kubernetes-list-type: atomic
                        inside:
                          description: |-
                            inside matches only a path that is, or lies in, one of these. They are relative to the
                            workspace and compared by whole components; "." is all of it. A path that is missing, absolute
                            or holds ".." is inside none. A path is judged again where it really leads, and the stricter
                            verdict wins. An entry that holds a * is a glob, such as **/*.lock.
                          items:
                            type: string
                          nullable: true
                          type: array
                          x-kubernetes-list-type: atomic
                        message:
                          description: |-
                            message is what the model is told, in place of the standard text, when the call is refused.
                            If the rule asks for approval, the approver sees it too.
                          nullable: true
                          type: string
                        name:
                          description: |-
                            name is what verdicts, Approvals, journals and metrics call the rule, in place of its index. It is
                            unique in the policy, and a label value that is no number, such as no-ci-edits.
                          nullable: true
                          type: string
                        outside:
                          description: |-
                            outside matches only a path that lies in none of these paths or globs. A path that is missing, absolute or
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
                          description: |-
                            tools are the exact names of the tools that the rule covers, or SERVER__* for all of an MCP
                            server's. Required, unless categories is given.
                          items:
                            type: string
                          nullable: true
                          type: array
                          x-kubernetes-list-type: atomic
                        when:
                          description: |-
                            when is a CEL condition over tool, args and deps, such as has(args.rows) && args.rows > 1000.
                            If it fails to evaluate, or costs too much, the call is blocked.
                          nullable: true
                          type: string
                      required:
                      - action
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-preserve-unknown-fields: true
              namespaceSelector:
                description: namespaceSelector selects namespaces by their labels.
                  Unset, it selects all.
                nullable: true
                properties:
                  matchExpressions:
                    description: matchExpressions selects the namespaces that meet
                      all of these requirements.
                    items:
                      description: LabelRequirement is a condition on one label.
                      properties:
                        key:
                          description: key is the label's key.
                          type: string
                        operator:
                          description: operator is In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: values are what In and NotIn compare the label's
                            value with.
                          items:
                            type: string
                          nullable: true
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: matchLabels selects the namespaces that have all
                      of these labels.
                    nullable: true
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              network:
                description: |-
                  network lists the hosts that processes and fetch_url may reach. Unset, there are none; in a
                  ClusterToolPolicy, unset restricts nothing.
                nullable: true
                properties:
                  allow:
                    description: |-
                      allow lists the hosts. In a ClusterToolPolicy it grants nothing, and only bounds what a
                      ToolPolicy grants.
                    items:
                      description: HostRule allows connections to a host.
                      properties:
                        approvedOnly:
                          description: |-
                            approvedOnly opens the host only to a call that a person approved, so that an install reaches it
                            and a test run does not.
                          nullable: true
                          type: boolean
                        credential:
                          description: |-
                            credential is added by the proxy to each request that the rule covers. The host must be exact. Tools never
                            see it. One that is added to the policy later applies from a run's next pod; until then its host
                            is refused. Not in a ClusterToolPolicy.
                          nullable: true
                          properties:
                            approvedOnly:
                              description: approvedOnly adds it only during a call
                                that a person approved. Other calls reach the host
                                without it.
                              nullable: true
                              type: boolean
                            header:
                              description: header sends it as the whole value of this
                                header, such as X-API-Key.
                              nullable: true
                              type: string
                            secretRef:
                              description: secretRef selects the secret, in the run's
                                namespace.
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
                              x-kubernetes-preserve-unknown-fields: true
                            username:
                              description: username sends it as the password of HTTP
                                basic authentication, as git servers want it.
                              nullable: true
                              type: string
                          required:
                          - secretRef
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        host:
                          description: |-
                            host is a name, an IP address, "*.example.com" for all names below a domain, or "*". A wildcard
                            reaches only public addresses. An exact name also reaches private ones, such as a Service's.
                            Loopback and link-local addresses must be written out. Cloud metadata is never reached.
                          type: string
                        methods:
                          description: |-
                            methods narrows a rule with a credential to these HTTP methods, such as [GET, HEAD]. A request that no
                            rule for this exact host covers is refused. Unset, any method is covered. It cannot be empty.
                          items:
                            type: string
                          nullable: true
                          type: array
                          x-kubernetes-list-type: atomic
                        pathPrefixes:
                          description: |-
                            pathPrefixes narrows a rule with a credential to these paths and all below them, by whole segments:
                            /repos/a does not cover /repos/ab. Of several rules for one host, that with the longest prefix decides.
                            Unset, any path is covered. It cannot be empty.
                          items:
                            type: string
                          nullable: true
                          type: array
                          x-kubernetes-list-type: atomic
                        ports:
                          description: ports are the TCP ports. Defaults to [443].
                          items:
                            format: int64
                            type: integer
                          nullable: true
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - host
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-preserve-unknown-fields: true
              permissions:
                description: permissions judges tools by their names, and holds the
                  mode.
                nullable: true
                properties:
                  allow:
                    description: allow, with allowPrefixes, lists the only tools that
                      exist. It gives no verdict on their calls.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  allowPrefixes:
                    description: allowPrefixes is like allow, for the tools whose
                      names start with one of these.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  approvalRequired:
                    description: approvalRequired lists tools whose calls wait for
                      a person even where a rule allows them.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  deny:
                    description: deny lists tools that do not exist, whatever allow
                      says.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  denyPrefixes:
                    description: denyPrefixes is like deny, for the tools whose names
                      start with one of these.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  mode:
                    description: |-
                      mode decides where neither gating nor commands gives a verdict: default allows reading and asks for the
                      rest, and permissive allows all. strict asks for every call that is not blocked, whatever the
                      rules allow. Defaults to default; in a ClusterToolPolicy, to permissive.
                    enum:
                    - default
                    - permissive
                    - strict
                    nullable: true
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              profile:
                description: |-
                  profile selects the built-in tools that exist; the model is shown no others. readonly has the
                  tools that read; secure adds those that write, and run_python; coding adds run_command; full
                  has them all. Defaults to secure; in a ClusterToolPolicy, to full.
                enum:
                - readonly
                - secure
                - coding
                - full
                nullable: true
                type: string
              publishing:
                description: |-
                  publishing judges the change that a run would push as its pull request. Unset, a person is asked; in a
                  ClusterToolPolicy, unset restricts nothing.
                nullable: true
                properties:
                  action:
                    description: action is allow, approve or block. Defaults to approve;
                      in a ClusterToolPolicy, to allow.
                    enum:
                    - allow
                    - approve
                    - block
                    nullable: true
                    type: string
                  protected:
                    description: |-
                      protected lists globs of the paths whose change always asks. It replaces the default list, which covers
                      the files that configure CI or git, name owners or instruct agents.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-preserve-unknown-fields: true
              runs:
                description: runs bounds the AgentRuns that may be created.
                nullable: true
                properties:
                  baseURLs:
                    description: |-
                      baseURLs lists the allowed model servers, such as https://*.example.com/*. A "*" stands for any
                      text within the host, or within the path. A run that gives no baseURL is judged by its
                      provider's own address.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  forges:
                    description: |-
                      forges lists where runs may open pull requests, written as baseURLs are. It must allow workspace.git.url,
                      and outputs.pullRequest.apiURL if that is set. It also holds for runs that have started.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  gitURLs:
                    description: gitURLs lists the allowed values of workspace.git.url,
                      written as baseURLs are.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  harnessImages:
                    description: harnessImages lists the allowed values of harness.image,
                      written as images are. If it is unset, images holds for them
                      too.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  harnesses:
                    description: harnesses lists the allowed values of harness.name,
                      such as codex. A run without a harness is always allowed.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  headers:
                    description: |-
                      headers lists the allowed names in model.headers, in any letter case. A "*" stands for any text.
                      Some gateways take another server or model from a header, so where models or baseURLs is set, an
                      unset list allows none.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  images:
                    description: |-
                      images lists the allowed values of toolbox.image, such as registry.example.com/agents/*. A "*"
                      stands for any text, but in the registry's name not for a "/". The default image is always allowed.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  limits:
                    description: |-
                      limits are ceilings. A run that asks for more is refused, and one that sets no limit is held to
                      the ceiling where that is below the default.
                    nullable: true
                    properties:
                      activeTime:
                        description: activeTime is the ceiling on limits.activeTime,
                          such as 2h.
                        nullable: true
                        pattern: ^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$
                        type: string
                      cost:
                        description: |-
                          cost is the ceiling on limits.cost, in US dollars, such as "5". A run whose cost cannot be counted
                          is refused, and so is one whose own price is below the installation's.
                        maxLength: 22
                        nullable: true
                        pattern: ^[0-9]{1,9}([.][0-9]{1,12})?$
                        type: string
                      tokens:
                        description: tokens is the ceiling on limits.tokens.
                        format: int64
                        nullable: true
                        type: integer
                      turns:
                        description: turns is the ceiling on limits.turns.
                        format: int64
                        nullable: true
                        type: integer
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  mcpURLs:
                    description: |-
                      mcpURLs lists the allowed urls of a ToolPolicy's mcpServers, written as baseURLs are. It also
                      holds for runs that have started: a server that is not listed is not used.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  models:
                    description: |-
                      models lists the allowed model names, such as openai:gpt-*. A "*" stands for any text.
                      It and baseURLs hold for fallbackModels too.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  outputEndpoints:
                    description: outputEndpoints lists the allowed values of outputs.s3.endpoint,
                      written as baseURLs are.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-preserve-unknown-fields: true
              sandbox:
                description: sandbox says what processes may write and cannot read.
                nullable: true
                properties:
                  backends:
                    description: |-
                      backends lists what may confine the run, the preferred one first. Bubblewrap needs a node on
                      which it was proved to work. Landlock needs nothing on the node, and grants less. Defaults to
                      [Bubblewrap, Landlock].
                    items:
                      description: Sandbox is a way to confine processes.
                      enum:
                      - Bubblewrap
                      - Landlock
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  hidden:
                    description: |-
                      hidden lists globs, relative to the workspace, of what neither a process nor a file tool can
                      read, such as **/.env. A directory is hidden with all that it holds. An entry that starts with !
                      is an exception to those before it in this list, as in .gitignore.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  writable:
                    description: |-
                      writable lists the directories that a process may write without approval, beside /tmp and its
                      home. Unset, they are where write_file is allowed without asking. The inside directories of
                      rules that block write_file stay read-only. In a ClusterToolPolicy it grants nothing, and only
                      bounds what a ToolPolicy grants. An entry that holds a * is a glob, and grants its existing matches.
                    items:
                      type: string
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
                    deps:
                      description: deps stands for the run's deps.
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
