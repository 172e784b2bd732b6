package main

import (
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestImagebuild(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Imagebuild")
}

var _ = Describe("A recipe", func() {
	imageID := func(content string, mode os.FileMode) v1.Hash {
		program := filepath.Join(GinkgoT().TempDir(), "program")
		Expect(os.WriteFile(program, []byte(content), mode)).To(Succeed())
		image, err := recipe{programs: []string{"/program=" + program}}.build()
		Expect(err).NotTo(HaveOccurred())
		id, err := image.ConfigName()
		Expect(err).NotTo(HaveOccurred())
		return id
	}

	It("gives an ID that follows the program's content, not its place or mode", func() {
		Expect(imageID("one", 0o600)).To(Equal(imageID("one", 0o700)))
		Expect(imageID("one", 0o600)).NotTo(Equal(imageID("two", 0o600)))
	})

	DescribeTable("names what is wrong with it",
		func(r recipe, want string) { Expect(r.build()).Error().To(MatchError(ContainSubstring(want))) },
		Entry("no path in the image", recipe{programs: []string{"manager"}}, "PATH=PROGRAM"),
		Entry("a relative path", recipe{programs: []string{"manager=main.go"}}, "absolute PATH"),
		Entry("a missing program", recipe{programs: []string{"/manager=absent"}}, "open absent"),
		Entry("a missing base", recipe{base: "absent.tar"}, "reading the base"),
	)
})
