//go:build linux

package runaway_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func TestRunaway(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Runaway")
}

const mebibyte = 1 << 20

func untilStopped(ctx context.Context) { Eventually(ctx.Done(), time.Minute).Should(BeClosed()) }

// withMounts returns a path to dir as a process sees it that has the given mounts of bubblewrap.
func withMounts(dir string, mounts ...string) string {
	GinkgoHelper()
	holder := exec.Command("bwrap", slices.Concat([]string{"--dev-bind", "/", "/"}, mounts, []string{"sh", "-c", "echo $$; exec cat"})...)
	holder.Stderr = GinkgoWriter
	input, err := holder.StdinPipe()
	Expect(err).NotTo(HaveOccurred())
	output, err := holder.StdoutPipe()
	Expect(err).NotTo(HaveOccurred())
	Expect(holder.Start()).To(Succeed())
	DeferCleanup(func() error { return errors.Join(input.Close(), holder.Wait()) })
	var pid int
	Expect(fmt.Fscan(output, &pid)).To(Equal(1))
	return fmt.Sprintf("/proc/%d/root%s", pid, dir)
}

var _ = Describe("The watch on memory", func() {
	v2 := func(limit string, current, cache int) sandboxtest.Tree {
		return sandboxtest.Tree{
			"memory.max": limit + "\n", "memory.current": fmt.Sprintln(current * mebibyte),
			"memory.stat": fmt.Sprintf("anon 1\nactive_file 0\ninactive_file %d\n", cache*mebibyte),
		}
	}
	v1 := func(limit string, rss, shared int) sandboxtest.Tree {
		return sandboxtest.Tree{
			"memory/memory.limit_in_bytes": limit + "\n", "memory/memory.usage_in_bytes": "1073741824\n",
			"memory/memory.stat": fmt.Sprintf("total_rss %d\ntotal_shmem %d\n", rss*mebibyte, shared*mebibyte),
		}
	}

	DescribeTable("stops a call", func(cgroup sandboxtest.Tree) {
		watch := runaway.Watch{Memory: runaway.FindMemory(cgroup.Create())}
		Expect(watch.Run(context.Background(), untilStopped)).To(MatchError(ContainSubstring("1024 MiB of memory")))
	},
		Entry("near the limit of version 2", v2("1073741824", 950, 10)),
		Entry("near the limit of version 1", v1("1073741824", 900, 50)),
		Entry("whose many tasks fill it through the kernel, in version 1", sandboxtest.Tree{
			"memory/memory.limit_in_bytes": "1073741824", "memory/memory.stat": "total_rss 838860800\n",
			"memory/memory.kmem.usage_in_bytes": "157286400", "memory/tasks": strings.Repeat("7\n", 900),
		}),
	)

	DescribeTable("does not stop a call", func(cgroup sandboxtest.Tree) {
		watch := runaway.Watch{Memory: runaway.FindMemory(cgroup.Create())}
		Expect(watch.Run(context.Background(), func(ctx context.Context) { Consistently(ctx.Done()).ShouldNot(BeClosed()) })).To(BeEmpty())
	},
		Entry("whose memory is cache, in version 2", v2("1073741824", 1024, 900)),
		Entry("whose memory is cache, in version 1", v1("1073741824", 100, 0)),
		Entry("with no limit in version 2", v2("max", 4096, 0)),
		Entry("with no limit in version 1", v1("9223372036854771712", 4096, 0)),
		Entry("with no cgroup", sandboxtest.Tree{}),
	)
})

var _ = Describe("The watch on storage", func() {
	var workspace, scratch string
	fill := func(name string, mebibytes float64) {
		GinkgoHelper()
		Expect(os.WriteFile(name, []byte(strings.Repeat("x", int(mebibytes*mebibyte))), 0o600)).To(Succeed())
	}
	during := func(call func(context.Context)) string {
		time.Sleep(50 * time.Millisecond) // Files that were made before must be stamped earlier.
		return string(runaway.Watch{Storage: runaway.NewStorage(10*mebibyte, workspace, scratch)}.Run(context.Background(), call))
	}
	BeforeEach(func() {
		workspace, scratch = sandboxtest.Tree{}.Create(), sandboxtest.Tree{}.Create()
		fill(workspace+"/earlier", 6)
	})

	It("stops a call, and removes the largest file that the call wrote", func() {
		Expect(during(func(ctx context.Context) {
			fill(workspace+"/small", 0.1)
			fill(scratch+"/large", 5)
			untilStopped(ctx)
		})).To(ContainSubstring(`removed: the temporary file "large".`))
		Expect(sandboxtest.Read(workspace)).To(And(HaveKey("earlier"), HaveKey("small")))
		Expect(sandboxtest.Read(scratch)).To(BeEmpty())
	})

	It("keeps a file of the workspace that grew but still fits, and lets the next call clean up", func() {
		Expect(during(func(ctx context.Context) {
			fill(workspace+"/earlier", 9.5)
			untilStopped(ctx)
		})).To(And(ContainSubstring("10 MiB of storage"), Not(ContainSubstring("removed"))))
		Expect(during(func(ctx context.Context) {
			Consistently(ctx.Done()).ShouldNot(BeClosed())
			Expect(os.Remove(workspace + "/earlier")).To(Succeed())
		})).To(BeEmpty())
	})

	It("keeps a new file that has replaced an old one", func() {
		Expect(during(func(ctx context.Context) {
			Expect(os.Remove(workspace + "/earlier")).To(Succeed())
			fill(workspace+"/earlier", 9.5)
			untilStopped(ctx)
		})).NotTo(ContainSubstring("removed"))
		Expect(workspace + "/earlier").To(BeARegularFile())
	})

	It("removes an older file of the workspace last, and remembers that it did", func() {
		storage := runaway.NewStorage(10*mebibyte, workspace, scratch)
		writing := func(files map[string]float64) runaway.Stop {
			time.Sleep(50 * time.Millisecond) // Files that were made before must be stamped earlier.
			return runaway.Watch{Storage: storage}.Run(context.Background(), func(ctx context.Context) {
				for name, size := range files {
					fill(name, size)
				}
				untilStopped(ctx)
			})
		}
		Expect(writing(map[string]float64{workspace + "/earlier": 8, workspace + "/new": 3, scratch + "/temp": 2})).
			To(MatchError(ContainSubstring(`removed: the temporary file "temp", "new".`)))
		Expect(storage.Removed("earlier")).To(BeFalse())
		Expect(writing(map[string]float64{workspace + "/earlier": 11, workspace + "/small": 0.1})).To(MatchError(ContainSubstring(`removed: "earlier".`)))
		Expect(storage.Removed("earlier")).To(BeTrue())
	})

	It("neither counts nor removes what is mounted in the workspace", func() {
		volume := sandboxtest.Tree{"file": ""}.Create()
		workspace = withMounts(workspace, "--tmpfs", workspace+"/tmpfs", "--bind", volume, workspace+"/bound", "--bind", volume+"/file", workspace+"/file")
		mounted := []string{workspace + "/tmpfs/large", workspace + "/bound/large", workspace + "/file"}
		fillVolumes := func(context.Context) {
			for _, name := range mounted {
				fill(name, 12)
			}
		}
		Expect(during(fillVolumes)).To(BeEmpty())
		Expect(during(func(ctx context.Context) {
			fillVolumes(ctx)
			fill(workspace+"/own", 5)
			untilStopped(ctx)
		})).To(ContainSubstring(`removed: "own".`))
		Expect(mounted).To(HaveEach(BeARegularFile()))
	})

	It("counts hard links once, and nothing behind a symlink", func() {
		outside := sandboxtest.Tree{}.Create()
		Expect(during(func(context.Context) {
			fill(outside+"/large", 20)
			Expect(os.Symlink(outside, scratch+"/link")).To(Succeed())
			Expect(os.Link(workspace+"/earlier", workspace+"/again")).To(Succeed())
		})).To(BeEmpty())
		Expect(outside + "/large").To(BeARegularFile())
	})
})
