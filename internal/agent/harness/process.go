package harness

import (
	"context"
	"errors"
	"regexp"
	"sync"
	"sync/atomic"

	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	adapters "gatehouse.dev/gatehouse/internal/harness"
)

var (
	// errStop ends a process so that the loop can take the next step.
	errStop = errors.New("the harness is being stopped")
	// A session's ID becomes an argument of the program.
	validSession = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$`)
)

// process is one start of the program. Its requests become jobs, which one goroutine does in their order.
// A request to the model therefore waits for a call that is under way.
type process struct {
	*Driver
	// frame has the tools and the instructions that the program was started with.
	frame conversation.Frame
	// resumed is the session that it was told to resume, if any.
	resumed string
	input   string
	// start is the last turn before it.
	start int

	jobs    chan func(context.Context) error
	refused chan string
	// stopped is closed once the program is gone.
	stopped chan struct{}
	// waiting maps the JSON-RPC ID of each call that the program waits for to the function that ends the wait.
	waiting sync.Map
	// pending counts the MCP calls that have no result yet. reading is held while an MCP message is read.
	pending atomic.Int32
	reading sync.Mutex

	// Only the jobs use the rest.

	// turns counts the turns of the conversation, without asides.
	turns int
	// calls has the calls of those turns, by the provider's ID. latest has those of the last turn.
	calls  map[string]*call
	latest []*call
	// texts counts the user's texts in the last request.
	texts int
	// unclear says that the last reply came after what may have been the answer.
	unclear bool
	// modelError is the model's error since the last turn, if any. modelErrors counts them.
	modelError  *model.Error
	modelErrors int
	lastRefusal string
	// hasSession and done say that the program has named its session, and has reported that it is done.
	hasSession, done bool
}

func newProcess(d *Driver, frame conversation.Frame) *process {
	resumed := d.sessionToResume()
	return &process{
		Driver: d, frame: frame, resumed: resumed, input: d.prompt(frame, resumed != ""), start: d.state().Turn,
		jobs: make(chan func(context.Context) error), refused: make(chan string, maxRefusals), stopped: make(chan struct{}), calls: map[string]*call{},
	}
}

// run starts the program and serves it. The program is gone when run returns.
func (p *process) run(ctx context.Context) error {
	socket, closeEndpoint, err := p.listen()
	if err != nil {
		return err
	}
	defer closeEndpoint()
	// The program is killed before its open requests fail, so that its state does not keep those failures.
	defer close(p.stopped)
	program, err := p.launch(ctx, socket)
	if err != nil {
		return err
	}
	defer func() { _ = program.Close() }()
	go p.read(program)

	for err == nil {
		select {
		case job := <-p.jobs:
			err = job(ctx)
		case why := <-p.refused:
			err = p.recordRefusal(why)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	for range len(p.refused) {
		if err := p.recordRefusal(<-p.refused); err != nil {
			return err
		}
	}
	if _, failed := errors.AsType[failure](err); failed && p.modelError != nil && !p.stillResuming() {
		return p.loop.ModelFailure(p.modelError)
	}
	return err
}

// stillResuming reports whether the program has had no turn in a resumed session. If it fails now, a new session may work.
func (p *process) stillResuming() bool { return p.resumed != "" && p.turns == 0 }

// do has a job done, and reports whether it succeeded. A job's error ends the process, and do then returns once the program is gone.
func (p *process) do(job func(context.Context) error) bool {
	succeeded := make(chan struct{})
	select {
	case p.jobs <- func(ctx context.Context) error {
		err := job(ctx)
		if err == nil {
			close(succeeded)
		}
		return err
	}:
	case <-p.stopped:
		return false
	}
	select {
	case <-succeeded:
		return true
	case <-p.stopped:
		return false
	}
}

// refuse notes a refused request. It never waits, so a flood of them costs nothing.
func (p *process) refuse(why string) {
	select {
	case p.refused <- why:
	default:
	}
}

func (p *process) recordRefusal(why string) error {
	p.lastRefusal = why
	switch {
	case p.refusals >= maxRefusals:
		return nil
	case p.refusals == maxRefusals-1:
		why += " (later refusals are not listed)"
	}
	return p.record(journal.Entry{Reason: journal.HarnessRefused, IsError: true, Text: why})
}

func (p *process) handleEvent(event adapters.Event) error {
	p.done = p.done || event.Done
	switch {
	case event.Failure != "":
		return p.failUnlessCut(failure("it reports: " + event.Failure))
	case event.Session == "" || p.hasSession:
		return nil
	}
	p.hasSession = true
	switch {
	case p.resumed != "" && event.Session != p.resumed:
		return failure("it did not resume its session.")
	case p.resumed != "":
		return nil
	case !validSession.MatchString(event.Session):
		return p.record(journal.Entry{Reason: journal.HarnessSessionLost, IsError: true, Text: "The session cannot be resumed, as its ID is not valid."})
	}
	return p.record(journal.Entry{Reason: journal.HarnessSession, Turn: p.start, Text: event.Session})
}

// failUnlessCut leaves an answer that was cut to the loop, as a program may take that for an error.
func (p *process) failUnlessCut(cause failure) error {
	if p.state().Step == conversation.AnswerCut {
		return errStop
	}
	return cause
}

// handleExit judges how the program ended. It always returns an error, which is errStop if the run goes on.
func (p *process) handleExit(err error) error {
	exit, exited := errors.AsType[*toolboxrpc.ExitError](err)
	switch {
	case errors.Is(err, toolboxrpc.ErrLost):
		return err
	case !exited:
		return failure("it could not run: " + err.Error())
	}
	if err := p.closeUnmadeCalls(); err != nil {
		return err
	}
	s := p.state()
	switch {
	case s.Step == conversation.NotDone:
		return errStop
	case exit.Failed:
		return p.failUnlessCut(failure("it ended with an error: " + exit.Text))
	case p.turns == 0:
		return failure("it ended without giving the model the task. " + exit.Text)
	case s.Step != conversation.Answered || p.modelError != nil:
		return p.failUnlessCut(failure("it ended before the model had given an answer. " + exit.Text))
	case !p.done:
		return failure("it ended without reporting that it was done. " + exit.Text)
	case p.unclear && p.unclearAnswers >= maxUnclearAnswers:
		return failure("it keeps asking the model for more after the answer, so the answer cannot be told from the rest.")
	case p.unclear:
		p.unclearAnswers++
		return errStop
	}
	if err := p.record(journal.Entry{Reason: journal.HarnessFinished, Turn: s.Turn}); err != nil {
		return err
	}
	return errStop
}
