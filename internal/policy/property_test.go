package policy_test

import (
	"encoding/json"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var (
	risingStrictness = []v1alpha1.Action{allow, approve, block}

	anyAction = rapid.SampledFrom(risingStrictness)
	// Few names, so that rules and paths meet. "a-b" sorts between "a" and "a/b".
	anyPath = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a", "b", "a-b"}), 0, 3), func(names []string) string {
		if len(names) == 0 {
			return "."
		}
		return strings.Join(names, "/")
	})
	anyDirs = rapid.OneOf(rapid.Just[[]string](nil), rapid.SliceOfN(anyPath, 1, 2))
	anyRule = rapid.Custom(func(t *rapid.T) v1alpha1.GatingRule {
		return v1alpha1.GatingRule{
			Tools:  rapid.SampledFrom([][]string{{tool.WriteFile}, {tool.ReadFile}, {tool.ReadFile, tool.WriteFile}}).Draw(t, "tools"),
			Action: anyAction.Draw(t, "action"), Inside: anyDirs.Draw(t, "inside"), Outside: anyDirs.Draw(t, "outside"),
		}
	})
)

func drawGating(t *rapid.T) *v1alpha1.Gating {
	return &v1alpha1.Gating{Default: anyAction.Draw(t, "default"), Rules: rapid.SliceOfN(anyRule, 0, 5).Draw(t, "rules")}
}

func drawGate(t *rapid.T) *policy.Gate {
	return gateFrom(t, v1alpha1.PolicyRules{Gating: drawGating(t)})
}

// drawRules draws every block that a ToolPolicy and a guardrail share.
func drawRules(t *rapid.T) v1alpha1.PolicyRules {
	anyTools := rapid.SliceOfN(rapid.SampledFrom([]string{tool.WriteFile, tool.ReadFile, tool.RunCommand}), 0, 1)
	r := v1alpha1.PolicyRules{
		Profile: rapid.SampledFrom([]v1alpha1.Profile{"", "coding", "coding", "coding", "readonly"}).Draw(t, "profile"),
		Permissions: &v1alpha1.Permissions{
			Mode: rapid.SampledFrom([]v1alpha1.Mode{"", "", "default", "permissive", "strict"}).Draw(t, "mode"),
			Deny: anyTools.Draw(t, "deny"), ApprovalRequired: anyTools.Draw(t, "approvalRequired"),
		},
		Sandbox: &v1alpha1.SandboxRules{Writable: anyDirs.Draw(t, "writable"), Hidden: anyDirs.Draw(t, "hidden")},
	}
	if rapid.Bool().Draw(t, "gated") {
		r.Gating = drawGating(t)
	}
	if rapid.Bool().Draw(t, "commands") {
		r.Commands = &v1alpha1.Commands{Default: anyAction.Draw(t, "command"), Unparseable: anyAction.Draw(t, "unparseable")}
	}
	return r
}

func gateFrom(t *rapid.T, own v1alpha1.PolicyRules, guardrails ...v1alpha1.PolicyRules) *policy.Gate {
	var objects []json.RawMessage
	for i, spec := range append([]v1alpha1.PolicyRules{own}, guardrails...) {
		kind := v1alpha1.ClusterToolPolicyKind
		if i == 0 {
			kind = v1alpha1.ToolPolicyKind
		}
		raw, err := json.Marshal(map[string]any{"kind": kind, "spec": spec})
		NewWithT(t).Expect(err).To(Succeed())
		objects = append(objects, raw)
	}
	g, err := policy.LoadGate(objects, false)
	NewWithT(t).Expect(err).To(Succeed())
	return g
}

func accessAt(regions []workspace.Region, path string) (access workspace.Access) {
	for _, r := range regions {
		if workspace.Within(path, r.Path) {
			access = r.Access
		}
	}
	return access
}

var _ = Describe("Under any rules", func() {
	It("no spelling of a path is judged more leniently than its clean form", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			g, clean := drawGate(t), anyPath.Draw(t, "path")
			resolve := rapid.SampledFrom([]policy.Resolver{nil, linked("a", "b")}).Draw(t, "links")
			strictness := func(spelling string) int {
				return slices.Index(risingStrictness, g.Judge(policy.Call{Tool: tool.WriteFile, Args: path(spelling), Resolve: resolve}).Action)
			}
			for _, prefix := range []string{"", "./", "/workspace/", "//workspace/./", "x/../", "../workspace/"} {
				for _, suffix := range []string{"", "/", "//.", "/x/.."} {
					NewWithT(t).Expect(strictness(prefix+clean+suffix)).To(BeNumerically(">=", strictness(clean)), prefix+clean+suffix)
				}
			}
		})
	})

	It("adding a ClusterToolPolicy loosens no verdict and no sandbox", func() {
		risingAccess := []workspace.Access{workspace.Hidden, workspace.ReadOnly, workspace.Writable}
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			own, guardrails, expect := drawRules(t), rapid.SliceOfN(rapid.Custom(drawRules), 1, 2).Draw(t, "guardrails"), NewWithT(t).Expect
			before, after := gateFrom(t, own, guardrails[1:]...), gateFrom(t, own, guardrails...)
			for _, place := range rapid.SliceOfN(anyPath, 5, 5).Draw(t, "paths") {
				for _, c := range []policy.Call{on(tool.ReadFile, place), on(tool.WriteFile, place), run("ls > " + place), run("$x")} {
					expect(before.Judge(c).Action.StricterThan(after.Judge(c).Action)).To(BeFalse(), "%v", c)
				}
				for _, approved := range []bool{false, true} {
					expect(slices.Index(risingAccess, accessAt(after.Regions(approved), place))).
						To(BeNumerically("<=", slices.Index(risingAccess, accessAt(before.Regions(approved), place))), place)
				}
			}
		})
	})

	It("globs give a process just what they give the file tools, under guardrails too", func() {
		anyGlob := rapid.SampledFrom([]string{"**/a", "*", "a*", "a/*", "*/b", "a/**/b", "**/*-b", "{a,b}/**", "b/**"})
		anyPlaces := rapid.OneOf(rapid.Just[[]string](nil), rapid.SliceOfN(rapid.OneOf(anyPath, anyGlob), 1, 2))
		drawWithGlobs := func(t *rapid.T) v1alpha1.PolicyRules {
			gating := drawGating(t)
			for i := range gating.Rules {
				gating.Rules[i].Inside, gating.Rules[i].Outside = anyPlaces.Draw(t, "inside"), anyPlaces.Draw(t, "outside")
			}
			return v1alpha1.PolicyRules{Gating: gating}
		}
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			guardrails, expect := rapid.SliceOfN(rapid.Custom(drawWithGlobs), 0, 1).Draw(t, "guardrails"), NewWithT(t).Expect
			g := gateFrom(t, drawWithGlobs(t), guardrails...)
			for _, place := range rapid.SliceOfN(anyPath, 10, 10).Draw(t, "paths") {
				write := g.JudgeForRun(on(tool.WriteFile, place))
				granted := func(approved []policy.Question) workspace.Access {
					rules := g.GlobRules(approved)
					if rules != nil && workspace.NewGlobs(rules.Globs...).Cover(place) {
						return rules.At(place)
					}
					return accessAt(g.RegionsAfter(approved), place)
				}
				if granted(nil) == workspace.Hidden {
					expect(g.Judge(on(tool.ReadFile, place)).Action).To(Equal(block), place)
					continue
				}
				writable := granted(nil) == workspace.Writable
				expect(writable).To(Equal(write.Action == allow), place)
				escalated := g.JudgeForRun(policy.Call{Tool: tool.RunCommand, Args: tool.Args{"command": "true", "escalate": true}})
				if escalated.Action == approve {
					writable = granted(escalated.Questions) == workspace.Writable
					expect(writable).To(Equal(write.Action != block), place)
				}
			}
		})
	})

	It("a process may write just where write_file may, unless the place is hidden", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			g, expect := drawGate(t), NewWithT(t).Expect
			for _, place := range rapid.SliceOfN(anyPath, 10, 10).Draw(t, "paths") {
				write := g.Judge(policy.Call{Tool: tool.WriteFile, Args: path(place)}).Action
				for approved, mayWrite := range map[bool]bool{false: write == allow, true: write != block} {
					if access := accessAt(g.Regions(approved), place); access == workspace.Hidden {
						expect(g.Judge(policy.Call{Tool: tool.ReadFile, Args: path(place)}).Action).To(Equal(block), place)
					} else if mayWrite {
						expect(access).To(Equal(workspace.Writable), place)
					} else {
						expect(access).To(Equal(workspace.ReadOnly), place)
					}
				}
			}
		})
	})
})
