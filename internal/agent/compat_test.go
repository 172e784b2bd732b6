//go:build linux

package agent_test

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"iter"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/test/compat"
)

// parkedRun is all that surrounds the journal of a parked run, and how the run ended once its last ask was approved.
type parkedRun struct {
	Policy     string           `json:"policy"`
	Turns      []script.Turn    `json:"turns"`
	Asks       []gatewayrpc.Ask `json:"asks"`
	Files      tree             `json:"files"`
	FilesAtEnd tree             `json:"filesAtEnd"`
	// Scratch is what the toolbox needs of its part of the volume: the key to the fingerprints in the checkpoints.
	Scratch tree `json:"scratch"`
	// TurnsLeft counts the requests that the model got after that.
	TurnsLeft int `json:"turnsLeft"`
}

// archived is what an archive holds.
type archived struct {
	Patch   string `json:"patch"`
	Files   tree   `json:"files"`
	Journal any    `json:"journal"`
}

func contentOf(packed []byte) archived {
	GinkgoHelper()
	var patch bytes.Buffer
	Expect(archive.Patch(bytes.NewReader(packed), &patch)).To(Succeed())
	files, entries := stored(gatewayrpc.Finish{Archive: packed})
	return archived{Patch: patch.String(), Files: files, Journal: entries}
}

// streamed packs an archive again, as one for S3 is packed.
func streamed(packed []byte) []byte {
	var again bytes.Buffer
	content := contentOf(packed)
	Expect(archive.Write(&again, func(w *tar.Writer) error {
		add := func(name, text string) {
			Expect(w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))})).To(Succeed())
			must(io.WriteString(w, text))
		}
		add(archive.PatchName, content.Patch)
		for name, text := range content.Files {
			add(archive.WorkspacePrefix+name, text)
		}
		return nil
	}, func() iter.Seq2[journal.Entry, error] { return journal.Of(content.Journal.([]journal.Entry)...) })).To(Succeed())
	return again.Bytes()
}

var _ = Describe("Compatibility: the agent", func() {
	It("records a run that is parked with changed deps, an edited call behind it, an approval for the run and an open question", func() {
		escalated := script.Call{Tool: "run_command", Args: args{"command": "echo asked >> log", "escalate": true}}
		parked := parkedRun{
			Policy: `{profile: coding, sandbox: {writable: ["."]}, approvals: {approvers: {users: [alice]}},
  gating: {default: allow, rules: [{tools: [write_file], action: approve}, {tools: [edit_file], action: approve}]}, customTools: [
  {name: bump, description: d, command: [sh, -c, 'echo bump >> log; echo "{\"n\": 7}" > $GATEHOUSE_DEPS_PATCH']},
  {name: show, description: d, command: [sh, -c, 'grep -o "\"n\":7" > deps']}]}`,
			Turns: []script.Turn{
				calls(script.Call{Tool: "bump"}, write("a")),
				calls(escalated, script.Call{Tool: "edit_file", Args: args{"path": "a", "old_text": "x", "new_text": "z"}}),
				calls(write("b"), script.Call{Tool: "show"}), done,
			},
		}
		r := newRun(nil, parked.Turns...).persistent(0)
		r.gateway.state.policies = policyOf(parked.Policy)
		r.start().leaves(v1alpha1.ReasonParked).approveWith(1, v1alpha1.ScopeRun, nil)
		r.again().leaves(v1alpha1.ReasonParked).approveWith(2, "", json.RawMessage(`{"command":"echo edited >> log","escalate":true}`))
		r.again().leaves(v1alpha1.ReasonParked)
		compat.Record("parked.jsonl", must(os.ReadFile(r.journalFile)))
		parked.Asks, parked.Files = r.asks(), r.files()
		parked.Scratch = tree{"fingerprint-key": string(must(os.ReadFile(r.scratch + "/fingerprint-key")))}

		before := len(r.requests())
		r.approve(3)
		r.again().succeeds()
		parked.FilesAtEnd, parked.TurnsLeft = r.files(), len(r.requests())-before
		Expect(parked.FilesAtEnd).To(Equal(tree{"a": "z", "b": "x", "log": "bump\nedited\n", "deps": `"n":7` + "\n"}))
		compat.RecordYAML("parked.yaml", parked)
	})

	resume := func(release compat.Release, api v1alpha1.ModelAPI) {
		var parked parkedRun
		release.Decode("parked.yaml", &parked)
		written := release.Read("parked.jsonl")
		r := newRun(parked.Files, parked.Turns...).persistent(0)
		r.spec.Model.API = api
		r.killToolbox()
		r.scratch = parked.Scratch.Create()
		r.startToolbox()
		r.journalFile = tree{"journal": string(written)}.Create() + "/journal"
		r.gateway.update(func(s *gatewayState) {
			s.policies, s.asks, s.journalBytes = policyOf(parked.Policy), parked.Asks, int64(len(written))
		})
		r.approve(len(parked.Asks))
		r.start().succeeds()
		Expect(r.files()).To(Equal(parked.FilesAtEnd))
		Expect(r.asks()).To(HaveLen(len(parked.Asks)))
		Expect(r.requests()).To(HaveLen(parked.TurnsLeft))
	}
	compat.EachRelease("repeats nothing and asks nothing again as it resumes a run parked by", func(release compat.Release) {
		resume(release, "")
	})
	compat.EachRelease("goes on over the Responses API with a run that was begun over chat by", func(release compat.Release) {
		resume(release, v1alpha1.ModelAPIResponses)
	})

	It("records an archive with a patch, files and a journal", func(ctx context.Context) {
		packed := afterInClone(ctx, "echo new >a; mkdir -p out/deep; echo é >out/deep/é.md; echo x >out/x").Archive
		content := contentOf(packed)
		Expect(content.Patch).To(ContainSubstring("-old\n+new\n"))
		Expect(content.Files).To(Equal(tree{"out/deep/é.md": "é\n", "out/x": "x\n"}))
		compat.Record("archive.tar.gz", packed)
		compat.Record("archive-streamed.tar.gz", streamed(packed))
		compat.RecordYAML("archive.yaml", content)
	})

	compat.EachRelease("has a reader that opens whole the archives of", func(release compat.Release) {
		var content archived
		release.Decode("archive.yaml", &content)
		for _, name := range []string{"archive.tar.gz", "archive-streamed.tar.gz"} {
			Expect(compat.Lost(content, contentOf(release.Read(name)))).To(BeEmpty(), name)
		}
	})
})
