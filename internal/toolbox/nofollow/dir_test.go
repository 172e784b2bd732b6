//go:build linux

package nofollow

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestNofollow(t *testing.T) {
	RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, "Nofollow")
}

var _ = ginkgo.Describe("A Dir", func() {
	var path string
	var dir Dir
	ginkgo.BeforeEach(func() {
		path = ginkgo.GinkgoT().TempDir()
		root, err := os.OpenRoot(path)
		Expect(err).To(Succeed())
		ginkgo.DeferCleanup(root.Close)
		dir, err = NewDir(root)
		Expect(err).To(Succeed())
		ginkgo.DeferCleanup(dir.Close)
	})

	ginkgo.DescribeTable("yields each entry once and in order",
		func(pageSize int) {
			var want, names []string
			for i := range 1200 {
				want = append(want, fmt.Sprintf("%04d", i))
				Expect(os.WriteFile(path+"/"+want[i], nil, 0o600)).To(Succeed())
			}
			for entry, err := range dir.entries(pageSize) {
				Expect(err).To(Succeed())
				names = append(names, entry.Name)
			}
			Expect(names).To(Equal(want))
		},
		ginkgo.Entry("when the last page is full", 100),
		ginkgo.Entry("when it is not", 500),
	)

	ginkgo.It("opens no link, no FIFO and nothing outside itself", func() {
		Expect(os.Mkdir(path+"/dir", 0o700)).To(Succeed())
		Expect(os.WriteFile(path+"/dir/file", nil, 0o600)).To(Succeed())
		Expect(os.Symlink("dir", path+"/to-dir")).To(Succeed())
		Expect(os.Symlink("dir/file", path+"/to-file")).To(Succeed())
		Expect(syscall.Mkfifo(path+"/pipe", 0o600)).To(Succeed())
		for _, name := range []string{"to-dir", "to-dir/", "to-file", "to-dir/file", "pipe", "..", path} {
			Expect(dir.Open(name)).Error().To(HaveOccurred(), name)
			_, err := dir.Sub(name)
			Expect(err).To(HaveOccurred(), name)
		}
	})
})
