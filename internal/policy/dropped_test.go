package policy_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/policy"
)

var _ = Describe("The restricting keys that an update leaves out", func() {
	names := func(paths []*field.Path) (names []string) {
		for _, path := range paths {
			names = append(names, path.String())
		}
		return names
	}
	const (
		narrow = "{tools: [write_file], inside: [out], when: 'true', action: allow}"
		wide   = "{tools: [write_file], action: allow}"
		other  = "{tools: [read_file], action: block}"
	)

	DescribeTable("in either kind", func(before, after string, want ...string) {
		Expect(names(policy.DroppedKeys(object(before), object(after)))).To(ConsistOf(want))
		Expect(names(policy.DroppedKeys(clusterObject(before), clusterObject(after)))).To(ConsistOf(want))
	},
		Entry("conditions", rules(narrow), rules(wide), "spec.gating.rules[0].inside", "spec.gating.rules[0].when"),
		Entry("a condition of a rule that also moves and is reworded", rules(narrow),
			rules(other+", {tools: [write_file], when: 'true', action: allow, message: m}"), "spec.gating.rules[1].inside"),
		Entry("a condition of a rule that gains a name", rules(narrow),
			rules("{name: a, tools: [write_file], when: 'true', action: allow}"), "spec.gating.rules[0].inside"),
		Entry("a condition of a rule that is renamed", rules("{name: a, tools: [write_file], inside: [out], action: allow}"),
			rules("{name: b, tools: [write_file], action: allow}"), "spec.gating.rules[0].inside"),
		Entry("a condition of a named rule, whatever else changes", rules("{name: a, tools: [write_file], inside: [out], action: allow}"),
			rules(other+", {name: a, tools: [write_file, edit_file], action: allow}"), "spec.gating.rules[1].inside"),
		Entry("a named rule's condition once", rules("{name: a, tools: [write_file], inside: [out], action: allow}"),
			rules("{name: a, tools: [write_file], action: allow}"), "spec.gating.rules[0].inside"),
		Entry("a command's", "{commands: {rules: [{commands: [git], subcommands: [log], action: allow}]}}",
			"{commands: {rules: [{commands: [git], action: allow}]}}", "spec.commands.rules[0].subcommands"),
		Entry("methods", "{network: {allow: [{host: a, methods: [GET]}]}}", "{network: {allow: [{host: a}]}}", "spec.network.allow[0].methods"),
		Entry("pathPrefixes", "{network: {allow: [{host: a, pathPrefixes: [/a]}]}}", "{network: {allow: [{host: a}]}}", "spec.network.allow[0].pathPrefixes"),
		Entry("ports", "{network: {allow: [{host: a, ports: [1]}]}}", "{network: {allow: [{host: a}]}}", "spec.network.allow[0].ports"),
		Entry("a list with its block", "{sandbox: {hidden: [.env], writable: []}}", "{profile: coding}", "spec.sandbox.hidden", "spec.sandbox.writable"),
		Entry("all rules", rules(other), "{gating: {default: allow}}", "spec.gating.rules"),
		Entry("the only allow list", "{permissions: {allow: [read_file]}}", "{permissions: {}}", "spec.permissions.allow"),

		Entry("none for a list that is emptied in writing", "{sandbox: {hidden: [.env]}}", "{sandbox: {hidden: []}}"),
		Entry("none for one of two allow lists", "{permissions: {allow: [a], allowPrefixes: [b]}}", "{permissions: {allow: [a]}}"),
		Entry("none for naming a rule", rules(narrow), rules("{name: a, "+narrow[1:])),
		Entry("none for a deleted rule", rules(narrow+", "+wide), rules(wide)),
		Entry("none for an added rule", rules(narrow), rules(narrow+", "+wide)),
		Entry("none for rules that only allowed", rules(narrow), "{}"),
		Entry("none for a rewritten rule", rules(narrow), rules("{tools: [write_file], action: approve}")),
		Entry("none for fixing a bare key", rules("{tools: [write_file], inside: null, action: allow}"), rules(wide)),
	)

	It("include a guardrail's bounds, but not a ToolPolicy's grants", func() {
		const hosts = "network: {allow: [{host: a}]}"
		Expect(policy.DroppedKeys(object("{"+hosts+"}"), object("{}"))).To(BeEmpty())
		Expect(names(policy.DroppedKeys(clusterObject("{runs: {models: []}, "+hosts+"}"), clusterObject("{}")))).
			To(ConsistOf("spec.network.allow", "spec.runs.models"))
	})
})
