// Package dispatch takes a tool call from request to result. It validates the call, judges it, asks people if
// the policy says so, journals the intent, runs the call, and journals the result.
//
// A driver decides which calls to make. The agent's model loop is one driver, and the plugin's call command is
// another. Whatever the driver does, a Dispatcher keeps these promises:
//
//   - No call runs without a verdict under the policy that is in force (authorize.go).
//   - What a person approved is what runs (approvals.go, preview.go).
//   - A call that needs several people counts each of them once (count.go).
//   - A call runs at most once, even across pods (history.go).
//   - People get one question at a time, and nothing else runs from that question to the call's result (lock.go).
package dispatch

import (
	"context"
	"errors"

	"golang.org/x/sync/semaphore"

	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/policy"
)

// Config is what a Dispatcher works with.
type Config struct {
	Policies Policies
	Approver Approver
	Toolbox  *toolboxrpc.Client
	Network  invoke.Network
	// Deps are the run's deps before any custom tool has changed them.
	Deps map[string]any

	// Record appends an entry to the journal. An intent must be on disk when Record returns.
	Record func(journal.Entry) error
	// Checkpoints has the state of each approval journalled, so that another pod can resume the call.
	Checkpoints bool
	// NoPreviews leaves diffs and rehearsals out of the questions, for an Approver that shows them to nobody.
	NoPreviews bool

	// Around, if set, wraps the part of a call from its intent to its result. If it does not call run, the call does not start.
	Around func(ctx context.Context, run func() error) error
	// OnFirstContact, if set, is called before an MCP server is first asked for its tools.
	OnFirstContact func(server string)
	// RunName identifies the run to the fault tests.
	RunName string
}

// Policy is the policies that govern a run at one moment.
type Policy struct {
	Gate *policy.Gate
	// Digest changes whenever an enforced policy changes.
	Digest string
}

// Policies supplies the policy, which may change or lapse at any time.
type Policies interface {
	// Await returns the policy in force. It blocks while there is none, or while the run is suspended.
	Await(context.Context) (Policy, error)
	// InForce returns at once. The gate is nil while no policy is in force.
	InForce() (gate *policy.Gate, suspended bool)
	// Confirmed returns the gate for a call that is under way. It waits while the policy may be out of date, so that an
	// outage does not fail the call. The gate is nil if a policy is missing or invalid, or if ctx ends.
	Confirmed(context.Context) *policy.Gate
}

// Request asks for one tool call.
type Request struct {
	// ID names the call in the journal. It must be unique within the run, and the same in a pod that resumes the call.
	ID   string
	Tool string
	// Arguments should be a JSON object.
	Arguments string

	// Explanation is what the driver's model said before the call. It is shown to approvers as the model's words.
	Explanation string
	// Journalled says that the driver has already put the arguments in the journal, so they are not repeated.
	Journalled bool
	// Defect, if set, says why the arguments cannot be trusted. The call is then refused with that text.
	Defect string
	// IfDenied is added to the result if a policy or a person stops the call.
	IfDenied string
	// AdaptGate, if set, derives the gate for a call that the run's author chose, and not its model.
	AdaptGate func(*policy.Gate) *policy.Gate
}

// Result is what came of a call. The journal has it too.
type Result struct {
	// Text and IsError are what a model is told.
	Text    string
	IsError bool
	// Verdict is the last verdict on the call. Its Action is empty if the call was never judged.
	Verdict policy.Verdict
	// Refusal says why the call was refused, if it was.
	Refusal string
	// Ran says that the tool ran to its end. Output is then its own result, without the notes that Text has.
	Ran    bool
	Output toolboxrpc.Result
}

// Dispatcher runs the calls of one run. After Replay and Recover, it is safe for concurrent use.
type Dispatcher struct {
	config Config
	runner invoke.Runner
	// lock is a readers-writer lock that serves waiters in order, and that a context can interrupt.
	lock    *semaphore.Weighted
	history history
	deps    deps
	mcp     mcpTools

	// asked counts the run's Approvals. Like runGrants, it changes only under the exclusive lock.
	asked     int64
	runGrants runGrants
}

// New returns a Dispatcher. It must be closed.
func New(config Config) *Dispatcher {
	d := &Dispatcher{config: config, lock: semaphore.NewWeighted(maxParallel), history: newHistory(), deps: deps{values: config.Deps}}
	if config.Around == nil {
		d.config.Around = func(_ context.Context, run func() error) error { return run() }
	}
	d.runner = invoke.Runner{Toolbox: config.Toolbox, Network: config.Network, Local: map[string]invoke.LocalTool{}, Servers: d.newServers()}
	return d
}

// Provide has a built-in tool served by the driver, such as one that reads its conversation. Call it before any call.
func (d *Dispatcher) Provide(name string, run invoke.LocalTool) { d.runner.Local[name] = run }

// Close stops the MCP servers, and closes the connections to them.
func (d *Dispatcher) Close() { d.runner.Servers.Close() }

// Call takes one call to its result. A refusal or a tool's failure is a Result. An error means that the run
// cannot go on: the journal failed, the toolbox is gone or ctx has ended. The Result then has what is known.
// The driver must make no call after an error other than ErrRepeatedID, as an Approval may still be pending.
func (d *Dispatcher) Call(ctx context.Context, request Request) (Result, error) {
	c, err := d.accept(request)
	if err != nil {
		return Result{}, err
	}
	err = d.complete(ctx, c)
	return c.outcome(), err
}

// complete gives a call its result, and applies its change to the deps before it releases the lock.
func (d *Dispatcher) complete(ctx context.Context, c *call) error {
	attempt := func(mode lockMode) error {
		return d.withLock(ctx, c, mode, func() error {
			err := d.run(ctx, c, mode)
			return errors.Join(err, d.patchDeps(c.ID, c.result.Output.DepsPatch))
		})
	}
	if err := attempt(shared); !errors.Is(err, errNeedsApproval) {
		return err
	}
	return attempt(exclusive)
}
