package searchcache_test

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/searchcache"
)

func TestSearchCache(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Search cache")
}

// mayMount is set in a copy of the test that has a user and a mount namespace of its own.
const mayMount = "SEARCHCACHE_TEST_MAY_MOUNT"

var _ = Describe("A cache", func() {
	var (
		top   string
		cache *searchcache.Cache
		// afterRead is called when a search has listed a directory.
		afterRead func(dir string)
	)
	// search looks for files named secret, and also returns the directories that it read.
	search := func() (found, read []string) {
		var walk func(dir string) bool
		walk = func(dir string) bool {
			return cache.Search(dir, "secret", func() bool {
				entries, err := os.ReadDir(top + "/" + dir)
				Expect(err).To(Succeed())
				read = append(read, dir)
				afterRead(dir)
				empty := true
				for _, entry := range entries {
					if name := path.Join(dir, entry.Name()); entry.Name() == "secret" {
						found, empty = append(found, name), false
					} else if entry.IsDir() && !walk(name) {
						empty = false
					}
				}
				return empty
			})
		}
		walk(".")
		return found, read
	}
	found := func() []string {
		names, _ := search()
		return names
	}
	read := func() []string {
		_, dirs := search()
		return dirs
	}
	warmUp := func() {
		search()
		search()
	}
	write := func(name string) { Expect(os.WriteFile(top+"/"+name, nil, 0o644)).To(Succeed()) }
	// watches counts those of this process.
	watches := func() (count int) {
		files, _ := filepath.Glob("/proc/self/fdinfo/*")
		for _, file := range files {
			info, _ := os.ReadFile(file)
			count += strings.Count(string(info), "inotify wd:")
		}
		return count
	}
	const allDirs = searchcache.MinDirs + 5

	BeforeEach(func() {
		// Unlike the temporary directory, /dev/shm is always on a file system that the cache watches.
		var err error
		top, err = os.MkdirTemp("/dev/shm", "tree")
		Expect(err).To(Succeed())
		DeferCleanup(os.RemoveAll, top)
		root, err := os.OpenRoot(top)
		Expect(err).To(Succeed())
		DeferCleanup(root.Close)
		Expect(root.MkdirAll("a/b/c", 0o755)).To(Succeed())
		for i := range searchcache.MinDirs {
			Expect(root.MkdirAll(fmt.Sprint("many/", i), 0o755)).To(Succeed())
		}
		cache, afterRead = searchcache.New(root), func(string) {}
		DeferCleanup(cache.Close)
	})

	It("has a search read only the way to a change or a match", func() {
		warmUp()
		Expect(read()).To(BeEmpty())
		write("a/b/plain")
		Expect(read()).To(Equal([]string{".", "a", "a/b"}))
		write("a/secret")
		Expect(found()).To(ConsistOf("a/secret"))
		Expect(read()).To(Equal([]string{".", "a"}))
	})

	It("does not miss a file that is made just after its directory was read", func() {
		warmUp()
		write("a/b/plain")
		afterRead = func(dir string) {
			if dir == "a/b" {
				write("a/b/secret")
			}
		}
		Expect(found()).To(BeEmpty())
		Expect(found()).To(ConsistOf("a/b/secret"))
	})

	It("does not miss a file whose event the full queue dropped", func() {
		text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
		Expect(err).To(Succeed())
		size, err := strconv.Atoi(strings.TrimSpace(string(text)))
		Expect(err).To(Succeed())
		write("0")
		warmUp()
		for i := range size/2 + 1 {
			Expect(unix.Rename(fmt.Sprint(top, "/", i), fmt.Sprint(top, "/", i+1))).To(Succeed())
		}
		write("a/b/c/secret")
		Expect(found()).To(ConsistOf("a/b/c/secret"))
		Expect(read()).To(HaveLen(4))
	})

	It("watches nothing in a small workspace", func() {
		Expect(os.RemoveAll(top + "/many")).To(Succeed())
		for range searchcache.MinDirs {
			Expect(read()).To(HaveLen(4))
		}
		Expect(watches()).To(BeZero())
	})

	It("takes a quarter of the user's watches, and has the other directories read", func() {
		DeferCleanup(func(old string) { *searchcache.WatchLimitFile = old }, *searchcache.WatchLimitFile)
		*searchcache.WatchLimitFile = GinkgoT().TempDir() + "/limit"
		Expect(os.WriteFile(*searchcache.WatchLimitFile, []byte("80\n"), 0o644)).To(Succeed())
		warmUp()
		Expect(watches()).To(Equal(20))
		write("many/77/secret")
		Expect(found()).To(ConsistOf("many/77/secret"))
	})

	It("gives all its watches back when the user has none left", func() {
		warmUp()
		Expect(watches()).To(Equal(allDirs))
		DeferCleanup(func() { *searchcache.AddWatch = unix.InotifyAddWatch })
		*searchcache.AddWatch = func(int, string, uint32) (int, error) { return -1, unix.ENOSPC }
		Expect(os.Mkdir(top+"/new", 0o755)).To(Succeed())
		search()
		Expect(watches()).To(BeZero())
		Expect(read()).To(HaveLen(allDirs + 1))
	})

	It("notices mounts, and skips nothing on a file system that it does not know", func() {
		if os.Getenv(mayMount) == "" {
			test := exec.Command("/proc/self/exe", "-ginkgo.focus=notices mounts", "-ginkgo.fail-on-empty")
			test.Env = append(os.Environ(), mayMount+"=1")
			test.SysProcAttr = &syscall.SysProcAttr{
				Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
				UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
				GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
			}
			output, err := test.CombinedOutput()
			Expect(err).To(Succeed(), string(output))
			return
		}
		mount := func(source, dir, system string, flags uintptr) {
			Expect(unix.Mount(source, top+"/"+dir, system, flags, "")).To(Succeed())
			DeferCleanup(unix.Unmount, top+"/"+dir, unix.MNT_DETACH)
		}
		warmUp()
		mount("none", "a/b", "tmpfs", 0)
		write("a/b/secret")
		Expect(found()).To(ConsistOf("a/b/secret"))

		By("mounting one directory twice")
		mount(top+"/many/1", "many/2", "", unix.MS_BIND)
		warmUp()
		write("many/1/secret")
		Expect(found()).To(ConsistOf("a/b/secret", "many/1/secret", "many/2/secret"))

		By("mounting another kind of file system")
		mount("none", "many/3", "ramfs", 0)
		Expect(os.Mkdir(top+"/many/3/below", 0o755)).To(Succeed())
		warmUp()
		Expect(read()).To(And(ContainElements("many/3", "many/3/below"), Not(ContainElement("many/4"))))
	})
})
