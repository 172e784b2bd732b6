package v1alpha1

// Commands judges what is inside a bash command. Each simple command gets the action of its first
// matching rule, and the strictest wins. A rule that allows matches only what is certain; one that
// asks or blocks also matches what is merely possible, as `git $X` may be a push.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Commands struct {
	// default is the action for a command that no rule matches.
	// +required
	Default Action `json:"default"`

	// unparseable is the action for what cannot be known, such as a syntax error, eval or a computed
	// program name, unless default is stricter. Defaults to approve; required in a ClusterToolPolicy.
	// +optional
	// +nullable
	Unparseable Action `json:"unparseable,omitempty"`

	// rules are tried in order for each simple command.
	// +optional
	// +nullable
	// +listType=atomic
	Rules []CommandRule `json:"rules,omitempty"`
}

// CommandRule gives an action to the simple commands that meet all of its conditions.
//
// +kubebuilder:pruning:PreserveUnknownFields
type CommandRule struct {
	// name is what verdicts, Approvals, journals and metrics call the rule, in place of its index. It is
	// unique in the policy, and a label value that is no number, such as no-push.
	// +optional
	// +nullable
	Name string `json:"name,omitempty"`

	// commands are names of programs, or paths in the workspace such as ./gradlew, or globs of either
	// such as mkfs.* and scripts/*.sh. A name also covers the module in python -m NAME, and a path the
	// file in bash PATH or source PATH. An allow for a name does not cover ./NAME.
	// +optional
	// +nullable
	// +listType=atomic
	Commands []string `json:"commands,omitzero"`

	// subcommands match the first operands, past global options. An entry may be several words, such
	// as "pr view". In a word, * stands for any characters. Aliases match too, such as npm's i for
	// install. For make, mvn, gradle and their like, each goal gets its own rule and the strictest decides.
	// +optional
	// +nullable
	// +listType=atomic
	Subcommands []string `json:"subcommands,omitzero"`

	// flagsAny matches a command with any of these flags. -rf holds -r and -f, and --x=y holds --x.
	// A block or an approve also holds for a well-known program's other spellings, such as -f for --force.
	// +optional
	// +nullable
	// +listType=atomic
	FlagsAny []string `json:"flagsAny,omitzero"`

	// effectsAny matches a command with any of these effects. A dry run has none.
	// +optional
	// +nullable
	// +listType=atomic
	EffectsAny []Effect `json:"effectsAny,omitzero"`

	// readOnly, which can only be true, matches a known program used in a way that only reads, such as
	// sed -n or git log.
	// +optional
	// +nullable
	ReadOnly *bool `json:"readOnly,omitempty"`

	// action is allow (run the call), approve (ask a person) or block (refuse).
	// +required
	Action Action `json:"action"`

	// message is what the model is told, in place of the standard text, when the call is refused.
	// +optional
	// +nullable
	Message string `json:"message,omitempty"`
}

// Effect is something that a command does: delete (files), discard (uncommitted work), forcePush,
// overwrite (mv, cp, tee, sed -i), permissions, privileged, disk, network, script (it runs code that
// the policy cannot see, which implies no other effect), or outside (a file tool such as rm or mkdir
// is aimed at a path that is in neither the workspace nor /tmp).
// +kubebuilder:validation:Enum=delete;discard;forcePush;overwrite;permissions;privileged;disk;network;script;outside
type Effect string
