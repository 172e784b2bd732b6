package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// applyGuardrail makes a ClusterToolPolicy for the spec's namespace.
func applyGuardrail(spec string) {
	GinkgoHelper()
	apply(fmt.Sprintf(`{apiVersion: gatehouse.dev/v1alpha1, kind: ClusterToolPolicy, metadata: {name: %s},
		spec: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, %s}}`, namespace, spec))
	DeferCleanup(kubectl, "delete", "clustertoolpolicy", namespace, "--ignore-not-found")
}

var _ = Describe("The whole policy", func() {
	It("holds python -c, which no parser sees into, to the rules for write_file", func() {
		dashC := func(code string) args { return args{"command": "python3 -c '" + code + "'"} }
		escalated := dashC(`open("src/a.py", "w").write("approved"); open(".github/ci.yml", "w")`)
		escalated["escalate"] = true

		r := newRun(
			call("run_command", dashC(`open("src/a.py", "w")`)),
			call("run_command", dashC(`print(open("src/.env").read())`)),
			call("run_command", dashC(`import os; os.makedirs("build/keys", exist_ok=True); open("build/keys/planted", "w")`)),
			call("run_command", dashC(`open("build/made", "w").write("free")`)),
			call("read_file", args{"path": "src/.env"}),
			call("run_command", escalated),
		).under(`{profile: coding, permissions: {mode: default},
			gating: {rules: [{categories: [write], inside: [.github, build/keys], action: block}]},
			commands: {default: approve, rules: [{commands: [python3], action: allow}]},
			sandbox: {writable: [build], hidden: ["**/.env"]}}`).
			withFiles(map[string]string{"src/a.py": "original", "src/.env": "hidden-words"}).start()
		approve(r.asks())

		results := r.succeeds().results()
		Expect([]string{results[0], results[2], results[5]}).To(HaveEach(ContainSubstring("Read-only file system")))
		Expect(results[1]).To(ContainSubstring("Permission denied"))
		Expect(results[4]).To(ContainSubstring("sandbox.hidden"))
		Expect(r.files()).To(Equal(map[string]string{"src/a.py": "approved", "build/made": "free"}))
	})

	It("looks into commands, and shows the person the part that asked", func() {
		r := newRun(shell("ls | wc -l"), shell("cd /tmp && git -C /workspace push"), shell("ls && rm a")).
			under(`{profile: coding, commands: {default: approve, rules: [
				{commands: [git], subcommands: [push], action: block, message: Leave pushing to CI.}, {readOnly: true, action: allow}]}}`).
			withFiles(map[string]string{"a": "x"}).start()
		approval := r.asks()
		Expect(approval.Spec.Request.Reason).To(HaveSuffix("commands.default, for `rm a`"))
		approve(approval)

		Expect(r.succeeds().results()[:2]).To(HaveExactElements(HavePrefix("1\n"), ContainSubstring("Leave pushing to CI.")))
		Expect(r.files()).To(BeEmpty())
	})

	It("tightens a running agent with a new guardrail, which its own policy cannot get round", func() {
		r := newRun(write("first", "x"), write("ci/a", "x"), python(`import os; os.makedirs("ci", exist_ok=True); open("ci/b", "w")`)).
			under(`{gating: {default: allow, rules: [{tools: [write_file], inside: [first], action: approve}]}, sandbox: {writable: [.]}}`).start()
		approval := r.asks()
		applyGuardrail(`gating: {rules: [{categories: [write], inside: [ci], action: block}]}, runs: {models: ["custom:*"]}`)
		Expect(refusal(newRun().manifest(), "apply", "-f", "-")).To(ContainSubstring("runs.models"))
		approve(approval)

		Expect(r.succeeds().results()[1:]).To(HaveExactElements(ContainSubstring("ClusterToolPolicy/"+namespace), ContainSubstring("Read-only file system")))
		Expect(r.files()).To(Equal(map[string]string{"first": "x"}))
	})

	It("runs a custom tool in the sandbox, with deps that it can update", func() {
		r := newRun(call("count", nil), call("count", nil)).under(`{customTools: [{name: count, description: Counts., category: read, command: [
			bash, -c, "n=$(jq .deps.n); echo n=$n; touch escaped; jq -n {n:$((n+1))} > $GATEHOUSE_DEPS_PATCH"]}]}`).
			with(func(s *v1alpha1.AgentRunSpec) { s.Deps = &runtime.RawExtension{Raw: []byte(`{"n": 41}`)} }).start()
		Expect(r.succeeds().results()).To(HaveExactElements(ContainSubstring("n=41"), ContainSubstring("n=42")))
		Expect(r.files()).To(BeEmpty())
	})
})
