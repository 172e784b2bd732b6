package compat

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

func TestCompat(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Compatibility")
}

const root = "../.."

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).To(Succeed())
	return value
}

func parse(content []byte) (o object) {
	GinkgoHelper()
	Expect(yaml.Unmarshal(content, &o)).To(Succeed())
	return o
}

var _ = Describe("The fixtures", func() {
	It("begin with the first release", func() {
		Expect(Releases()).To(ContainElement(Release("0.1.0")))
	})

	EachRelease("are as they were recorded for", func(r Release) {
		var sums []string
		for _, file := range must(fs.ReadDir(r.Files(), ".")) {
			if file.Name() != "SHA256SUMS" {
				sums = append(sums, fmt.Sprintf("%x  %s", sha256.Sum256(r.Read(file.Name())), file.Name()))
			}
		}
		Expect(sums).To(ConsistOf(strings.Split(strings.TrimSpace(string(r.Read("SHA256SUMS"))), "\n")),
			"A release's fixtures are never edited: restore them, and mend the code")
	})
})

var _ = DescribeTable("A value", func(now string, losses ...string) {
	Expect(Lost(parse([]byte("{a: 1, b: [{c: x}]}")), parse([]byte(now)))).To(ConsistOf(losses))
},
	Entry("may gain fields", "{a: 1, b: [{c: x, d: 2}], e: 3}"),
	Entry("may not lose one", "{a: 1, b: [{}]}", ".b[0].c was x, and is <nil>"),
	Entry("may not change one", "{a: 2, b: [{c: x}]}", ".a was 1, and is 2"),
	Entry("may not change a type", "{a: [1], b: [{c: x}]}", ".a was 1, and is [1]"),
	Entry("may not lose an item", "{a: 1, b: []}", ".b was [map[c:x]], and is []"),
)
