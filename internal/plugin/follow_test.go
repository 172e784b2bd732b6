//go:build linux

package plugin_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

var _ = Describe("A run with several pods", func() {
	entries := []journal.Entry{
		{Type: journal.Start, Text: "Work."}, {Type: journal.Checkpoint}, {Type: journal.Leave, Reason: "Parked"}, {Type: journal.Resume},
		{Type: journal.Turn, Text: "Done."}, {Type: journal.End, Phase: string(v1alpha1.RunSucceeded)},
	}
	for i := range entries {
		entries[i].Version, entries[i].Time = journal.Version, time.Unix(int64(i), 0)
	}
	state := func(phase v1alpha1.RunPhase, reason, pod string, between bool) *v1alpha1.AgentRun {
		r := &v1alpha1.AgentRun{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.AgentRunKind},
			ObjectMeta: metav1.ObjectMeta{Name: "r", Namespace: "default", UID: "r"},
			Spec:       v1alpha1.AgentRunSpec{Persistence: &v1alpha1.Persistence{}, TTLSecondsAfterFinished: new(int32(0))},
			Status:     v1alpha1.AgentRunStatus{PodName: pod, StartTime: new(metav1.Now()), ClaimName: "r-data"},
		}
		if between {
			r.Status.NextAttemptTime = new(metav1.Now())
		}
		runstatus.Set(r, runstatus.State{Phase: phase, Reason: reason, Message: "It is " + reason + "."}, time.Now())
		return r
	}
	first, second := state(v1alpha1.RunRunning, "Working", "one", false), state(v1alpha1.RunRunning, "Working", "two", false)
	parked := state(v1alpha1.RunAwaitingApproval, v1alpha1.ReasonParked, "one", true)
	suspended := state(v1alpha1.RunSuspended, v1alpha1.ReasonSuspended, "one", true)
	succeeded := state(v1alpha1.RunSucceeded, "Completed", "two", false)
	succeeded.Status.Outputs = &v1alpha1.StoredOutputs{ConfigMaps: []string{"deleted"}}

	var patches chan string
	parts := map[string][]byte{}
	// store returns an archive of a journal, which the server has in a ConfigMap.
	store := func(name string, entries ...journal.Entry) *v1alpha1.StoredOutputs {
		packed, err := archive.Journal(1<<20, journal.Of(entries...))
		Expect(err).To(Succeed())
		parts[name] = packed
		return &v1alpha1.StoredOutputs{ConfigMaps: []string{name}, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(packed))}
	}
	withSnapshot := func(r *v1alpha1.AgentRun) *v1alpha1.AgentRun {
		r = r.DeepCopy()
		r.Status.Outputs = store("snapshot", entries[:3]...)
		r.Status.Outputs.Snapshot = &v1alpha1.Snapshot{Time: metav1.Unix(60, 0)}
		return r
	}
	// through runs the plugin on a run that goes through states, and is then deleted.
	through := func(logs map[string][]journal.Entry, states []*v1alpha1.AgentRun, args ...string) outcome {
		GinkgoT().Setenv("KUBECONFIG", os.DevNull)
		GinkgoT().Setenv("KUBERNETES_SERVICE_HOST", "")
		patches = make(chan string, 1)
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			reply := json.NewEncoder(w).Encode
			switch log := logs[path.Base(path.Dir(r.URL.Path))]; {
			case log != nil:
				lines, _ := journal.Encode(log)
				_, _ = w.Write(lines)
			case parts[path.Base(r.URL.Path)] != nil:
				_ = reply(map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "binaryData": map[string][]byte{v1alpha1.OutputPartKey: parts[path.Base(r.URL.Path)]}})
			case r.Method == http.MethodPatch:
				body, _ := io.ReadAll(r.Body)
				patches <- string(body)
			case r.URL.Query().Has("watch"):
				for _, next := range states[1:] {
					_ = reply(map[string]any{"type": "MODIFIED", "object": next})
				}
				_ = reply(map[string]any{"type": "DELETED", "object": states[0]})
			case r.Method == http.MethodPost, path.Base(r.URL.Path) == "r":
				_ = reply(states[0])
			case path.Base(r.URL.Path) == "agentruns":
				_ = reply(map[string]any{"apiVersion": first.APIVersion, "kind": "AgentRunList", "items": states[:1]})
			default:
				gone := apierrors.NewNotFound(v1alpha1.GroupVersion.WithResource("things").GroupResource(), "it").ErrStatus
				gone.APIVersion, gone.Kind = "v1", "Status"
				w.WriteHeader(http.StatusNotFound)
				_ = reply(gone)
			}
		}))
		defer api.Close()
		return run(append(args, "--server", api.URL)...)
	}
	type states = []*v1alpha1.AgentRun
	logs := map[string][]journal.Entry{"one": entries[:3], "two": entries}
	start := []string{"run", "Work.", "--model", "custom:m", "--base-url", "http://llm/v1"}

	It("is followed through them, and each entry and each status is shown once", func() {
		o := through(logs, states{first, parked, parked, suspended, suspended, second, succeeded}, "logs", "-f", "r")
		Expect(o).To(ends(0, `^start .*\nprompt\n.*Work.\nleave +Parked\nresume .*\nmodel\n.*Done.\nend +Succeeded\n$`,
			`^status +The run is parked.*\nstatus +It is Suspended.\n$`))
	})

	It("is continued by a follow-up that has only what the flags give", func() {
		earlier := succeeded.DeepCopy()
		earlier.Spec.Model.Name = "custom:m"
		followUp := func(flags ...string) outcome {
			return through(nil, states{earlier}, append([]string{"continue", "r", "More.", "--dry-run=client", "-o", "yaml"}, flags...)...)
		}
		Expect(followUp("--max-turns", "3")).To(ends(0, `(?s)name: r-2\n.*continueFrom:\n +run: r\n.*limits:\n +turns: 3\n +model:\n +name: custom:m\n +prompt: More.\n`, nothing))
		Expect(followUp("--temperature", "1")).To(ends(2, nothing, "add --model"))
		short := file(object("AgentRun", "{prompt: More., continueFrom: {run: r}}"))
		Expect(run("run", "-f", short, "--dry-run=client")).To(ends(0, "created", nothing))
		earlier.Name = "issue-41"
		Expect(followUp()).To(ends(0, "name: issue-41-2\n", nothing))
		earlier.Name, earlier.Spec.ContinueFrom = "issue-41-2", &v1alpha1.ContinueFrom{Run: "issue-41"}
		Expect(followUp()).To(ends(0, "name: issue-41-3\n", nothing))
		Expect(through(nil, states{first}, "continue", "r", "More.")).To(ends(1, nothing, "has not ended"))
	})

	It("shows its snapshot while it is parked, and says that it is the work so far", func() {
		const soFar = "has not ended. This is its work so far, as stored at 1970-01-01T00:01:00Z"
		Expect(through(nil, states{withSnapshot(parked)}, "logs", "r")).To(ends(0, "Work.", soFar))
		Expect(through(nil, states{withSnapshot(parked)}, "cp", "r", tree{}.Create())).Should(HaveField("Err", ContainSubstring(soFar)))
		Expect(through(logs, states{withSnapshot(parked), second, succeeded}, "logs", "-f", "r")).To(
			ends(0, `^start .*\nprompt\n.*Work.\nleave +Parked\nresume .*\nmodel\n.*Done.\nend +Succeeded\n$`, ""))
	})

	It("shows the journal from its pod's log after that of the snapshot that it ended with", func() {
		failed := withSnapshot(state(v1alpha1.RunFailed, "PodLost", "two", false))
		failed.Status.RecoveredJournal = store("recovered", entries[1:5]...)
		Expect(through(nil, states{failed}, "logs", "r")).To(
			ends(0, `^start .*\nprompt\n.*Work.\nleave +Parked\nresume .*\nmodel\n.*Done.\n$`, "stored nothing at its end"))
	})

	It("succeeds though its TTL has deleted it", func() {
		Expect(through(logs, states{second, succeeded}, start...)).To(ends(0, "^Done.\n$", "Succeeded"))
		Expect(through(logs, states{second}, start...)).To(ends(0, "^Done.\n$", "Succeeded"))
		Expect(through(nil, states{parked, succeeded}, "logs", "-f", "r")).To(ends(0, nothing, "(?s)on its volume.*deleted after its TTL"))
		Expect(through(nil, states{parked}, "logs", "-f", "r")).To(ends(1, nothing, "was deleted"))
	})

	It("says where its journal and files are while it has no pod", func() {
		Expect(through(nil, states{parked}, "logs", "r")).To(ends(0, nothing, "(?s)journal is on its volume.*Parked"))
		failed := states{state(v1alpha1.RunFailed, "PodLost", "one", false)}
		Expect(through(nil, failed, "logs", "r")).To(ends(1, nothing, "PersistentVolumeClaim r-data"))
		Expect(through(nil, failed, "cp", "r", tree{}.Create())).To(ends(1, nothing, "PersistentVolumeClaim r-data"))
	})

	It("is suspended and resumed, until it has ended", func() {
		for verb, patch := range map[string]string{"suspend": `{"suspend":true}`, "resume": `{"suspend":false}`, "cancel": `{"cancel":true}`} {
			Expect(through(nil, states{first}, verb, "r")).To(ends(0, "/r "+strings.TrimSuffix(verb, "e"), nothing))
			Expect(patches).To(Receive(MatchJSON(`{"metadata":{"uid":"r"},"spec":` + patch + `}`)))
			Expect(through(nil, states{succeeded}, verb, "r")).To(ends(1, nothing, "already ended"))
			Expect(patches).To(BeEmpty())
		}
	})
})
