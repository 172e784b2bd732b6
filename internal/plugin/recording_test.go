//go:build linux

package plugin_test

import (
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// recording writes a run's journal as dispatch does, with the verdicts of a real gate.
type recording struct {
	gate    *policy.Gate
	entries []journal.Entry
	turn    int
	// deps and resolve stand for the run's deps and its workspace.
	deps    map[string]any
	resolve policy.Resolver
	last    policy.Verdict
}

// orPanic is for code that the benchmark shares, which cannot use Gomega's global assertions.
func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gateUnder(unattended bool, manifests ...string) *policy.Gate {
	var objects []json.RawMessage
	for _, manifest := range manifests {
		objects = append(objects, orPanic(yaml.YAMLToJSON([]byte(manifest))))
	}
	return orPanic(policy.LoadGate(objects, unattended))
}

func recordUnder(spec string) *recording { return record(gateUnder(false, object("ToolPolicy", spec))) }

func record(gate *policy.Gate) *recording {
	return (&recording{gate: gate}).add(journal.Entry{Type: journal.Start, Run: "r"})
}

var recordingClock atomic.Int64

func (r *recording) add(e journal.Entry) *recording {
	e.Version, e.Time = journal.Version, time.Unix(recordingClock.Add(1), 0)
	r.entries = append(r.entries, e)
	return r
}

func (r *recording) id() string { return fmt.Sprintf("%d.1", r.turn) }

func (r *recording) judge(gate *policy.Gate, name string, args tool.Args) tool.Args {
	if t, exists := gate.Tool(name); exists {
		args = orPanic(t.Prepare(args))
	}
	v := gate.Judge(policy.Call{Tool: name, Args: args, Deps: r.deps, Resolve: r.resolve})
	if v.Explain() != r.last.Explain() || v.Path != r.last.Path {
		r.add(journal.Entry{Type: journal.Verdict, Call: r.id(), Tool: name, Action: string(v.Action), Rule: v.Rule, Reason: v.Explain(), Path: v.Path})
	}
	r.last = v
	return args
}

// call records a turn with one call, and the answers of people to it.
func (r *recording) call(name string, args tool.Args, answers ...journal.Entry) *recording {
	r.turn, r.last = r.turn+1, policy.Verdict{}
	r.add(journal.Entry{Type: journal.Turn, Turn: r.turn, Calls: []journal.ToolCall{{ID: r.id(), Name: name, Arguments: string(orPanic(json.Marshal(args)))}}})
	r.add(journal.Entry{Type: journal.Call, Call: r.id(), Tool: name})
	args = r.judge(r.gate, name, args)
	runs := r.last.Action == v1alpha1.ActionAllow
	for i, answer := range answers {
		answer.Type, answer.Call, answer.Approval = journal.Approval, r.id(), fmt.Sprintf("r-%d-%d", r.turn, i)
		r.add(journal.Entry{Type: journal.Approval, Call: r.id(), Approval: answer.Approval, Phase: string(v1alpha1.ApprovalPending)}).add(answer)
		if answer.Arguments != nil {
			args = r.judge(r.gate, name, orPanic(tool.ParseArgs(answer.Arguments)))
		}
		runs = answer.Phase == string(v1alpha1.ApprovalApproved)
	}
	if runs {
		r.add(journal.Entry{Type: journal.Intent, Call: r.id(), Tool: name, Digest: tool.Digest(args)})
	}
	return r.add(journal.Entry{Type: journal.Result, Call: r.id(), Text: "done"})
}

func (r *recording) command(source string, answers ...journal.Entry) *recording {
	return r.call(tool.RunCommand, tool.Args{"command": source}, answers...)
}

func (r *recording) write(path string, answers ...journal.Entry) *recording {
	return r.call(tool.WriteFile, tool.Args{"path": path, "content": "x"}, answers...)
}

func (r *recording) verify(source string) *recording {
	r.turn, r.last = r.turn+1, policy.Verdict{}
	r.add(journal.Entry{Type: journal.Verify, Call: r.id(), Text: source})
	r.judge(r.gate.ForVerify(), tool.RunCommand, tool.Args{"command": source})
	return r.add(journal.Entry{Type: journal.Result, Call: r.id()})
}

// end returns the finished journal.
func (r *recording) end() string {
	r.add(journal.Entry{Type: journal.End, Phase: string(v1alpha1.RunSucceeded)})
	return string(orPanic(journal.Encode(r.entries)))
}

// cutUntil returns the mildest shortened form of the finished journal whose Cut entry meets a condition.
func (r *recording) cutUntil(isWanted func(journal.Entry) bool) string {
	r.end()
	for version := range journal.EverShorter(journal.Of(r.entries...)) {
		var entries []journal.Entry
		for e := range version {
			entries = append(entries, e)
		}
		if isWanted(entries[1]) {
			return string(orPanic(journal.Encode(entries)))
		}
	}
	panic("the journal has no such cut")
}

var (
	personApproves = journal.Entry{Phase: string(v1alpha1.ApprovalApproved), DecidedBy: "alice"}
	personRejects  = journal.Entry{Phase: string(v1alpha1.ApprovalRejected), DecidedBy: "bob"}
	runScopeCovers = journal.Entry{Phase: string(v1alpha1.ApprovalApproved), Scope: "run", Reason: "covered by an earlier approval for the run"}
)

func personEdits(arguments string) journal.Entry {
	answer := personApproves
	answer.Arguments = json.RawMessage(arguments)
	return answer
}
