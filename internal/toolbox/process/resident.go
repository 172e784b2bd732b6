package process

import (
	"context"
	"io"
	"os"
	"time"

	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// shift is how long one watch over a resident lasts. A watch that finds the storage full removes what
// was written since it began, which must not be all the work of the run.
const shift = 2 * time.Second

// Resident is a program that stays for many calls, and converses on its standard streams.
type Resident struct {
	Command []string
	Env     map[string]string
	Input   *os.File
	Output  io.Writer
}

// Run runs the program until it exits, is stopped as a runaway, or ctx ends. There is no timeout. It returns
// the last of the standard error, and how the program ended. An error means that it did not start, or that ctx ended.
func (r Resident) Run(ctx context.Context, box *sandbox.Sandbox, limits Limits) (string, error) {
	stderr := headAndTail{keep: 1 << 10}
	cmd := limits.confine(sandbox.Command{Argv: r.Command, Env: r.Env, Stdin: r.Input, Output: r.Output, Errors: &stderr})
	cmd.Proxy, cmd.CABundle = limits.Proxy, limits.CABundle

	end := ending{writeRefusal: box.WriteRefusal()}
	alive, kill := context.WithCancel(ctx)
	defer kill()
	var err error
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		end.status, err = box.Run(alive, cmd)
	}()
	var stop runaway.Stop
	for running := true; running && stop == ""; {
		stop = limits.Watch.Run(ctx, func(watch context.Context) {
			select {
			case <-time.After(shift):
				return
			case <-watch.Done():
				kill()
			case <-gone:
			}
			<-gone
			running = false
		})
	}
	kill()
	<-gone
	if end.stop = stop; stop == "" && err != nil {
		return "", err
	}
	return end.outcome(endLine(stderr.String()), "").Text, nil
}
