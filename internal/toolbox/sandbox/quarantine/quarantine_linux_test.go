package quarantine_test

import (
	"io/fs"
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/quarantine"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func TestQuarantine(t *testing.T) {
	sandboxtest.DropRoot(t)
	RegisterFailHandler(Fail)
	RunSpecs(t, "Quarantine")
}

type tree = sandboxtest.Tree

func anyName(string, int) bool { return true }

var _ = Describe("A Mover", func() {
	var m quarantine.Mover
	files := tree{"a/b/file": "new", "a/b/old": "1", "a/b/old2": "-> missing", "link": "-> a"}
	BeforeEach(func() { m = quarantine.Mover{Top: files.Create()} })
	mode := func(name string) fs.FileMode {
		info, err := os.Stat(m.Top + "/" + name)
		Expect(err).To(Succeed())
		return info.Mode().Perm()
	}

	It("numbers the new name, and replaces nothing", func() {
		Expect(m.Move("a/b/file", "a/b/old", anyName)).To(Equal("a/b/old3"))
		Expect(sandboxtest.Read(m.Top)).To(Equal(tree{"a/b/old3": "new", "a/b/old": "1", "a/b/old2": "-> missing", "link": "-> a"}))
	})

	It("gives up at a name that is refused", func() {
		Expect(m.Move("a/b/file", "a/b/old", func(_ string, n int) bool { return n < 3 })).Error().To(MatchError(quarantine.ErrNoName))
	})

	It("follows no link", func() {
		Expect(m.Move("link/b/file", "moved", anyName)).Error().To(HaveOccurred())
		Expect(m.Move("a/b/file", "link/moved", anyName)).Error().To(HaveOccurred())
		Expect(os.Chmod(m.Top+"/a", 0o500)).To(Succeed())
		m.Unlock("link", quarantine.WriteRights)
		Expect(mode("a")).To(BeEquivalentTo(0o500))
	})

	It("restores the modes that it unlocked, also in a directory that it has moved", func() {
		for _, dir := range []string{"a/b", "a", "."} {
			Expect(os.Chmod(m.Top+"/"+dir, 0o100)).To(Succeed())
		}
		for _, dir := range []string{".", "a", "a/b"} {
			m.Unlock(dir, quarantine.WriteRights)
		}
		Expect(m.Move("a", "moved", anyName)).To(Equal("moved"))
		m.Relock()
		Expect([]fs.FileMode{mode("."), mode("moved"), mode("moved/b")}).To(HaveEach(BeEquivalentTo(0o100)))
	})

	It("does not lock another directory that has taken the name of an unlocked one", func() {
		Expect(os.Chmod(m.Top+"/a", 0)).To(Succeed())
		m.Unlock("a", quarantine.WriteRights)
		Expect(os.Rename(m.Top+"/a", m.Top+"/elsewhere")).To(Succeed())
		Expect(os.Mkdir(m.Top+"/a", 0o700)).To(Succeed())
		m.Relock()
		Expect(mode("a")).To(BeEquivalentTo(0o700))
	})
})
