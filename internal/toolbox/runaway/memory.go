package runaway

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// fastestGrowth is a generous estimate of how fast processes can allocate memory, in bytes a millisecond.
const fastestGrowth = 16 << 20

// kernelPerTask is a generous estimate of a small process's kernel memory, such as its stack and page tables.
const kernelPerTask = 256 << 10

// Memory is the memory controller of a container's cgroup.
type Memory struct {
	dir, limitFile, usageFile string
	// unreclaimable returns the part of usage that the kernel cannot free.
	unreclaimable func(m *Memory, usage int64, stat map[string]int64) int64
}

// FindMemory returns the controller of cgroup v2 or v1 that is mounted at or in dir, or nil if there is none.
func FindMemory(dir string) *Memory {
	for _, m := range []*Memory{
		{dir, "memory.max", "memory.current", func(_ *Memory, usage int64, stat map[string]int64) int64 {
			return usage - stat["active_file"] - stat["inactive_file"] - stat["slab_reclaimable"]
		}},
		// Cgroup v1 does not say how much of the kernel's memory is cache, so count no more of it than the tasks can explain.
		{filepath.Join(dir, "memory"), "memory.limit_in_bytes", "memory.usage_in_bytes", func(m *Memory, _ int64, stat map[string]int64) int64 {
			kernel, _ := strconv.ParseInt(m.read("memory.kmem.usage_in_bytes"), 10, 64)
			return stat["total_rss"] + stat["total_shmem"] + min(kernel, int64(len(strings.Fields(m.read("tasks"))))*kernelPerTask)
		}},
	} {
		if m.read(m.limitFile) != "" {
			return m
		}
	}
	return nil
}

// check says how long the next check can wait, or why the call must stop.
func (m *Memory) check() (time.Duration, Stop) {
	const shortestWait, longestWait = time.Millisecond, 250 * time.Millisecond
	// Read the limit each time, because a pod can be resized. Without a limit, the file holds "max".
	limit, err := strconv.ParseInt(m.read(m.limitFile), 10, 64)
	if err != nil {
		return longestWait, ""
	}
	usage, _ := strconv.ParseInt(m.read(m.usageFile), 10, 64)
	reserve := min(max(limit/8, 32<<20), 512<<20, limit/4)
	room := limit - reserve - m.unreclaimable(m, usage, m.stat())
	if room < 0 {
		return longestWait, Stop("Killed, because the processes that were running were about to use up the " + mebibytes(limit) +
			" of memory that they share. Use less at a time.")
	}
	return max(shortestWait, time.Duration(min(room/fastestGrowth, longestWait.Milliseconds()))*time.Millisecond), ""
}

func (m *Memory) stat() map[string]int64 {
	stat := map[string]int64{}
	for line := range strings.SplitSeq(m.read("memory.stat"), "\n") {
		name, value, _ := strings.Cut(line, " ")
		stat[name], _ = strconv.ParseInt(value, 10, 64)
	}
	return stat
}

// read returns "" if the file cannot be read. The kernel still enforces the limit then.
func (m *Memory) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(m.dir, name))
	return strings.TrimSpace(string(content))
}
