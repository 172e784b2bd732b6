package policy_test

import (
	"encoding/json"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy"
)

// An outcome checks what a fixed policy does.
type outcome func(*policy.Gate)

func judges(call policy.Call, want any) outcome {
	return func(g *policy.Gate) { Expect(g.Judge(call).Action).To(Equal(want)) }
}

func blocks(command string) outcome { return judges(run(command), block) }

func letsWrite(dir string) outcome {
	return func(g *policy.Gate) { Expect(writableList.matches(g, dir)).To(BeTrue()) }
}

func reaches(host string, port int) outcome {
	return func(g *policy.Gate) { Expect(g.Route(host, port, nil).Refusal).To(BeEmpty()) }
}

func offers(name string) outcome {
	return func(g *policy.Gate) { Expect(lacksTool(g, name)).To(BeFalse()) }
}

func hasCredential(g *policy.Gate) { Expect(g.Credentials()).To(HaveLen(1)) }

func asksOf(users ...string) outcome {
	return func(g *policy.Gate) {
		for _, user := range users {
			Expect(userList.matches(g, user)).To(BeTrue())
		}
	}
}

func commandRules(list string) string {
	return "{profile: coding, commands: {default: allow, rules: [" + list + "]}}"
}

// allowing returns a spec that allows some commands, with HERE for more of its keys.
func allowing(conditions string) string {
	return "{profile: coding, commands: {default: approve, rules: [{" + conditions + ", action: allow}]}, HERE}"
}

const (
	secretRef = "secretRef: {name: s, key: k}"
	anyPlace  = "HERE"
)

var (
	readsA, writesA = on("read_file", "a/b"), on("write_file", "a/b")

	gatingRule  = rules("{HERE}")
	commandRule = commandRules("{HERE}")
	customTool  = "{customTools: [{HERE}]}"
	mcpServer   = "{mcpServers: [{HERE}]}"
	hostRule    = "{network: {allow: [HERE]}}"
)

func followAdvice(cluster bool) func(spec, mistake, advice, fixed string, check outcome) {
	return func(spec, mistake, advice, fixed string, check outcome) {
		l := list{spec: spec, cluster: cluster}
		p, errs := policy.Admit(l.with(mistake), nil)
		if len(errs) > 0 {
			Expect(errs).To(ConsistOf(MatchError(ContainSubstring(advice))))
		} else {
			Expect(p.Warnings).To(ConsistOf(ContainSubstring(advice)))
		}
		p, errs = policy.Admit(l.with(fixed), nil)
		Expect(errs).To(BeEmpty())
		Expect(p.Warnings).To(BeEmpty())
		check(gateOf(false, p))
	}
}

func byAdvice(_, mistake, advice, _ string, _ outcome) string {
	return strconv.Quote(advice) + " for " + mistake
}

var _ = DescribeTable("Following the advice fixes a ToolPolicy", followAdvice(false), byAdvice,
	// The shape.
	Entry(nil, anyPlace, "{}\nprofile: coding", "indented under spec", "{profile: coding}", offers("run_command")),
	Entry(nil, anyPlace, "{profil: coding}", `did you mean "profile"?`, "{profile: coding}", offers("run_command")),
	Entry(nil, anyPlace, "{profile: codin}", `did you mean "coding"?`, "{profile: coding}", offers("run_command")),
	Entry(nil, anyPlace, "{profile: null}", "give it one, or remove it", "{}", offers("write_file")),
	Entry(nil, anyPlace, `{profile: ""}`, "give it a value, or remove it", "{profile: coding}", offers("run_command")),
	Entry(nil, flagList.spec, "-9", "put it in quotes", `"-9"`, blocks("kill -9 1")),
	Entry(nil, programList.spec, "yes", "put it in quotes", `"yes"`, blocks("yes")),
	Entry(nil, hiddenList.spec, "{a,b}", "in quotes if it holds brackets, braces", `"{a,b}"`, judges(readsA, block)),
	Entry(nil, "\n sandbox:\n  hidden:\n  - HERE", "#a#", `starts with "!" or "#" in quotes`, `"#a#"`, judges(on("read_file", "#a#"), block)),
	Entry(nil, "\n sandbox:\n  hidden:\n  - '**/.env*'\n  - HERE", "!**/.env.example", `starts with "!" or "#" in quotes`, `"!**/.env.example"`,
		judges(on("read_file", ".env.example"), allow)),
	Entry(nil, commandRules("{commands: [rm], action: block, message: HERE}"), "Stop, and ask", "holds a comma in quotes", `"Stop, and ask"`, blocks("rm a")),
	Entry(nil, "{sandbox: {hidden: HERE}}", "a", "put the entries in brackets", "[a]", judges(readsA, block)),

	// Gating.
	Entry(nil, gatingRule, "action: block", "list the tools that the rule covers, or give categories", "action: block, categories: [read]", judges(readsA, block)),
	Entry(nil, gatingRule, "tools: [read_file]", "give allow, approve or block", "tools: [read_file], action: block", judges(readsA, block)),
	Entry(nil, gatingRule, "tools: ['read_*'], action: block", "use categories in a rule", "categories: [read], action: block", judges(readsA, block)),
	Entry(nil, gatingRule, "tools: [read_file], categories: [write], action: block", "must meet both", "tools: [read_file], action: block", judges(readsA, block)),
	Entry(nil, insideList.spec, "", "add to it, or remove it", "a", judges(readsA, block)),
	Entry(nil, insideList.spec, "c/../a", "name the place directly", "a", judges(readsA, block)),
	Entry(nil, hiddenList.spec, "/home/ann/project/a", "name a place relative to the workspace", "a", judges(readsA, block)),
	Entry(nil, rules("{tools: [read_file], action: block, HERE}"), "inside: ['!c']", `put "c" in outside`, "outside: [c]", judges(readsA, block)),
	Entry(nil, rules("{tools: [read_file], action: block, HERE}"), "pathArg: path", "without inside or outside", "pathArg: path, inside: [a]", judges(readsA, block)),
	Entry(nil, rules("{tools: [read_file], action: block, inside: [a], HERE}"), "pathArg: path, path_arg: path", "give only one", "pathArg: path", judges(readsA, block)),
	Entry(nil, rules("{tools: [read_file], action: block, when: HERE}"), "tool", "must give true or false", `"tool == 'read_file'"`, judges(readsA, block)),

	// The names of rules.
	Entry(nil, rules("{tools: [read_file], action: block, name: HERE}"), "No CI edits", "such as no-ci-edits", "no-ci-edits", judges(readsA, block)),
	Entry(nil, rules("{tools: [read_file], action: block, name: HERE}"), "'1'", "add a letter", "r1", judges(readsA, block)),
	Entry(nil, rules("{tools: [write_file], action: block, name: a}, {tools: [read_file], action: block, name: HERE}"), "a", "give each rule its own", "b", judges(readsA, block)),

	// Permissions.
	Entry(nil, "{permissions: {HERE}}", "deny: ['read_*']", "or denyPrefixes", "denyPrefixes: [read_]", judges(readsA, block)),
	Entry(nil, "{permissions: {HERE}}", "denyPrefixes: ['read_*']", `such as read_, with no "*"`, "denyPrefixes: [read_]", judges(readsA, block)),
	Entry(nil, "{permissions: {HERE}}", "allow: []", "remove it to keep the profile's tools", "", offers("read_file")),
	Entry(nil, "{permissions: {HERE}}", "allow: ['!write_file']", "list only the tools that are meant", "allow: [read_file]", judges(writesA, block)),
	Entry(nil, anyPlace, "{permissions: {deny: ['Read(./a/**)']}}", `put "a/**" in sandbox.hidden`, `{sandbox: {hidden: ["a/**"]}}`, judges(readsA, block)),
	Entry(nil, anyPlace, "{permissions: {deny: ['Edit(a)']}}", `write a rule with categories: [write], inside: ["a"]`,
		rules(`{categories: [write], inside: ["a"], action: block}`), judges(writesA, block)),
	Entry(nil, anyPlace, "{permissions: {allow: ['WebFetch(domain:pypi.org)']}}", `as in host: "pypi.org"`, `{network: {allow: [{host: "pypi.org"}]}}`, reaches("pypi.org", 443)),

	// Commands.
	Entry(nil, "{profile: coding, commands: {HERE}}", "", "write allow, approve or block", "default: block", blocks("rm a")),
	Entry(nil, "{commands: {default: block}, HERE}", "", "run_command needs coding", "profile: coding", offers("read_file")),
	Entry(nil, programList.spec, "'r[m'", "close each [ with ]", "'r[m]'", blocks("rm a")),
	Entry(nil, programList.spec, "/bin/rm", `"rm"`, "rm", blocks("/bin/rm a")),
	Entry(nil, gitVerbs.spec, "' '", "such as push", "push", blocks("git push")),
	Entry(nil, commandRule, "commands: [git], subcommands: [git], action: block", "remove subcommands", "commands: [git], action: block", blocks("git push")),
	Entry(nil, commandRule, "subcommands: [--force], action: block", "put the flag in flagsAny", "flagsAny: [--force], action: block", blocks("git push --force")),
	Entry(nil, flagList.spec, "'--'", "such as -f or --force", "-f", blocks("rm -f a")),
	Entry(nil, flagList.spec, "'--force*'", "list each flag", "--force, --force-with-lease", blocks("git push --force-with-lease")),
	Entry(nil, commandRule, "effectsAny: [delet], action: block", `did you mean "delete"?`, "effectsAny: [delete], action: block", blocks("rm a")),
	Entry(nil, commandRule, "readOnly: false, action: block", "match what writes with effectsAny", "effectsAny: [delete], action: block", blocks("rm a")),
	Entry(nil, commandRule, "action: block", "add one, or use default", "commands: [rm], action: block", blocks("rm a")),
	Entry(nil, commandRules(anyPlace), "{readOnly: true, effectsAny: [delete], action: block}", "use two rules",
		"{readOnly: true, action: block}, {effectsAny: [delete], action: block}", blocks("rm a")),
	Entry(nil, commandRules(anyPlace), "{commands: [git], action: approve}, {commands: [git], subcommands: [push], action: block}", "move it up",
		"{commands: [git], subcommands: [push], action: block}, {commands: [git], action: approve}", blocks("git push")),
	Entry(nil, commandRules(anyPlace), "{commands: [git], subcommands: ['!status'], action: block}", "a rule of its own, before this one",
		"{commands: [git], subcommands: [status], action: allow}, {commands: [git], action: block}", judges(run("git status"), allow)),

	// The sandbox.
	Entry(nil, hiddenList.spec, "'*.pem'", "write **/*.pem", "'**/*.pem'", judges(on("read_file", "a/b.pem"), block)),
	Entry(nil, hiddenList.spec, "'keys/*.{pem'", "keys/*.{pem,key}", "'keys/*.{pem,key}'", judges(on("read_file", "keys/a.pem"), block)),
	Entry(nil, insideList.spec, "'src/**.go'", `write "src/**/*.go"`, "'src/**/*.go'", judges(on("read_file", "src/a/b.go"), block)),
	Entry(nil, hiddenList.spec, "'a/!(b)'", `write "a/*", and exempt "a/b" with "!"`, "'a/*', '!a/b'", judges(readsA, allow)),
	Entry(nil, insideList.spec, "'*.lock'", "write **/*.lock", "'**/*.lock'", judges(on("read_file", "a/b.lock"), block)),
	Entry(nil, insideList.spec, "'**/*.{pb.go'", "src/**/*.{pb.go,gen.ts}", "'src/**/*.{pb.go,gen.ts}'", judges(on("read_file", "src/a.pb.go"), block)),
	Entry(nil, hiddenList.spec, "a, '!a/b'", `hide "a/*" instead`, "'a/*', '!a/b'", judges(readsA, allow)),
	Entry(nil, hiddenList.spec, "'!a/b'", "put it after an entry", "'a/*', '!a/b'", judges(readsA, allow)),
	Entry(nil, hiddenList.spec, "'a/*', '!a/b', '**/b'", "move it to the end", "'a/*', '**/b', '!a/b'", judges(readsA, allow)),
	Entry(nil, hiddenList.spec, "'config/*', '!config/*/'", `as in "!config/public"`, "'config/*', '!config/public'", judges(on("read_file", "config/public/a"), allow)),
	Entry(nil, hiddenList.spec, "'**/.env*', '!'", `such as "!**/.env.example"`, "'**/.env*', '!**/.env.example'", judges(on("read_file", ".env.example"), allow)),
	Entry(nil, writableList.spec, "'out/*'", `write "out"`, "out", letsWrite("out")),
	Entry(nil, anyPlace, "{sandbox: {writable: [., '!a']}}", `gating rule that has inside: ["a"]`,
		"{sandbox: {writable: [.]}, gating: {rules: [{tools: [write_file], inside: [a], action: block}]}}",
		outcome(func(g *policy.Gate) { Expect(writableList.matches(g, "a")).To(BeFalse()) })),
	Entry(nil, allowing("commands: [git], subcommands: [commit]"), "sandbox: {writable: [src]}", `allows git commit, but .git is read-only to a process that nobody approved; list ".git" in sandbox.writable`,
		"sandbox: {writable: [src, .git]}", letsWrite(".git")),
	Entry(nil, allowing("commands: [git], subcommands: [add]"), "gating: {default: allow, rules: [{categories: [write], inside: [.git, .github], action: block}]}", "take .git out of that rule",
		"gating: {default: allow, rules: [{categories: [write], inside: [.github], action: block}]}", letsWrite(".")),
	Entry(nil, allowing("commands: [git], subcommands: [add]"), "sandbox: {writable: [.], hidden: [.git]}", "take it out of sandbox.hidden", "sandbox: {writable: [.]}", letsWrite(".")),
	Entry(nil, allowing("commands: [mkdir, cp]"), "", `list directories in sandbox.writable, or "." for all`, "sandbox: {writable: [.]}", letsWrite(".")),
	Entry(nil, allowing("commands: [sed]"), "", "allows sed -i, but the whole workspace is read-only", "sandbox: {writable: [src]}", letsWrite("src")),
	Entry(nil, allowing("commands: [pip], subcommands: [install]"), "", "allows pip install, but processes have no network; list the hosts that it needs in network.allow",
		"network: {allow: [{host: pypi.org}]}", reaches("pypi.org", 443)),
	Entry(nil, allowing("commands: [curl]"), "network: {allow: []}", "allows curl, but processes have no network", "network: {allow: [{host: pypi.org}]}", reaches("pypi.org", 443)),

	// The network.
	Entry(nil, hostRule, "{host: 'a.test:8443'}", `write host: "a.test", ports: [8443]`, `{host: "a.test", ports: [8443]}`, reaches("a.test", 8443)),
	Entry(nil, hostRule, "{host: 'a.test, b.test'}", `a rule for each of "a.test", "b.test"`, "{host: a.test}, {host: b.test}", reaches("b.test", 443)),
	Entry(nil, hostRule, "{host: '!a.test'}", "list only the hosts that may be reached", "{host: b.test}", reaches("b.test", 443)),
	Entry(nil, hostRule, "{host: 'a.*.test'}", `"*.DOMAIN"`, "{host: '*.test'}", reaches("a.b.test", 443)),
	Entry(nil, hostRule, "{host: a.test, ports: [0]}", "from 1 to 65535", "{host: a.test, ports: [1]}", reaches("a.test", 1)),
	Entry(nil, hostRule, "{host: '*.test', credential: {"+secretRef+"}}", "give the exact host a rule of its own",
		"{host: '*.test'}, {host: a.test, credential: {"+secretRef+"}}", outcome(hasCredential)),
	Entry(nil, "{network: {allow: [{host: a.test, credential: {HERE}}]}}", "secretRef: {name: s}", "the name and a key", secretRef, outcome(hasCredential)),
	Entry(nil, "{network: {allow: [{host: a.test, credential: {"+secretRef+", HERE}}]}}", "username: u, header: H", "give one of them", "username: u", outcome(hasCredential)),
	Entry(nil, "{network: {allow: [{host: a.test, credential: {"+secretRef+", HERE}}]}}", "header: API Key", "such as X-API-Key", "header: X-API-Key", outcome(hasCredential)),

	// Approvals.
	Entry(nil, userList.spec, "", "list users or groups", "ann", asksOf("ann")),
	Entry(nil, userList.spec, "'!bo'", "list only those who may approve", "ann", asksOf("ann")),
	Entry(nil, "{approvals: {approvers: {HERE}}}", "users: ['*@example.com']", "name a group instead", "groups: [staff]",
		outcome(func(g *policy.Gate) {
			Expect(g.JudgeForRun(writesA).Questions[0].Approvers.Groups).To(ConsistOf("staff"))
		})),
	Entry(nil, "{approvals: {timeout: HERE}}", "0s", "such as 90s", "90s", outcome(func(g *policy.Gate) { Expect(g.ApprovalTimeout().Seconds()).To(BeEquivalentTo(90)) })),

	// Custom tools and MCP servers.
	Entry(nil, customTool, "name: a, command: [x]", "tell the model what the tool does", "name: a, command: [x], description: d", offers("a")),
	Entry(nil, customTool, "name: a, description: d", "such as [python3, tools/lookup.py]", "name: a, description: d, command: [python3, tools/lookup.py]", offers("a")),
	Entry(nil, "{customTools: [{description: d, command: [x], HERE}]}", "name: bash", "choose a new one", "name: a", offers("a")),
	Entry(nil, "{customTools: [{description: d, command: [x], HERE}]}", "name: a.b", `digits, "_" or "-"`, "name: a_b", offers("a_b")),
	Entry(nil, "{customTools: [{description: d, command: [x], name: a, HERE}]}", "timeoutSeconds: 0", "from 1 to 3600", "timeoutSeconds: 3600", offers("a")),
	Entry(nil, "{customTools: [{description: d, command: [x], name: a, HERE}]}", "parameters: {}", "type: object", "parameters: {type: object}", offers("a")),
	Entry(nil, mcpServer, "name: s", "give the server's url, or the command", "name: s, command: [x]", offers("s__t")),
	Entry(nil, mcpServer, "name: s_, command: [x]", `a last "_"`, "name: s, command: [x]", offers("s__t")),
	Entry(nil, mcpServer, "name: s, command: [x], url: 'https://a.test'", "give one of them", "name: s, command: [x]", offers("s__t")),
	Entry(nil, mcpServer, "name: s, url: a.test", "such as https://mcp.example.com/mcp", "name: s, url: 'https://mcp.example.com/mcp'", offers("s__t")),
	Entry(nil, mcpServer, "name: s, url: 'https://a.test', env: {A: b}", "remove it", "name: s, url: 'https://a.test'", offers("s__t")),
	Entry(nil, mcpServer, "name: s, url: 'https://u:p@a.test'", "give credential", "name: s, url: 'https://a.test', credential: {"+secretRef+"}", outcome(hasCredential)),
	Entry(nil, "{mcpServers: [{name: s, command: [x]HERE}", ", credential: {"+secretRef+"}}]", "in network.allow",
		"}], network: {allow: [{host: a.test, credential: {"+secretRef+"}}]}", outcome(hasCredential)),
	Entry(nil, "{mcpServers: [{name: s, url: 'https://a.test', credential: {"+secretRef+"HERE}", ", approvedOnly: true}}]", "put s__* in permissions.approvalRequired",
		"}}], permissions: {mode: permissive, approvalRequired: ['s__*']}", judges(policy.Call{Tool: "s__t"}, approve)),
	Entry(nil, denyList.spec, "hob__merge", `did you mean "hub"?`, "hub__merge", judges(policy.Call{Tool: "hub__merge"}, block)),

	// What only has to be taken out.
	Entry(nil, programList.spec, "rm, '# no deleting'", "remove it", "rm", blocks("rm a")),
	Entry(nil, hiddenList.spec, "a, /etc/passwd", "or remove it", "a", judges(readsA, block)),
	Entry(nil, hostRule, "{host: a.test}, {host: 169.254.169.254}", "never reached; remove it", "{host: a.test}", reaches("a.test", 443)),
	Entry(nil, "{mcpServers: [{name: s, command: [x]}, HERE]}", "{name: m, url: 'http://169.254.169.254'}", "never reached; remove it", "", offers("s__t")),
	Entry(nil, "{customTools: [{name: a, description: d, command: [HERE]}]}", `"x\0"`, "NUL character; remove it", "x", offers("a")),
	Entry(nil, "{mcpServers: [{name: s, command: [x], env: {HERE}}]}", `A: "b\0"`, "no NUL character", "A: b", offers("s__t")),
	Entry(nil, "{approvals: {HERE}}", "approvers: {}", "or remove it", "", judges(writesA, approve)),
	Entry(nil, rules("{tools: [read_file], action: block, HERE}"), "inside: []", "or remove it", "", judges(readsA, block)),
	Entry(nil, commandRules("{commands: [git], action: block}, HERE"), "{commands: [git], action: allow}", "or remove it", "", blocks("git push")),
	Entry(nil, "{HERE}", "candidateFor: {name: coding}", "or remove it", "", offers("read_file")),

	// Tests.
	Entry(nil, "{tests: [{expect: allow, HERE}]}", "", "name the tool", "tool: read_file", judges(readsA, allow)),
	Entry(nil, "{tests: [{expect: allow, tool: read_file, args: HERE}]}", "[a]", "such as {path: out/a.txt}", "{path: out/a.txt}", judges(readsA, allow)),
	Entry(nil, "{profile: readonly, tests: [{expect: block, tool: HERE}]}", "wirte_file", `did you mean "write_file"?`, "write_file", judges(writesA, block)),
	Entry(nil, "{tests: [{tool: write_file, args: {path: a}, expect: allow}], HERE}", "", "set gating.default: allow", "gating: {default: allow}", judges(writesA, allow)),
)

var _ = DescribeTable("Following the advice fixes a ClusterToolPolicy", followAdvice(true), byAdvice,
	Entry(nil, "{commands: {default: allow, HERE}}", "", "write allow, approve or block", "unparseable: block", offers("read_file")),
	Entry(nil, ruleTools.spec, "read_fil", `did you mean "read_file"?`, "read_file", judges(readsA, block)),
	Entry(nil, modelList.spec, "'!openai:*'", "list only what is allowed", "'anthropic:*'",
		outcome(func(g *policy.Gate) { Expect(modelList.matches(g, "openai:a")).To(BeFalse()) })),
	Entry(nil, urlList.spec, "example.com", "such as https://*.example.com/*", "'https://*.example.com/*'",
		outcome(func(g *policy.Gate) { Expect(g.AllowsGitURL("https://git.example.com/a")).To(BeTrue()) })),
)

var _ = DescribeTable("A policy loads at the limit that the message gives",
	func(spec func(n int) string, limit int, advice string) {
		Expect(refusalOf(object(spec(limit + 1)))).To(ContainSubstring(advice, limit))
		Expect(policy.Admit(object(spec(limit)), nil)).NotTo(BeNil())
	},
	Entry("entries", repeated("{sandbox: {hidden: [HERE]}}", "a#"), 1000, "at most %d"),
	Entry("custom tools", repeated("{customTools: [HERE]}", "{name: t#, description: d, command: [x]}"), 100, "at most %d"),
	Entry("a condition", func(n int) string {
		return rules(`{tools: [read_file], action: block, when: "tool == '` + strings.Repeat("a", n-len("tool == ''")) + `'"}`)
	}, 8192, "at most %d"),
	Entry("a spec", func(n int) string {
		const around = `{"gating":{"default":"allow","rules":[{"action":"block","message":"","tools":["read_file"]}]}}`
		return rules("{tools: [read_file], action: block, message: " + strings.Repeat("a", n-len(around)) + "}")
	}, policy.MaxBytes, "at most %d"),
)

// repeated returns specs with n copies of an item, each with its number in place of "#".
func repeated(spec, item string) func(n int) string {
	return func(n int) string {
		items := make([]string, n)
		for i := range items {
			items[i] = strings.Replace(item, "#", strconv.Itoa(i), 1)
		}
		return strings.Replace(spec, anyPlace, strings.Join(items, ", "), 1)
	}
}

var _ = It("takes tests that cost too much once their condition is simpler", func() {
	tested := func(when string) json.RawMessage {
		test := "{tool: read_file, args: {path: a, text: " + strings.Repeat("a", 9000) + "}, expect: block}"
		return object(repeated("{gating: {rules: [{tools: [read_file], action: block, when: '"+when+"'}]}, tests: [HERE]}", test)(30))
	}
	Expect(refusalOf(tested("args.text.contains(args.text)"))).To(HaveSuffix("simplify them"))
	Expect(policy.Admit(tested("has(args.text)"), nil)).NotTo(BeNil())
})

var _ = DescribeTable("A key of the other kind works where the message sends it",
	func(spec, kind string) {
		wrong, right := object(spec), clusterObject(spec)
		if kind == "ToolPolicy" {
			wrong, right = right, wrong
		}
		Expect(refusalOf(wrong)).To(And(HavePrefix("belongs in a "+kind), HaveSuffix("move it there")))
		Expect(policy.Admit(right, nil)).To(HaveField("Warnings", BeEmpty()))
	},
	Entry(nil, "{runs: {limits: {turns: 1}}}", "ClusterToolPolicy"),
	Entry(nil, "{mcpServers: [{name: s, command: [x]}]}", "ToolPolicy"),
	Entry(nil, "{network: {allow: [{host: a.test, credential: {"+secretRef+"}}]}}", "ToolPolicy"),
)

var _ = DescribeTable("An allow that the sandbox honours draws no warning",
	func(conditions, more string) {
		Expect(load(strings.Replace(allowing(conditions), anyPlace, more, 1)).Warnings).To(BeEmpty())
	},
	Entry(nil, "commands: [git], subcommands: [status, log]", ""),
	Entry(nil, "commands: [git, sed], readOnly: true", ""),
	Entry(nil, "commands: [npm], subcommands: [test]", ""),
	Entry(nil, "commands: [git], subcommands: [commit]", "gating: {default: allow}"),
	Entry(nil, "commands: [git], subcommands: [commit]", "sandbox: {writable: [repo/.git]}"),
	Entry(nil, "commands: [mkdir]", "permissions: {mode: strict}"),
)

var _ = DescribeTable("Following the advice fixes a candidate",
	func(mistake, advice string) {
		Expect(refusalOf(object(mistake))).To(ContainSubstring(advice))
		Expect(policy.Admit(object("{enforcement: Audit, candidateFor: {name: coding}}"), nil)).To(And(HaveField("Audit", true), HaveField("Warnings", BeEmpty())))
	},
	Entry(nil, "{candidateFor: {name: coding}}", "set enforcement: Audit"),
	Entry(nil, "{enforcement: Audit, candidateFor: {name: Coding}}", "such as coding"),
	Entry(nil, "{enforcement: Audit, candidateFor: {name: p}}", "give the candidate another"),
)
