package landlock

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/helper"
)

// runReaper starts the reaper in dir, supervises the command, and returns its exit status.
func runReaper(ctx context.Context, p backend.Process, dir string, rules ruleset, spec execSpec, s *supervisor) (int, error) {
	encoded, err := json.Marshal(spec)
	if err != nil {
		return 0, err
	}
	specFile, err := p.MemoryFile(string(encoded))
	if err != nil {
		return 0, err
	}
	control, finish, err := helper.NewControlSocket(ctx, s.serve)
	if err != nil {
		return 0, err
	}
	p.Own(control)
	reaper := exec.CommandContext(ctx, helper.Self, helperArgv(reaperRole)[1:]...)
	reaper.Dir, reaper.Env = dir, []string{}
	reaper.ExtraFiles = []*os.File{control, rules.File, specFile}
	reaper.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGTERM}
	reaper.Cancel = func() error { return reaper.Process.Signal(unix.SIGTERM) }
	closeStreams, err := connectStreams(reaper, p)
	if err != nil {
		return 0, errors.Join(err, finish())
	}

	// Pdeathsig fires when the thread that started the reaper exits, so the Go runtime must not retire that thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err = reaper.Start()
	if err == nil {
		p.CloseFiles()
		err = reaper.Wait()
	}
	closeStreams()
	failure := errors.Join(finish(), ctx.Err())
	switch {
	case failure != nil:
		return 0, failure
	case reaper.ProcessState == nil || !reaper.ProcessState.Exited():
		return 0, fmt.Errorf("running the call's reaper: %w", err)
	}
	return reaper.ProcessState.ExitCode(), nil
}

// connectStreams connects a process to the streams of p, always through pipes. finish waits for the rest of the output.
// exec.Cmd.WaitDelay would wait too, but would also kill a reaper that is slow to clean up.
func connectStreams(process *exec.Cmd, p backend.Process) (finish func(), err error) {
	var (
		copying          sync.WaitGroup
		readers, writers []*os.File
	)
	finish = func() {
		for i := range readers {
			_ = writers[i].Close()
			_ = readers[i].SetDeadline(time.Now().Add(backend.DrainTimeout))
		}
		copying.Wait()
	}
	connect := func(stream *io.Writer, to io.Writer) error {
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		*stream, readers, writers = w, append(readers, r), append(writers, w)
		copying.Go(func() {
			_, _ = io.Copy(to, r)
			_ = r.Close()
		})
		return nil
	}
	process.Stdin = p.Input
	err = connect(&process.Stdout, p.Output)
	process.Stderr = process.Stdout
	if err == nil && p.Errors != nil {
		err = connect(&process.Stderr, p.Errors)
	}
	if err != nil {
		finish()
	}
	return finish, err
}
