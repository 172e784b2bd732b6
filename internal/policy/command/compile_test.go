package command_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func withRules(rules string) string { return "{default: approve, rules: [" + rules + "]}" }

var _ = DescribeTable("a malformed block is refused",
	func(source, field, fix string) {
		_, c := compile(Default, source, false)
		Expect(c.Errors).To(ConsistOf(And(HaveField("Field", "spec.commands."+field), MatchError(ContainSubstring(fix)))))
	},
	Entry(nil, "{}", "default", "write allow, approve or block"),
	Entry(nil, "{default: aprove}", "default", `did you mean "approve"?`),
	Entry(nil, "{default: allow, unparseable: blok}", "unparseable", `did you mean "block"?`),
	Entry(nil, withRules("{commands: [a]}"), "rules[0].action", "Required"),
	Entry(nil, withRules("{commands: [], action: allow}"), "rules[0].commands", "empty list"),
	Entry(nil, withRules("{subcommands: [], action: allow}"), "rules[0].subcommands", "empty list"),
	Entry(nil, withRules("{flagsAny: [], action: allow}"), "rules[0].flagsAny", "empty list"),
	Entry(nil, withRules("{effectsAny: [], action: allow}"), "rules[0].effectsAny", "empty list"),
	Entry(nil, withRules("{commands: [a, 'b[c'], action: allow}"), "rules[0].commands[1]", "not a valid glob"),
	Entry(nil, withRules("{commands: ['{a,b}'], action: block}"), "rules[0].commands[0]", "list each name"),
	Entry(nil, withRules("{commands: [/bin/rm], action: block}"), "rules[0].commands[0]", `such as "rm"`),
	Entry(nil, withRules("{commands: [git push], action: block}"), "rules[0].commands[0]", "subcommands"),
	Entry(nil, withRules("{commands: [''], action: block}"), "rules[0].commands[0]", "is empty"),
	Entry(nil, withRules("{subcommands: [' '], action: block}"), "rules[0].subcommands[0]", "is empty"),
	Entry(nil, withRules("{subcommands: [push --force], action: block}"), "rules[0].subcommands[0]", "flagsAny"),
	Entry(nil, withRules("{flagsAny: [force], action: block}"), "rules[0].flagsAny[0]", `did you mean "--force"?`),
	Entry(nil, withRules("{flagsAny: [f], action: block}"), "rules[0].flagsAny[0]", `did you mean "-f"?`),
	Entry(nil, withRules("{flagsAny: ['--'], action: block}"), "rules[0].flagsAny[0]", "names no flag"),
	Entry(nil, withRules("{flagsAny: [-r -f], action: block}"), "rules[0].flagsAny[0]", "holds a space"),
	Entry(nil, withRules("{effectsAny: [forcepush], action: block}"), "rules[0].effectsAny[0]", `did you mean "forcePush"?`),
	Entry(nil, withRules("{readOnly: false, action: block}"), "rules[0].readOnly", "can only be true"),
)

var _ = It("requires unparseable of a cluster's policy", func() {
	_, c := compile(Default, "{default: allow}", true)
	Expect(c.Errors).To(ConsistOf(HaveField("Field", "spec.commands.unparseable")))
})

var _ = DescribeTable("a doubtful rule draws a warning",
	func(rules, want string) {
		_, c := compile(Default, withRules(rules), false)
		Expect(c.Errors).To(BeEmpty())
		if want == "" {
			Expect(c.Warnings).To(BeEmpty())
		} else {
			Expect(c.Warnings).To(ConsistOf(ContainSubstring(want)))
		}
	},
	Entry(nil, "{action: block}", "rules[0] has no condition"),
	Entry(nil, "{readOnly: true, effectsAny: [delete], action: block}", "use two rules"),
	Entry(nil, "{commands: [git], action: allow}, {commands: [git], subcommands: [push], action: block}", "rules[1] is shadowed: commands.rules[0]"),
	Entry(nil, "{commands: [a], action: allow}, {commands: ['b*'], action: allow}, {commands: [a, bc], action: block}", "rules[0] or commands.rules[1]"),
	Entry(nil, "{subcommands: [pr], action: allow}, {commands: [gh], subcommands: [pr merge], action: block}", "is shadowed"),
	Entry(nil, "{effectsAny: [delete, disk], action: approve}, {effectsAny: [disk], action: block}", "is shadowed"),
	Entry(nil, "{commands: [git], subcommands: [push], action: block}, {commands: [git, '['], action: allow}", ""),
	Entry(nil, "{flagsAny: [-f], action: block}, {flagsAny: [-f, -r], action: approve}", ""),
	Entry(nil, "{readOnly: true, action: allow}, {commands: [sed], action: block}", ""),
)
