//go:build linux

package plugin_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strings"
	"syscall"
	"testing"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const benchRuns, benchCallsPerRun = 1000, 100

// BenchmarkReplay compares the CPU time of replay with that of check, on the same 100,000 calls.
func BenchmarkReplay(b *testing.B) {
	recordedUnder := string(orPanic(os.ReadFile(samples + "coding-agent.yaml")))
	changed := strings.Replace(recordedUnder, "{commands: [pytest], action: allow}", "{commands: [pytest, make], action: allow}", 1)
	dir := b.TempDir()
	policy, calls, journals := filepath.Join(dir, "policy.yaml"), filepath.Join(dir, "calls"), filepath.Join(dir, "journals")
	if err := os.WriteFile(policy, []byte(changed), 0o600); err != nil {
		b.Fatal(err)
	}
	writeBenchInputs(b, recordedUnder, calls, journals)

	var checkTime, replayTime time.Duration
	var peak uint64
	for b.Loop() {
		spent, _ := measureCommand(b, calls, io.Discard, "check", "-f", policy)
		checkTime += spent
		var report strings.Builder
		spent, heap := measureCommand(b, journals, &report, "replay", "-f", policy, "--journal", "-")
		replayTime, peak = replayTime+spent, max(peak, heap)
		if !strings.HasSuffix(report.String(), "100000 calls in 1000 runs: 10000 looser, 0 stricter, 90000 unchanged, 0 not judged\n") {
			b.Fatalf("replay printed:\n%s", &report)
		}
	}
	b.ReportMetric(checkTime.Seconds()/float64(b.N), "check-cpu-s")
	b.ReportMetric(replayTime.Seconds()/float64(b.N), "replay-cpu-s")
	b.ReportMetric(replayTime.Seconds()/checkTime.Seconds(), "replay/check")
	b.ReportMetric(float64(peak)/(1<<20), "peak-heap-MiB")
	b.ReportMetric(float64(orPanic(os.Stat(journals)).Size())/(1<<20), "journals-MiB")
}

// benchCall returns the nth call. No two are the same.
func benchCall(n int) (string, tool.Args) {
	source := fmt.Sprintf("src/pkg%d/file.go", n)
	commands := []string{"go test ./src/pkg%d/... 2>&1 | tail -20", "grep -rn Name%d src", "git add -A && git commit -m 'Fix %d'", "make test-%d", "rm -rf build/%d"}
	switch kind := n % 10; {
	case kind < len(commands):
		return tool.RunCommand, tool.Args{"command": fmt.Sprintf(commands[kind], n)}
	case kind < 9:
		return tool.ReadFile, tool.Args{"path": source}
	}
	return tool.WriteFile, tool.Args{"path": source, "content": strings.Repeat("\tline of code\n", 70)}
}

// writeBenchInputs writes the same calls as lines for check, and as whole journals with a result of 1 kB for each call.
func writeBenchInputs(b *testing.B, manifest, callsPath, journalsPath string) {
	gate, calls, journals := gateUnder(false, manifest), orPanic(os.Create(callsPath)), orPanic(os.Create(journalsPath))
	result := strings.Repeat("a line of the tool's output, of 40 bytes\n", 25)
	for run := range benchRuns {
		r := record(gate)
		var lines strings.Builder
		for i := range benchCallsPerRun {
			name, args := benchCall(run*benchCallsPerRun + i)
			lines.WriteString(terminal.JSONLine(map[string]any{"tool": name, "args": args}))
			var answers []journal.Entry
			if kind := i % 10; kind == 3 || kind == 4 { // The policy asks about make and rm.
				answers = append(answers, personApproves)
			}
			r.call(name, args, answers...)
			r.entries[len(r.entries)-1].Text = result
		}
		orPanic(calls.WriteString(lines.String()))
		orPanic(journals.WriteString(r.end()))
	}
	for _, f := range []*os.File{calls, journals} {
		if err := f.Close(); err != nil {
			b.Fatal(err)
		}
	}
}

// measureCommand returns the CPU time of a command that reads a file, and the most heap that was in use meanwhile.
func measureCommand(b *testing.B, input string, out io.Writer, args ...string) (spent time.Duration, peakHeap uint64) {
	in := orPanic(os.Open(input))
	defer func() { _ = in.Close() }()
	runtime.GC()
	done := make(chan outcome)
	before := cpuTime()
	go func() { done <- runOn(in, out, args...) }()
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for tick := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-tick:
			metrics.Read(heap)
			peakHeap = max(peakHeap, heap[0].Value.Uint64())
		case o := <-done:
			if o.Status != 0 {
				b.Fatalf("%s failed: %s", args[0], o.Err)
			}
			return cpuTime() - before, peakHeap
		}
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
