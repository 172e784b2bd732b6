package policy_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = DescribeTable("An entry of inside",
	func(entry, covered, other string) {
		g := gate(rules(fmt.Sprintf("{categories: [write], action: block, inside: [%q]}", entry)))
		Expect(g.Judge(on(tool.WriteFile, covered)).Action).To(Equal(block))
		Expect(g.Judge(on(tool.WriteFile, other)).Action).To(Equal(allow))
	},
	EntryDescription("%s covers %s, and not %s"),
	Entry(nil, "**/*.lock", "a/b/yarn.lock", "a/lock"),
	Entry(nil, "*.md", "README.md", "docs/a.md"),
	Entry(nil, "src/**/generated", "src/a/generated/b/c", "lib/generated"),
	Entry(nil, "{src,lib}/**/*.[ch]", "lib/a.h", "doc/a.h"),
	Entry(nil, "{src,lib}/**", "lib/a", "doc/a"),
	Entry(nil, "**/[Mm]akefile", "a/makefile", "a/akefile"),
	Entry(nil, "app/[locale]", "app/[locale]/a", "app/l/a"),
	Entry(nil, "app/[locale]/**/*.tsx", "app/[locale]/a/b.tsx", "app/l/b.tsx"),
	Entry(nil, "**/[...slug].tsx", "a/[...slug].tsx", "a/s.tsx"),
	Entry(nil, "{{cookiecutter.name}}", "{{cookiecutter.name}}/a", "cookiecutter.name/a"),
	Entry(nil, "{{cookiecutter.name}}/*.py", "{{cookiecutter.name}}/a.py", "cookiecutter.name/a.py"),
)

var _ = It("takes dir/** for the directory, which then is protected while it is missing", func() {
	g := gate(rules(`{categories: [write], action: block, inside: ["ci/**"]}`))
	Expect(g.Regions(false)).To(Equal([]workspace.Region{writable("."), readOnly("ci")}))
})

var _ = DescribeTable("An exception in hidden",
	func(entries, shown, stillHidden string) {
		p := load("{sandbox: {hidden: " + entries + "}}")
		Expect(p.Dead).To(BeEmpty())
		g := gateOf(false, p)
		Expect(g.Judge(on(tool.ReadFile, shown)).Action).To(Equal(allow))
		Expect(g.Judge(on(tool.ReadFile, stillHidden)).Action).To(Equal(block))
	},
	EntryDescription("%s shows %s, and not %s"),
	Entry(nil, `["**/.env*", "!**/.env.example"]`, "a/.env.example", "a/.env.local"),
	Entry(nil, `["**/.env*", "!**/.env.example", "prod/*"]`, ".env.example", "prod/.env.example"),
	Entry(nil, `[prod, "**/.env*", "!**/.env.example"]`, ".env.example", "prod/.env.example"),
	Entry(nil, `["keys/**", "!keys/public"]`, "keys/public/a", "keys/private/a"),
	Entry(nil, `["**/*.pem", "!testdata/**"]`, "testdata/a/b.pem", "a.pem"),
	Entry(nil, `[a, "./!a"]`, "b", "!a"),
)

var _ = It("does not let an exception override another policy's hidden entry, or a rule", func() {
	const excepting = `sandbox: {hidden: ["**/.env*", "!**/.env.example"]}`
	const hiding = `{sandbox: {hidden: ["**/.env*"]}}`
	for _, g := range []*policy.Gate{
		gate("{"+excepting+"}", hiding), gate(hiding, "{"+excepting+"}"),
		gate(`{gating: {rules: [{tools: [read_file], inside: [".env*"], action: block}]}, ` + excepting + "}"),
	} {
		Expect(g.Judge(on(tool.ReadFile, ".env.example")).Action).To(Equal(block))
		Expect(g.Hidden().Cover(".env.example") || g.GlobRules(nil).Hides(".env.example")).To(BeTrue())
	}
})

var _ = DescribeTable("An exception that can have no effect is dead",
	func(entries, fix string) {
		Expect(load("{sandbox: {hidden: " + entries + "}}").Dead.ToAggregate()).To(MatchError(ContainSubstring(fix)))
	},
	EntryDescription("%s"),
	Entry(nil, `["!**/.env.example", "**/.env*"]`, "put it after"),
	Entry(nil, `["**/.env", "!**/.env.example"]`, "no entry before it"),
	Entry(nil, `["**/*.pem", "!testdata"]`, "!testdata/**"),
	Entry(nil, `[secrets, "!secrets/*.md"]`, `hide "secrets/*" instead`),
	Entry(nil, `["*/.env*", "!a/.env.example", "**/*.example"]`, "hides again"),
	Entry(nil, `["keys/**", "!keys/**/"]`, "directories alone"),
	Entry(nil, `[a, "!"]`, "and then a glob"),
)

var _ = It("counts a path as protected only if a rule names it, whatever the call's other arguments", func() {
	g := gate(`{gating: {default: block, rules: [{categories: [write], action: block, inside: ["**/*.lock"]}, {categories: [write], action: approve, inside: [ci]},
		{categories: [write], action: block, inside: [src], when: "has(args.content)"}, {categories: [write], action: allow, inside: [src]}]}}`)
	Expect(g.Protects("a/x.lock", block)).To(BeTrue())
	Expect(g.Protects("ci/x", approve)).To(BeTrue())
	Expect(g.Protects("ci/x", block)).To(BeFalse())
	Expect(g.Protects("src/x", approve)).To(BeFalse())
	Expect(g.Protects("other", approve)).To(BeFalse())
})

var _ = DescribeTable("A glob restricts", func(rule string, restricts bool) {
	named := gate(rules("{categories: [write], "+rule+"}")).RestrictsByGlob() != ""
	Expect(named).To(Equal(restricts))
},
	Entry(nil, `action: approve, inside: ["ci/**"]`, true),
	Entry(nil, `action: allow, outside: ["**/*.lock"]`, true),
	Entry(nil, `action: allow, inside: ["**/*.md"]`, false),
	Entry(nil, `action: block, outside: ["**/*.md"]`, false),
	Entry(nil, `action: block, inside: ["app/[locale]"]`, false),
)
