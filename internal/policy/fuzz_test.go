package policy_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// FuzzPath checks that, however a path is spelled, only one that leads into out/ is written freely.
func FuzzPath(f *testing.F) {
	g, err := policy.LoadGate([]json.RawMessage{[]byte(`{"spec": {"gating": {"default": "approve", "rules": [
		{"tools": ["write_file"], "inside": ["out/keys"], "action": "block"}, {"tools": ["write_file"], "inside": ["out"], "action": "allow"}]}}}`)}, false)
	NewWithT(f).Expect(err).To(Succeed())
	for _, seed := range []string{"out/a", "out/../a", "/workspace/out/keys", "~/out", "out\\a", "out//keys/.", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spelling string) {
		action, expect := g.Judge(on(tool.WriteFile, spelling)).Action, NewWithT(t).Expect
		switch place, inside := workspace.Locate(spelling); {
		case !inside || workspace.Within(place, "out/keys"):
			expect(action).To(Equal(block))
		case !workspace.Within(place, "out"):
			expect(action).To(Equal(approve))
		}
	})
}

// FuzzLoad checks that any object gives either a policy or an error.
func FuzzLoad(f *testing.F) {
	f.Add([]byte(`{"spec": {"gating": {"rules": [{"tools": ["bash"], "when": "true", "action": "allow"}]}, "tests": [{"tool": "x", "expect": "block"}]}}`))
	f.Add([]byte(`{"kind": "ClusterToolPolicy", "spec": {"runs": {"baseURLs": ["a://b/*"]}, "sandbox": {"hidden": ["{a,b}"]}}}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		p, errs := policy.Load(raw)
		NewWithT(t).Expect(p == nil).To(Equal(len(errs) > 0))
	})
}

// BenchmarkLoad shows how the cost of a policy grows with its size.
func BenchmarkLoad(b *testing.B) {
	for _, size := range []int{10, 100, 1000} {
		var list []string
		for i := range size {
			list = append(list, fmt.Sprintf(`{"tools": ["write_file"], "inside": ["dir%d/a"], "action": "allow"}`, i))
		}
		raw := []byte(`{"spec": {"gating": {"default": "block", "rules": [` + strings.Join(list, ",") + `]}}}`)
		b.Run(fmt.Sprint(size, " rules"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				g, err := policy.LoadGate([]json.RawMessage{raw}, false)
				NewWithT(b).Expect(err).To(Succeed())
				g.Regions(false)
			}
		})
	}
}
