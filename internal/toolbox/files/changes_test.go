//go:build linux

package files_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/files"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = It("A file that the storage limit removed is reported as lost, not as deleted, until it is restored", func(ctx context.Context) {
	dir, baseline := sandboxtest.Tree{"deleted": "1", "lost": "2", "restored": "3"}.Create(), sandboxtest.Tree{}.Create()+"/baseline"
	root, err := os.OpenRoot(dir)
	Expect(err).To(Succeed())
	DeferCleanup(root.Close)
	w := files.New(root, nil)
	Expect(w.WriteBaseline(ctx, baseline, nil)).To(Succeed())
	Expect(errors.Join(root.Remove("deleted"), root.Remove("lost"))).To(Succeed())

	found := map[string]string{}
	compare := files.Comparison{Baseline: baseline, Evicted: func(name string) bool { return name != "deleted" }}
	Expect(w.Changes(ctx, compare, func(change workspace.Change, e files.Entry) error {
		found[e.Path] = fmt.Sprintf("%s %v", change, e.Err)
		return nil
	})).To(BeTrue())
	Expect(found).To(And(HaveLen(2),
		HaveKeyWithValue("deleted", HavePrefix(string(workspace.Deleted))),
		HaveKeyWithValue("lost", And(HavePrefix(string(workspace.Unreadable)), ContainSubstring("storage limit")))))
})

var _ = Describe("The baseline", func() {
	var dir, baseline string
	var w *files.Workspace
	BeforeEach(func() {
		dir, baseline = sandboxtest.Tree{"edited": "1", "same": "1"}.Create(), sandboxtest.Tree{}.Create()+"/baseline"
		root, err := os.OpenRoot(dir)
		Expect(err).To(Succeed())
		DeferCleanup(root.Close)
		w = files.New(root, nil)
	})
	changed := func(ctx context.Context) (found []string, _ error) {
		_, err := w.Changes(ctx, files.Comparison{Baseline: baseline}, func(_ workspace.Change, e files.Entry) error {
			found = append(found, e.Path)
			return nil
		})
		return found, err
	}

	DescribeTable("trusts a ctime only once the file system's clock has moved on", func(fraction, age time.Duration, trusted bool) {
		changed := time.Unix(1000, int64(fraction))
		Expect(files.IsSettled(changed, changed.Add(age))).To(Equal(trusted))
	},
		Entry("within a tick", time.Millisecond, 10*time.Millisecond, false),
		Entry("many ticks later", time.Millisecond, time.Second, true),
		Entry("in whole seconds, which may be rounded to two", time.Duration(0), 1900*time.Millisecond, false),
		Entry("in whole seconds, later", time.Duration(0), 3*time.Second, true),
		Entry("in the future", time.Millisecond, -time.Hour, false),
	)

	DescribeTable("shows one change deep in a tree that is otherwise untouched", func(ctx context.Context, command string, want ...string) {
		shell := func(script string) {
			cmd := exec.CommandContext(ctx, "sh", "-ec", script)
			cmd.Dir = dir
			Expect(cmd.CombinedOutput()).To(BeEmpty())
		}
		// The baseline trusts a ctime only once it is old enough.
		shell("mkdir -p a/b/c a/empty z; echo 1 | tee a/b/c/f a/b/c/g a/h >z/i; ln -s f a/b/c/link; sleep 0.11")
		Expect(w.WriteBaseline(ctx, baseline, nil)).To(Succeed())
		shell("cd a/b/c; " + command)
		Expect(changed(ctx)).To(ConsistOf(want))
	},
		Entry("none", "touch g"),
		Entry("an edit with the time set back", "cp -p f old; echo 2 >f; touch -r old f; rm old", "a/b/c/f"),
		Entry("an edit through a hard link", "ln f other; echo 2 >other; rm other", "a/b/c/f"),
		Entry("a mode", "chmod +x f", "a/b/c/f"),
		Entry("a link's target", "ln -sf g link", "a/b/c/link"),
		Entry("a deletion", "rm g", "a/b/c/g"),
		Entry("a rename", "mv g k", "a/b/c/g", "a/b/c/k"),
		Entry("a file in an empty directory", ": >../../empty/new", "a/empty/new"),
		Entry("a file in place of a directory", "cd ../..; rmdir empty; : >empty", "a/empty"),
		Entry("a directory in place of a file", "rm g; mkdir g", "a/b/c/g"),
		Entry("a link in place of a directory", "cd ../../..; mv z y; ln -s y z", "y/i", "z", "z/i"),
	)

	changeTime := func(name string) time.Time {
		var stat unix.Stat_t
		Expect(unix.Stat(name, &stat)).To(Succeed())
		return time.Unix(stat.Ctim.Unix())
	}
	recordOnceSettled := func(ctx context.Context, name string) {
		Eventually(func() bool { return files.IsSettled(changeTime(name), time.Now()) }, time.Minute).Should(BeTrue())
		Expect(w.WriteBaseline(ctx, baseline, nil)).To(Succeed())
	}

	It("notices a directory that replaces one whose files have the same sizes and times", func(ctx context.Context) {
		// A checkout writes many files in one tick of the clock.
		Eventually(func() bool {
			Expect(errors.Join(
				os.RemoveAll(dir+"/v1"), os.RemoveAll(dir+"/v2"), os.Mkdir(dir+"/v1", 0o755), os.Mkdir(dir+"/v2", 0o755),
				os.WriteFile(dir+"/v1/version", []byte("1"), 0o644), os.WriteFile(dir+"/v2/version", []byte("2"), 0o644),
			)).To(Succeed())
			return changeTime(dir + "/v1/version").Equal(changeTime(dir + "/v2/version"))
		}, 20*time.Second).Should(BeTrue())
		recordOnceSettled(ctx, dir+"/v2/version")
		Expect(errors.Join(os.RemoveAll(dir+"/v1"), os.Rename(dir+"/v2", dir+"/v1"))).To(Succeed())
		Expect(changed(ctx)).To(Equal([]string{"v1/version", "v2/version"}))
	})

	It("notices a write through mmap on tmpfs, which leaves the file's times alone", func(ctx context.Context) {
		memory, err := os.MkdirTemp("/dev/shm", "tree")
		Expect(err).To(Succeed())
		DeferCleanup(os.RemoveAll, memory)
		root, err := os.OpenRoot(memory)
		Expect(err).To(Succeed())
		DeferCleanup(root.Close)
		w = files.New(root, nil)
		Expect(root.WriteFile("counter", []byte("1"), 0o644)).To(Succeed())
		recordOnceSettled(ctx, memory+"/counter")

		file, err := root.OpenFile("counter", os.O_RDWR, 0)
		Expect(err).To(Succeed())
		mapped, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		Expect(err).To(Succeed())
		Expect(string(mapped)).To(Equal("1")) // After a read, the write causes no page fault.
		mapped[0] = '2'
		Expect(errors.Join(unix.Munmap(mapped), file.Close())).To(Succeed())
		Expect(changed(ctx)).To(Equal([]string{"counter"}))
	})

	It("of release 0.1.0 is still read", func(ctx context.Context) {
		digest := sha256.Sum256([]byte("1"))
		var lines []byte
		for _, name := range []string{"edited", "gone", "same"} {
			line, err := json.Marshal(map[string]any{"path": []byte(name), "mode": 0o644, "size": 1, "digest": digest[:]})
			Expect(err).To(Succeed())
			lines = fmt.Appendln(lines, string(line))
		}
		Expect(errors.Join(os.WriteFile(baseline, lines, 0o600), os.WriteFile(dir+"/edited", []byte("2"), 0o644))).To(Succeed())
		Expect(changed(ctx)).To(Equal([]string{"edited", "gone"}))
	})

	It("is refused if it ends within a record", func(ctx context.Context) {
		Expect(w.WriteBaseline(ctx, baseline, nil)).To(Succeed())
		Expect(changed(ctx)).To(BeEmpty())
		info, err := os.Stat(baseline)
		Expect(err).To(Succeed())
		for _, lost := range []int64{1, 40} {
			Expect(os.Truncate(baseline, info.Size()-lost)).To(Succeed())
			Expect(changed(ctx)).Error().To(MatchError(ContainSubstring("damaged")))
		}
	})
})
