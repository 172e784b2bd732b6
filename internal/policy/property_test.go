package policy_test

import (
	"encoding/json"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/tool"
	"gatehouse.dev/gatehouse/internal/workspace"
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

func drawGate(t *rapid.T) *policy.Gate {
	gating := &v1alpha1.Gating{Default: anyAction.Draw(t, "default"), Rules: rapid.SliceOfN(anyRule, 0, 5).Draw(t, "rules")}
	raw, err := json.Marshal(map[string]any{"spec": v1alpha1.ToolPolicySpec{Gating: gating}})
	NewWithT(t).Expect(err).To(Succeed())
	g, err := policy.LoadGate([]json.RawMessage{raw}, false)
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
			resolve := rapid.SampledFrom([]policy.Resolver{policy.Lexical, linked("a", "b")}).Draw(t, "links")
			strictness := func(spelling string) int {
				return slices.Index(risingStrictness, g.Judge(tool.WriteFile, path(spelling), resolve).Action)
			}
			for _, prefix := range []string{"", "./", "/workspace/", "//workspace/./", "x/../", "../workspace/"} {
				for _, suffix := range []string{"", "/", "//.", "/x/.."} {
					NewWithT(t).Expect(strictness(prefix+clean+suffix)).To(BeNumerically(">=", strictness(clean)), prefix+clean+suffix)
				}
			}
		})
	})

	It("a process may write just where write_file may, unless the place is hidden", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			g, expect := drawGate(t), NewWithT(t).Expect
			for _, place := range rapid.SliceOfN(anyPath, 10, 10).Draw(t, "paths") {
				write := g.Judge(tool.WriteFile, path(place), policy.Lexical).Action
				for approved, mayWrite := range map[bool]bool{false: write == allow, true: write != block} {
					if access := accessAt(g.Regions(approved), place); access == workspace.Hidden {
						expect(g.Judge(tool.ReadFile, path(place), policy.Lexical).Action).To(Equal(block), place)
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
