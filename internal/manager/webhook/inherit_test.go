package webhook

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = It("A follow-up's file replaces an earlier one that was text, or binary", func() {
	earlier := &v1alpha1.Workspace{Files: map[string]string{"a": "old", "kept": "k"}, BinaryFiles: map[string][]byte{"b": {0}}}
	given := &v1alpha1.Workspace{Files: map[string]string{"b": "new"}, BinaryFiles: map[string][]byte{"a": {0xff}}}
	spec := fields{"workspace": encode(given)}
	spec.inherit(inheritable(&v1alpha1.AgentRunSpec{Workspace: earlier}, given), inheritedFields)
	Expect(spec["workspace"]).To(MatchJSON(`{"files": {"b": "new", "kept": "k"}, "binaryFiles": {"a": "/w=="}}`))
})

var _ = It("gives a follow-up the earlier run's harness", func() {
	spec := fields{}
	spec.inherit(inheritable(&v1alpha1.AgentRunSpec{Harness: &v1alpha1.Harness{Name: "codex", Image: "codex:1"}}, nil), inheritedFields)
	Expect(spec["harness"]).To(MatchJSON(`{"name": "codex", "image": "codex:1"}`))
})
