package process

import (
	"context"
	"io"
	"os"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// watchPeriod is how long one runaway.Watch over a resident lasts. A watch that finds the storage full removes the
// files that were written since it began, so one watch for the resident's whole life could remove all of the run's work.
const watchPeriod = 2 * time.Second

// Resident is a long-running program, such as an MCP server, that serves many calls over its standard input and output.
type Resident struct {
	Command []string
	Env     map[string]string
	Input   *os.File
	Output  io.Writer
}

// Run runs the program until it exits, is stopped as a runaway, or ctx ends. There is no timeout. Run returns both
// ends of the standard error, and how the program ended. An error means that the program did not start, or that ctx ended.
func (r Resident) Run(ctx context.Context, box *sandbox.Sandbox, options Options) (toolboxrpc.Result, error) {
	stderr := headAndTail{keep: 1 << 10}
	cmd := options.command(r.Command, r.Env)
	cmd.Input, cmd.Output, cmd.Errors = r.Input, r.Output, &stderr

	end := exit{box: box}
	processCtx, kill := context.WithCancel(ctx)
	defer kill()
	var err error
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		end.status, err = box.Run(processCtx, cmd)
	}()
	var stop runaway.Stop
	for running := true; running && stop == ""; {
		stop = options.Watch.Run(ctx, func(watch context.Context) {
			select {
			case <-time.After(watchPeriod):
				return
			case <-watch.Done():
				kill()
			case <-exited:
			}
			<-exited
			running = false
		})
	}
	kill()
	<-exited
	if stop == "" && err != nil {
		return toolboxrpc.Result{}, err
	}
	end.stop = stop
	return end.result(endLine(stderr.String()), ""), nil
}
