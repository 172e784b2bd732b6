package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A policy with globs", func() {
	It("holds a process to them, and shows an exception in hidden", func() {
		const policy = `{profile: coding, sandbox: {hidden: ["**/.env*", "!**/.env.example"]},
			gating: {default: allow, rules: [{categories: [write], inside: ["**/*.lock"], action: block}]}}`
		r := newRun(
			shell("mkdir app; echo hidden-words > app/.env; echo example-words > app/.env.example; echo a > app/yarn.lock"),
			shell("cat app/.env app/.env.example; git init -q && git add -A && git clean -fdxq && git ls-files"),
		).under(policy)
		Expect(r.start().succeeds().results()).To(HaveExactElements(
			ContainSubstring(`"app/yarn.lock" is now "app/yarn.lock.unapproved"`),
			And(Not(ContainSubstring("hidden-words")), HaveSuffix("example-words\napp/.env.example\napp/yarn.lock.unapproved\n[Exit status 0.]")),
		))
	})
})
