package consolelab

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

const (
	runsPerBatch = 100
	// maxConfigMap is the most that a ConfigMap holds.
	maxConfigMap = 1 << 20
)

var prompt = strings.Repeat("Find out why the test fails, mend the cause, and run the tests again. ", 7)

// Seed stores runs, one in ten of them failed, and pending Approvals for calls that all differ.
func (l *Lab) Seed(ctx context.Context, runs, approvals int) error {
	run, err := l.createRun(ctx, "first", &v1alpha1.StoredOutputs{ConfigMaps: []string{"first-outputs"}, Bytes: 1, Digest: digestOf(nil)})
	if err != nil {
		return err
	}
	var copies []client.Object
	for i := 1; i < runs; i++ {
		next := run.DeepCopy()
		rename(next, "run", i)
		next.Labels[v1alpha1.BatchLabel], next.Spec.Prompt = fmt.Sprint("batch-", i/runsPerBatch), fmt.Sprint(i, ": ", prompt)
		if i%10 == 0 {
			runstatus.Set(next, runstatus.State{Phase: v1alpha1.RunFailed, Reason: v1alpha1.ReasonTurnLimit, Message: "The run reached its limit of 50 turns."}, time.Now())
		}
		copies = append(copies, next)
	}
	if err := l.storeCopies(ctx, "agentruns", copies); err != nil {
		return err
	}

	approval := newApproval("first", time.Hour)
	if err := l.admin.Create(ctx, approval); err != nil {
		return err
	}
	copies = nil
	for i := 1; i < approvals; i++ {
		next := approval.DeepCopy()
		rename(next, "approval", i)
		next.Spec = newApproval(fmt.Sprint("run-", i), time.Hour+time.Duration(i)*time.Second).Spec
		copies = append(copies, next)
	}
	return l.storeCopies(ctx, "approvals", copies)
}

// Ask creates an Approval that is more urgent than the seeded ones. Its name is that of its run.
func (l *Lab) Ask(ctx context.Context, name string) error {
	return l.admin.Create(ctx, newApproval(name, 30*time.Minute))
}

// SeedFinishedRun stores a run with a journal of some turns, each of which reads a file of 1 kB.
func (l *Lab) SeedFinishedRun(ctx context.Context, turns int) (*v1alpha1.AgentRun, error) {
	packed, err := archive.Journal(4*maxConfigMap, func(yield func(journal.Entry, error) bool) {
		for _, e := range journalOf(turns) {
			e.Version, e.Time = journal.Version, time.Now()
			if !yield(e, nil) {
				return
			}
		}
	})
	if err != nil {
		return nil, err
	}
	name := fmt.Sprint("turns-", turns)
	stored := &v1alpha1.StoredOutputs{Bytes: int64(len(packed)), Digest: digestOf(packed)}
	for ; len(packed) > 0; packed = packed[min(len(packed), maxConfigMap):] {
		part := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespaceOf(0), Name: fmt.Sprint(name, "-", len(stored.ConfigMaps))},
			BinaryData: map[string][]byte{v1alpha1.OutputPartKey: packed[:min(len(packed), maxConfigMap)]},
		}
		if err := l.admin.Create(ctx, part); err != nil {
			return nil, err
		}
		stored.ConfigMaps = append(stored.ConfigMaps, part.Name)
	}
	return l.createRun(ctx, name, stored)
}

// LastWords is what the model says in the last turn of a run of SeedFinishedRun.
const LastWords = "That was the last file."

func journalOf(turns int) []journal.Entry {
	entries := []journal.Entry{{Type: journal.Start, Text: prompt, Model: "custom:bench"}}
	for turn := 1; turn < turns; turn++ {
		call := journal.ToolCall{ID: fmt.Sprint(turn, ".1"), Name: tool.ReadFile, Arguments: fmt.Sprintf(`{"path":"src/file%d.go"}`, turn)}
		var file strings.Builder
		for file.Len() < 1000 {
			fmt.Fprintf(&file, "\tif err := check(ctx, %q); err != nil {\n\t\treturn err\n\t}\n", rand.Text())
		}
		entries = append(entries,
			journal.Entry{Type: journal.Turn, Turn: turn, Text: "I will read the next file.", Calls: []journal.ToolCall{call}, Cost: "0.01"},
			journal.Entry{Type: journal.Call, Call: call.ID, Tool: call.Name},
			journal.Entry{Type: journal.Verdict, Call: call.ID, Tool: call.Name, Action: "allow", Rule: "ToolPolicy/coding: gating.default"},
			journal.Entry{Type: journal.Intent, Call: call.ID, Tool: call.Name, Digest: digestOf([]byte(call.Arguments))},
			journal.Entry{Type: journal.Result, Call: call.ID, Text: file.String()},
		)
	}
	return append(entries, journal.Entry{Type: journal.Turn, Turn: turns, Text: LastWords}, journal.Entry{Type: journal.End, Phase: string(v1alpha1.RunSucceeded)})
}

// createRun creates a run that has succeeded.
func (l *Lab) createRun(ctx context.Context, name string, outputs *v1alpha1.StoredOutputs) (*v1alpha1.AgentRun, error) {
	run := &v1alpha1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespaceOf(0), Name: name, Labels: map[string]string{"team": "web"}, Annotations: map[string]string{v1alpha1.CreatorAnnotation: "carol@example.com"},
		},
		Spec: v1alpha1.AgentRunSpec{
			Prompt: prompt, Model: v1alpha1.Model{Name: "custom:bench", BaseURL: "http://127.0.0.1:1/v1"}, PolicyRef: &v1alpha1.PolicyReference{Name: "coding"},
			Workspace: &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: "https://git.example.com/acme/web"}},
		},
	}
	if err := l.admin.Create(ctx, run); err != nil {
		return nil, err
	}
	verdicts := v1alpha1.Verdicts{Allow: 20, Approve: 2}
	run.Status = v1alpha1.AgentRunStatus{
		Output: strings.Repeat("The cause was a race in the set-up. ", 14), Outputs: outputs, Changes: &v1alpha1.Changes{Files: 2},
		Usage:          v1alpha1.Usage{Turns: 20, ToolCalls: 22, InputTokens: 250_000, OutputTokens: 4000, Spending: v1alpha1.Spending{Cost: "0.42"}, Verdicts: verdicts},
		VerdictsByRule: []v1alpha1.RuleVerdicts{{Policy: "ToolPolicy/coding", Verdicts: verdicts}},
		Sandbox:        v1alpha1.SandboxBubblewrap, Attempts: 1, PodName: name + "-1", PodUID: uuid.NewUUID(), NodeName: "node-1", AgentID: rand.Text(),
		StartTime: new(metav1.NewTime(time.Now().Add(-5 * time.Minute))),
	}
	runstatus.Set(run, runstatus.State{Phase: v1alpha1.RunSucceeded, Reason: v1alpha1.ReasonCompleted, Message: "The run has completed."}, time.Now())
	return run, l.admin.Status().Update(ctx, run)
}

func newApproval(name string, left time.Duration) *v1alpha1.Approval {
	command := "make test PACKAGE=" + name
	return &v1alpha1.Approval{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespaceOf(0), Name: name, Labels: map[string]string{v1alpha1.BatchLabel: "nightly"}},
		Spec: v1alpha1.ApprovalSpec{Request: v1alpha1.ApprovalRequest{
			Run: name, RunUID: uuid.NewUUID(), CallID: "1.1", Tool: tool.RunCommand, Summary: command,
			Arguments: runtime.RawExtension{Raw: fmt.Appendf(nil, `{"command":%q}`, command)}, ArgumentsDigest: tool.Digest(tool.Args{"command": command}),
			Reason: "ToolPolicy/coding: gating.default", Rules: []v1alpha1.AskingRule{{Policy: "ToolPolicy/coding", Rule: "gating.default"}},
			Context:   v1alpha1.ApprovalContext{Task: prompt[:200], Requester: "carol@example.com", ModelSaid: "I have changed the set-up, and will run the tests."},
			ExpiresAt: metav1.NewTime(time.Now().Add(left)),
		}},
	}
}

func digestOf(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }
