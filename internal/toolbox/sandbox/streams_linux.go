package sandbox

import (
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// drainTime is how long output is awaited from a sandbox that is gone.
const drainTime = 3 * time.Second

// connectStreams gives a process the streams of cmd, always through pipes, and returns the function
// that waits for the rest of its output. exec's WaitDelay would do that too, but also kill a keeper
// that is slow to clear up.
func connectStreams(process *exec.Cmd, cmd Command) (finish func(), err error) {
	var (
		copying      sync.WaitGroup
		ours, theirs []*os.File
	)
	finish = func() {
		for i := range ours {
			_ = theirs[i].Close()
			_ = ours[i].SetDeadline(time.Now().Add(drainTime))
		}
		copying.Wait()
	}
	connect := func(stream *io.Writer, to io.Writer) error {
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		*stream, ours, theirs = w, append(ours, r), append(theirs, w)
		copying.Go(func() {
			_, _ = io.Copy(to, r)
			_ = r.Close()
		})
		return nil
	}
	process.Stdin = cmd.input()
	err = connect(&process.Stdout, cmd.Output)
	if process.Stderr = process.Stdout; err == nil && cmd.Errors != nil {
		err = connect(&process.Stderr, cmd.Errors)
	}
	if err != nil {
		finish()
	}
	return finish, err
}
