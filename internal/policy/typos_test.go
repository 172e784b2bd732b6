package policy_test

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
)

// list is one of a policy's lists.
type list struct {
	// spec has HERE in place of the entries.
	spec    string
	cluster bool
	// matches reports whether the entries cover an example.
	matches func(g *policy.Gate, example string) bool
}

func (l list) with(entries string) json.RawMessage {
	spec := strings.Replace(l.spec, "HERE", entries, 1)
	if l.cluster {
		return clusterObject(spec)
	}
	return object(spec)
}

// covers expects the entries to load without a warning, and to match each example.
func (l list) covers(entries string, examples ...string) {
	GinkgoHelper()
	p, errs := policy.Admit(l.with(entries), nil)
	Expect(errs).To(BeEmpty(), entries)
	Expect(p.Warnings).To(BeEmpty(), entries)
	Expect(examples).NotTo(BeEmpty())
	for _, example := range examples {
		Expect(l.matches(gateOf(false, p), example)).To(BeTrue(), "%s should match %s", entries, example)
	}
}

func commandList(conditions string) list {
	return list{
		spec:    "{profile: coding, commands: {default: allow, rules: [{" + conditions + ", action: block}]}}",
		matches: func(g *policy.Gate, command string) bool { return g.Judge(run(command)).Action == block },
	}
}

func subcommandsOf(programs string) list {
	return commandList("commands: [" + programs + "], subcommands: [HERE]")
}

func runList(key string, spec func(example string) string) list {
	return list{spec: "{runs: {" + key + ": [HERE]}}", cluster: true, matches: func(g *policy.Gate, example string) bool {
		var run struct{ Spec v1alpha1.AgentRunSpec }
		Expect(json.Unmarshal(object(spec(strconv.Quote(example))), &run)).To(Succeed())
		refused, _ := g.CheckRun(&run.Spec, field.NewPath("spec"))
		return len(refused) == 0
	}}
}

func unreadable(g *policy.Gate, name string) bool {
	return g.Judge(on("read_file", name)).Action == block
}

func lacksTool(g *policy.Gate, name string) bool {
	return g.Judge(policy.Call{Tool: name}).Action == block
}

var (
	programList = commandList("commands: [HERE]")
	gitVerbs    = subcommandsOf("git")
	flagList    = commandList("flagsAny: [HERE]")
	hiddenList  = list{spec: "{sandbox: {hidden: [HERE]}}", matches: unreadable}
	insideList  = list{spec: rules("{tools: [read_file], action: block, inside: [HERE]}"), matches: unreadable}
	outsideList = list{spec: rules("{tools: [read_file], action: block, outside: [HERE]}"), matches: func(g *policy.Gate, name string) bool {
		return !unreadable(g, name)
	}}
	writableList = list{spec: "{sandbox: {writable: [HERE]}}", matches: func(g *policy.Gate, dir string) bool {
		for _, region := range g.Regions(false) {
			if region.Path == dir {
				return region.Access == "writable"
			}
		}
		return false
	}}
	denyList  = list{spec: "{profile: full, mcpServers: [{name: hub, command: [x]}], permissions: {deny: [HERE]}}", matches: lacksTool}
	ruleTools = list{spec: "{gating: {rules: [{tools: [HERE], action: block}]}}", cluster: true, matches: lacksTool}
	hostList  = list{spec: "{network: {allow: [{host: HERE}]}}", matches: func(g *policy.Gate, name string) bool {
		return g.Route(name, 443, nil).Refusal == ""
	}}
	userList = list{spec: "{approvals: {approvers: {users: [HERE]}}}", matches: func(g *policy.Gate, name string) bool {
		matches, _ := ContainElement(name).Match(g.JudgeForRun(on("write_file", "a")).Questions[0].Approvers.Users)
		return matches
	}}
	modelList  = runList("models", func(name string) string { return "{model: {name: " + name + "}}" })
	urlList    = runList("gitURLs", func(url string) string { return "{workspace: {git: {url: " + url + "}}}" })
	imageList  = runList("images", func(image string) string { return "{toolbox: {image: " + image + "}}" })
	headerList = runList("headers", func(name string) string { return "{model: {headers: [{name: " + name + "}]}}" })
)

// advised finds what a message says to write.
var advised = regexp.MustCompile(`(?:write|did you mean) (?:a rule with )?(.*?)(?:\?|, or ".*" if it is one name)?$`)

func adviceIn(message string) string {
	GinkgoHelper()
	Expect(message).To(MatchRegexp(advised.String()))
	return advised.FindStringSubmatch(message)[1]
}

func refusalOf(raw json.RawMessage) string {
	GinkgoHelper()
	_, errs := policy.Admit(raw, nil)
	Expect(errs).To(HaveLen(1))
	return errs[0].Detail
}

var _ = DescribeTable("An entry that can never match is refused, and the one that the message gives works",
	func(l list, entry, cause string, examples ...string) {
		message := refusalOf(l.with(strconv.Quote(entry)))
		Expect(message).To(ContainSubstring(cause))
		l.covers(adviceIn(message), examples...)
	},
	func(_ list, entry, _ string, _ ...string) string { return strconv.QuoteToASCII(entry) },
	Entry(nil, programList, "curl:*", "another agent", "curl -O x"),
	Entry(nil, programList, "Bash(rm:*)", "another agent", "rm a"),
	Entry(nil, programList, "Bash(rm *)", "another agent", "rm a"),
	Entry(nil, programList, "curl *", "all arguments", "curl x"),
	Entry(nil, programList, "curl,wget", "several", "curl x", "wget x"),
	Entry(nil, programList, "“curl”, “wget”", "several", "curl x", "wget x"),
	Entry(nil, programList, "curl|wget", "several", "curl x", "wget x"),
	Entry(nil, programList, "[curl, wget]", "a list", "curl x", "wget x"),
	Entry(nil, programList, "curl - wget", "indented too far", "curl x", "wget x"),
	Entry(nil, programList, "{curl,wget}", "alternatives", "curl x", "wget x"),
	Entry(nil, programList, "^(curl|wget)$", "alternatives", "curl x", "wget x"),
	Entry(nil, programList, "^rm$", "regular expression", "rm a"),
	Entry(nil, programList, "git.*", "regular expression", "git status"),
	Entry(nil, programList, "‘rm’", "quotation", "rm a"),
	Entry(nil, programList, `""rm""`, "quotation", "rm a"),
	Entry(nil, programList, "rm'", "quotation", "rm a"),
	Entry(nil, programList, "`rm`", "quotation", "rm a"),
	Entry(nil, programList, "rm,", "separator", "rm a"),
	Entry(nil, programList, " rm", "space", "rm a"),
	Entry(nil, programList, "rm\u00a0", "no-break", "rm a"),
	Entry(nil, programList, "r\u200bm", "invisible", "rm a"),
	Entry(nil, programList, "RM", "exact case", "rm a"),
	Entry(nil, programList, "Sudo", "exact case", "sudo ls"),
	Entry(nil, programList, "curl.exe", "Windows", "curl x"),
	Entry(nil, programList, "apt–get", "typographic", "apt-get update"),
	Entry(nil, programList, "rm # no deleting", "comment", "rm a"),
	Entry(nil, programList, `.\gradlew`, "backslash", "./gradlew test"),
	Entry(nil, programList, "scripts/", "directory", "scripts/a.sh"),
	Entry(nil, programList, "python -m pytest", "module", "python -m pytest"),
	Entry(nil, programList, "ｒｍ", "full-width", "rm a"),
	Entry(nil, programList, "(rm)", "parentheses", "rm a"),
	Entry(nil, programList, "python[0-9]+", "regular expression", "python3 a.py"),
	Entry(nil, programList, "$HOME/bin/deploy", "variable", "~/bin/deploy"),
	Entry(nil, programList, "<code>curl</code>", "markup", "curl x"),
	Entry(nil, programList, "&quot;curl&quot;", "markup", "curl x"),
	Entry(nil, programList, "$ curl", "prompt", "curl x"),
	Entry(nil, programList, "curl…", "ellipsis", "curl x"),
	Entry(nil, programList, "sudo:", "punctuation", "sudo ls"),
	Entry(nil, programList, "curl/wget", "several", "wget x"),
	Entry(nil, programList, "curl or wget", "several", "wget x"),
	Entry(nil, programList, "curl、wget", "full-width", "wget x"),
	Entry(nil, programList, "/^rm\\b/", "regular expression", "rm a"),
	Entry(nil, programList, "Execute(rm)", "another agent", "rm a"),
	Entry(nil, gitVerbs, "push [options] <remote>", "placeholder", "git push"),
	Entry(nil, gitVerbs, "push ...", "ellipsis", "git push"),
	Entry(nil, gitVerbs, "push.", "punctuation", "git push"),
	Entry(nil, gitVerbs, "push && pull", "several", "git pull"),
	Entry(nil, flagList, "[--force]", "manual page", "rm --force a"),
	Entry(nil, flagList, "--output=<file>", "manual page", "sort --output=a"),
	Entry(nil, flagList, "--force (-f)", "several", "rm -f a"),
	Entry(nil, flagList, "-f or --force", "several", "rm -f a"),
	Entry(nil, flagList, "--[no-]verify", "alternatives", "git commit --no-verify"),
	Entry(nil, flagList, "\\-\\-force", "markup", "rm --force a"),
	Entry(nil, hiddenList, "\\*\\*/.env", "markup", "a/b/.env"),
	Entry(nil, hiddenList, "** /.env", "space", "a/.env"),
	Entry(nil, hiddenList, "＊＊/.env", "full-width", "a/.env"),
	Entry(nil, hiddenList, ".env and .npmrc", "several", ".npmrc"),
	Entry(nil, hiddenList, "**/*.+(pem|key)", "parentheses", "a/b.key"),
	Entry(nil, insideList, "src/ docs/", "several", "docs/a"),
	Entry(nil, insideList, ".github/...", "all below", ".github/a"),
	Entry(nil, insideList, "<repo>/src", "relative", "src/a"),
	Entry(nil, userList, "Ann <ann@example.com>", "mail program", "ann@example.com"),
	Entry(nil, userList, "ann@example.com bo@example.com", "several", "bo@example.com"),
	Entry(nil, gitVerbs, "push/pull", "several", "git push", "git pull"),
	Entry(nil, gitVerbs, "push origin:*", "another agent", "git push origin"),
	Entry(nil, flagList, "--FORCE", "exact case", "rm --force a"),
	Entry(nil, flagList, "---force", "dashes", "rm --force a"),
	Entry(nil, hiddenList, "**/*.[pem,key]", "square brackets", "a.key"),
	Entry(nil, hiddenList, ".*secret.*", "regular expression", "a/my-secret.txt"),
	Entry(nil, hiddenList, "secrets:*", "another agent", "secrets/a"),
	Entry(nil, gitVerbs, "push, pull", "several", "git push", "git pull"),
	Entry(nil, gitVerbs, "push,pull", "several", "git push", "git pull"),
	Entry(nil, gitVerbs, "push|pull", "several", "git push", "git pull"),
	Entry(nil, gitVerbs, "push;pull", "several", "git push", "git pull"),
	Entry(nil, gitVerbs, "push\npull\n", "several", "git push", "git pull"),
	Entry(nil, gitVerbs, "push - pull", "indented too far", "git push", "git pull"),
	Entry(nil, gitVerbs, "stash drop|clear", "several", "git stash drop", "git stash clear"),
	Entry(nil, gitVerbs, "git push", "repeats the program", "git push"),
	Entry(nil, gitVerbs, "push:*", "another agent", "git push"),
	Entry(nil, gitVerbs, "push.*", "regular expression", "git push"),
	Entry(nil, gitVerbs, "Bash(git push:*)", "another agent", "git push"),
	Entry(nil, gitVerbs, "PUSH", "exact case", "git push"),
	Entry(nil, gitVerbs, "“push”", "quotation", "git push"),
	Entry(nil, gitVerbs, "push # never", "comment", "git push"),
	Entry(nil, subcommandsOf("npm"), `run "deploy"`, "quotation", "npm run deploy"),
	Entry(nil, flagList, "—force", "typographic", "git push --force"),
	Entry(nil, flagList, "–f", "typographic", "rm -f a"),
	Entry(nil, flagList, "--no‑verify", "typographic", "git commit --no-verify"),
	Entry(nil, flagList, "-f,--force", "several", "rm -f a", "rm --force a"),
	Entry(nil, flagList, "-f/--force", "several", "rm -f a", "rm --force a"),
	Entry(nil, flagList, "-r -f", "several", "rm -f a", "rm -r a"),
	Entry(nil, flagList, "-r - -f", "indented too far", "rm -f a", "rm -r a"),
	Entry(nil, flagList, "--force”", "quotation", "rm --force a"),
	Entry(nil, flagList, "--output=*", "any value", "sort --output=a"),
	Entry(nil, flagList, "--output a", "space", "sort --output a"),
	Entry(nil, flagList, "force", "dash", "rm --force a"),
	Entry(nil, flagList, "f", "dash", "rm -f a"),
	Entry(nil, hiddenList, "“**/.env”", "quotation", "a/.env"),
	Entry(nil, hiddenList, "**/*.{pem, key}", "braces", "a/b.key"),
	Entry(nil, hiddenList, "**/*.{pem|key}", "braces", "a/b.key"),
	Entry(nil, hiddenList, "**/*.(pem|key)", "parentheses", "a/b.key"),
	Entry(nil, hiddenList, "Read(./.env)", "another agent", ".env"),
	Entry(nil, hiddenList, "**/.env, **/*.pem", "several", ".env", "a.pem"),
	Entry(nil, hiddenList, ".env,secrets", "several", ".env", "secrets/a"),
	Entry(nil, hiddenList, "**/*.pem **/*.key", "several", "a.pem", "a.key"),
	Entry(nil, hiddenList, ".env - secrets", "indented too far", ".env", "secrets/a"),
	Entry(nil, hiddenList, ".env ", "space", ".env"),
	Entry(nil, hiddenList, "\ufeff.env", "invisible", ".env"),
	Entry(nil, hiddenList, ".env # keys", "comment", ".env"),
	Entry(nil, hiddenList, `.*\.pem$`, "regular expression", "a/b.pem"),
	Entry(nil, hiddenList, "^secrets/.+", "regular expression", "secrets/a"),
	Entry(nil, hiddenList, `config\.env`, "backslash", "config/.env"),
	Entry(nil, hiddenList, `**\*.pem`, "backslash", "a/b.pem"),
	Entry(nil, hiddenList, "~/.ssh", "home", ".ssh/id"),
	Entry(nil, hiddenList, "${workspaceFolder}/.env", "relative", ".env"),
	Entry(nil, insideList, "src - docs", "indented too far", "src/a", "docs/a"),
	Entry(nil, insideList, "src, docs", "several", "src/a", "docs/a"),
	Entry(nil, insideList, "Makefile, README.md, go.mod", "several", "Makefile", "README.md", "go.mod"),
	Entry(nil, insideList, "src, .github", "several", "src/a", ".github/a"),
	Entry(nil, insideList, "{src,docs}", "alternatives", "src/a", "docs/a"),
	Entry(nil, insideList, "**/*.{lock, sum}", "braces", "a/go.sum"),
	Entry(nil, hiddenList, "**/id_rsa, id_dsa", "several", "a/id_rsa", "id_dsa"),
	Entry(nil, insideList, "src|docs", "several", "src/a", "docs/a"),
	Entry(nil, insideList, "/workspace/src", "relative", "src/a"),
	Entry(nil, insideList, "/src", "absolute", "src/a"),
	Entry(nil, insideList, `.github\workflows`, "backslash", ".github/workflows/a"),
	Entry(nil, outsideList, "'out'", "quotation", "out/a"),
	Entry(nil, writableList, "{out,build}", "alternatives", "out", "build"),
	Entry(nil, denyList, "Bash", "another agent", "run_command"),
	Entry(nil, denyList, "Bash(*)", "another agent", "run_command"),
	Entry(nil, denyList, "write_file, edit_file", "several", "write_file", "edit_file"),
	Entry(nil, denyList, "hub__merge, hub__close", "several", "hub__merge", "hub__close"),
	Entry(nil, denyList, "hub__merge ", "space", "hub__merge"),
	Entry(nil, denyList, "mcp__hub__merge", "another agent", "hub__merge"),
	Entry(nil, denyList, "writefile", "unknown tool", "write_file"),
	Entry(nil, ruleTools, "Write", "another agent", "write_file"),
	Entry(nil, hostList, "https://pypi.org/simple", "URL", "pypi.org"),
	Entry(nil, hostList, "WebFetch(domain:pypi.org)", "another agent", "pypi.org"),
	Entry(nil, hostList, ".pypi.org", "subdomains", "files.pypi.org"),
	Entry(nil, hostList, `.*\.pypi\.org`, "regular expression", "files.pypi.org"),
	Entry(nil, hostList, "“pypi.org”", "quotation", "pypi.org"),
	Entry(nil, userList, "ann@example.com, bo@example.com", "several", "ann@example.com", "bo@example.com"),
	Entry(nil, userList, "ann - bo", "indented too far", "ann", "bo"),
	Entry(nil, userList, "“ann”", "quotation", "ann"),
	Entry(nil, userList, "ann ", "space", "ann"),
	Entry(nil, modelList, "anthropic:*, openai:*", "several", "anthropic:a", "openai:b"),
	Entry(nil, modelList, "anthropic/claude-*", "provider", "anthropic:claude-a"),
	Entry(nil, modelList, "anthropic", "provider", "anthropic:claude-a"),
	Entry(nil, modelList, "claude-*", "no provider", "anthropic:claude-a"),
	Entry(nil, modelList, "openai:.*", "regular expression", "openai:a"),
	Entry(nil, urlList, "https://example.com/{a,b}/*", "alternatives", "https://example.com/a/x", "https://example.com/b/x"),
	Entry(nil, urlList, "https://git@example.com/*", "user", "https://example.com/a"),
	Entry(nil, imageList, "https://example.com/a/*", "scheme", "example.com/a/b"),
	Entry(nil, headerList, "X-Team: a", "colon", "X-Team"),
)

var _ = DescribeTable("An entry in the wrong key is refused, and the rule that the message gives works",
	func(l list, entry, matched, unmatched string) {
		fixed := commandList("HERE")
		conditions := adviceIn(refusalOf(l.with(strconv.Quote(entry))))
		fixed.covers(conditions, matched)
		Expect(gate(strings.Replace(fixed.spec, "HERE", conditions, 1)).Judge(run(unmatched)).Action).To(Equal(allow))
	},
	Entry(nil, programList, "git push", "git push", "git pull"),
	Entry(nil, programList, "Bash(git push:*)", "git push", "git pull"),
	Entry(nil, programList, "git push –force", "git push --force", "git push"),
	Entry(nil, programList, "git:push", "git push", "git pull"),
	Entry(nil, programList, "--force", "git push --force", "git push"),
	Entry(nil, programList, "rm -rf", "rm -rf a", "rm a"),
	Entry(nil, programList, "./gradlew publish", "./gradlew publish", "./gradlew test"),
	Entry(nil, subcommandsOf("python"), "-m pip install", "python -m pip install a", "python -m pip list"),
	Entry(nil, gitVerbs, "push --force", "git push --force", "git push"),
	Entry(nil, commandList("subcommands: [HERE]"), "git push", "git push", "git pull"),
	Entry(nil, denyList, "Bash(git push:*)", "git push", "git pull"),
	Entry(nil, ruleTools, "Bash(rm:*)", "rm a", "ls"),
)

var _ = DescribeTable("An entry that can match loads without a warning",
	func(l list, entry, example string) { l.covers(strconv.Quote(entry), example) },
	Entry(nil, programList, "[", "[ -f a ]"),
	Entry(nil, programList, "./gradlew", "./gradlew test"),
	Entry(nil, programList, ".venv/bin/*", ".venv/bin/pytest"),
	Entry(nil, programList, "g++", "g++ a.cc"),
	Entry(nil, programList, "Rscript", "Rscript a.R"),
	Entry(nil, programList, "mkfs.*", "mkfs.ext4 a"),
	Entry(nil, programList, "python3.*", "python3.12 a.py"),
	Entry(nil, programList, "[a-c]url", "curl x"),
	Entry(nil, gitVerbs, " stash\u00a0drop ", "git stash drop"),
	Entry(nil, subcommandsOf("npm"), "run test:*", "npm run test:unit"),
	Entry(nil, subcommandsOf("rake"), "db:*", "rake db:drop"),
	Entry(nil, subcommandsOf("make"), "Release", "make Release"),
	Entry(nil, subcommandsOf("kubectl"), "get pods,secrets", "kubectl get pods,secrets"),
	Entry(nil, subcommandsOf("uv, pip"), "pip install", "uv pip install a"),
	Entry(nil, subcommandsOf("nix"), "run .#deploy", "nix run .#deploy"),
	Entry(nil, gitVerbs, "config user.*", "git config user.name a"),
	Entry(nil, gitVerbs, "push origin :*", "git push origin :old"),
	Entry(nil, subcommandsOf("docker"), "image rm app:*", "docker image rm app:1"),
	Entry(nil, subcommandsOf("chmod"), "u+x,g+x", "chmod u+x,g+x a"),
	Entry(nil, flagList, "--HEAD", "brew install --HEAD a"),
	Entry(nil, insideList, "terms and conditions", "terms and conditions/a"),
	Entry(nil, flagList, "--features=a,b", "cargo build --features=a,b"),
	Entry(nil, flagList, "-Wl,-z", "gcc -Wl,-z a.c"),
	Entry(nil, flagList, "-9", "kill -9 1"),
	Entry(nil, insideList, "My Documents", "My Documents/a"),
	Entry(nil, insideList, "./Smith, John", "Smith, John/a"),
	Entry(nil, gitVerbs, "push *", "git push"),
	Entry(nil, gitVerbs, "push *", "git push origin main"),
	Entry(nil, insideList, "reports, 2024", "reports, 2024/a"),
	Entry(nil, insideList, "01 - Intro", "01 - Intro/a"),
	Entry(nil, insideList, "./a - b", "a - b/c"),
	Entry(nil, insideList, "./!first", "!first/a"),
	Entry(nil, insideList, "C# notes/issue #12", "C# notes/issue #12/a"),
	Entry(nil, insideList, "Ann’s files (old)", "Ann’s files (old)/a"),
	Entry(nil, insideList, "données/資料\u3000一", "données/資料\u3000一/a"),
	Entry(nil, insideList, "می\u200cخواهم", "می\u200cخواهم/a"),
	Entry(nil, insideList, "{{cookiecutter.name}}", "{{cookiecutter.name}}/a"),
	Entry(nil, insideList, "app/[locale]", "app/[locale]/a"),
	Entry(nil, insideList, "app/(shop)/$id", "app/(shop)/$id/a"),
	Entry(nil, hiddenList, "**/.*", "a/.b"),
	Entry(nil, hiddenList, "**/.env.*", ".env.local"),
	Entry(nil, hiddenList, "**/*.{pem,key}", "a.key"),
	Entry(nil, hiddenList, "{My Keys,keys}/*", "My Keys/a"),
	Entry(nil, hiddenList, "./secrets/", "secrets/a"),
	Entry(nil, hiddenList, "/.env", ".env"),
	Entry(nil, hiddenList, "/workspace/secrets/", "secrets/a"),
	Entry(nil, hostList, "bücher.example", "xn--bcher-kva.example"),
	Entry(nil, hostList, "fd00::1", "fd00::1"),
	Entry(nil, userList, "CN=Ann,OU=Ops", "CN=Ann,OU=Ops"),
	Entry(nil, userList, "Doe, Jane", "Doe, Jane"),
	Entry(nil, userList, "auth0|abc", "auth0|abc"),
	Entry(nil, userList, "https://example.com#ann", "https://example.com#ann"),
	Entry(nil, modelList, "openai:gpt-4.*", "openai:gpt-4.1"),
	Entry(nil, modelList, "*claude*", "anthropic:claude-a"),
	Entry(nil, modelList, "custom:org/model:8b", "custom:org/model:8b"),
)

var _ = It("only warns of a name that may be one or several, and either of its forms works", func() {
	p, errs := policy.Admit(insideList.with(`"Smith, John"`), nil)
	Expect(errs).To(BeEmpty())
	Expect(p.Warnings).To(ConsistOf(HaveSuffix(`write "Smith", "John", or "./Smith, John" if it is one name`)))
	insideList.covers(`"Smith", "John"`, "Smith/a", "John/a")
	insideList.covers(`"./Smith, John"`, "Smith, John/a")
})

var _ = Describe("A stored policy", func() {
	blocking := programList.with
	testing := func(tests string) json.RawMessage { return object("{tests: [" + tests + "]}") }
	const noPytest = "{tool: run_command, args: {command: python -m pytest}, expect: block}"
	const failing, passing = "{tool: read_file, expect: approve}", "{tool: read_file, expect: allow}"

	It("loads with a dead entry, keeps its meaning, and warns about the entry", func() {
		stored := blocking(`rm, "curl:*"`)
		Expect(policy.Load(stored)).To(HaveField("Warnings", ConsistOf(
			`spec.commands.rules[0].commands[1] "curl:*" never matches: it is written in another agent's syntax; write "curl"`)))
		g, err := policy.LoadGate([]json.RawMessage{stored}, false)
		Expect(err).To(Succeed())
		Expect(g.Judge(run("rm a")).Action).To(Equal(block))
		Expect(g.Judge(run("curl x")).Action).To(Equal(allow))
	})

	It("loads with a test that fails, and says so", func() {
		stored := testing("{tool: write_file, expect: allow}")
		Expect(policy.Load(stored)).To(HaveField("Warnings", ConsistOf(HavePrefix("spec.tests[0] expects allow, but the verdict is approve"))))
		Expect(policy.LoadGate([]json.RawMessage{stored}, false)).NotTo(BeNil())
	})

	DescribeTable("enforces the verdict that a test expects, where the rules have become laxer",
		func(test string, call policy.Call, want string) {
			stored := object("{profile: full, permissions: {mode: permissive}, tests: [" + test + "]}")
			Expect(policy.Load(stored)).To(HaveField("Warnings", ConsistOf(HavePrefix("spec.tests[0] fails, so its call is held to"))))
			g, err := policy.LoadGate([]json.RawMessage{stored}, false)
			Expect(err).To(Succeed())
			Expect(summary(g.Judge(call))).To(HavePrefix(want))
		},
		Entry("the command", noPytest, run("python -m pytest"), "block ToolPolicy/p tests[0]"),
		Entry("the command among others", noPytest, run("ls && python -u -m pytest -q"), "block ToolPolicy/p tests[0]"),
		Entry("not another command", noPytest, run("pytest"), "allow"),
		Entry("a path in another spelling", "{tool: write_file, args: {path: a, content: x}, expect: approve}", on("write_file", "./a"), "approve ToolPolicy/p tests[0]"),
		Entry("not another path", "{tool: write_file, args: {path: a}, expect: approve}", on("write_file", "b"), "allow"),
		Entry("other arguments", "{tool: run_python, args: {code: x}, expect: block}", policy.Call{Tool: "run_python", Args: args{"code": "x"}}, "block"),
		Entry("not under other deps", "{tool: read_file, deps: {frozen: true}, expect: block}", on("read_file", "a"), "allow"),
		Entry("what an unattended run must block", "{tool: read_file, unattended: true, expect: block}", on("read_file", "a"), "approve"),
	)

	DescribeTable("is restored with its flaws, but gains none by an update",
		func(metadata string) {
			marked := func(entries string) json.RawMessage {
				return bytes.Replace(blocking(entries), []byte(`"name":"p"`), []byte(`"name":"p",`+metadata), 1)
			}
			Expect(policy.Admit(marked("RM"), nil)).To(HaveField("Warnings", ConsistOf(ContainSubstring("never matches"))))
			Expect(policy.Admit(marked("RM, CURL"), marked("RM"))).Error().To(HaveLen(1))
		},
		Entry("from an export", `"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"{\"metadata\":{\"uid\":\"1\"}}"}`),
		Entry("by Velero", `"labels":{"velero.io/restore-name":"r"}`),
		Entry("by hand", `"annotations":{"gatehouse.dev/admitted":"before"}`),
	)

	It("bounds its warnings", func() {
		Expect(policy.Load(blocking(strings.Repeat("RM, ", 1000)))).To(HaveField("Warnings", And(HaveLen(101), ContainElement(ContainSubstring("900 more")))))
	})

	It("can be updated while it keeps its old flaws, with a warning", func() {
		Expect(policy.Admit(blocking(`ssh, wget, "curl:*"`), blocking(`"curl:*", "wget:*"`))).To(HaveField("Warnings", ConsistOf(ContainSubstring("commands[2]"))))
		Expect(policy.Admit(testing(passing+", "+failing), testing(failing))).To(HaveField("Warnings", ConsistOf(HavePrefix("spec.tests[1]"))))
	})

	DescribeTable("gains no new flaw",
		func(updated, stored func() json.RawMessage, field string) {
			_, errs := policy.Admit(updated(), stored())
			Expect(errs).To(ConsistOf(HaveField("Field", HaveSuffix(field))))
		},
		Entry("another dead entry", func() json.RawMessage { return blocking("RM, CURL") }, func() json.RawMessage { return blocking("RM") }, "commands[1]"),
		Entry("a copy of one", func() json.RawMessage { return blocking("RM, RM") }, func() json.RawMessage { return blocking("RM") }, "commands[1]"),
		Entry("a test that the edit breaks", func() json.RawMessage { return object("{permissions: {mode: strict}, tests: [" + passing + "]}") },
			func() json.RawMessage { return testing(passing) }, "tests[0]"),
	)
})
