package backend

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// MaxTasks limits the processes and threads of one call.
const MaxTasks = 1024

// SetLimits makes a process and its descendants the OOM killer's first choice, gives them the lowest priority, and
// makes fork fail once their user has that many tasks in their user namespace.
func SetLimits(pid int, tasks uint64) error {
	if err := os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0); err != nil {
		return fmt.Errorf("raising the process's OOM score: %w", err)
	}
	// At equal priority, hundreds of busy processes would starve the toolbox, which could then not stop them in time.
	const lowestPriority = 19
	if err := unix.Setpriority(unix.PRIO_PROCESS, pid, lowestPriority); err != nil {
		return fmt.Errorf("lowering the process's priority: %w", err)
	}
	var limit unix.Rlimit
	err := unix.Prlimit(pid, unix.RLIMIT_NPROC, nil, &limit)
	if err == nil {
		tasks = min(tasks, limit.Cur)
		err = unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: tasks, Max: tasks}, nil)
	}
	if err != nil {
		return fmt.Errorf("limiting the number of processes: %w", err)
	}
	return nil
}
