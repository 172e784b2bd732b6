// Package compat gives tests what each release stored and sent, so that they can check today's code against it.
// See docs/reference/compatibility.md.
package compat

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"
)

// The fixtures are embedded, as some suites run as a user who may not be able to read the checkout.
//
//go:embed testdata
var fixtures embed.FS

// recordEnv names the directory that hack/record-release.sh collects a new release in.
const recordEnv = "GATEHOUSE_RECORD_DIR"

// Release is a version, and the directory of its fixtures.
type Release string

// Next holds the fixtures that are written by hand, from which the next release is recorded.
const Next Release = "next"

// Releases returns the releases that have been recorded, the oldest first.
func Releases() (releases []Release) {
	dirs, _ := fixtures.ReadDir("testdata") // an embedded directory always opens
	for _, dir := range dirs {
		if release := Release(dir.Name()); release != Next {
			releases = append(releases, release)
		}
	}
	slices.SortFunc(releases, func(a, b Release) int {
		order, _ := version.MustParseSemantic(string(a)).Compare(string(b)) // every directory but Next is named by a version
		return order
	})
	return releases
}

// EachRelease declares a spec for each release.
func EachRelease(text string, body func(Release)) {
	ginkgo.GinkgoHelper()
	for _, release := range Releases() {
		ginkgo.It(text+" "+string(release), func() { body(release) })
	}
}

// Files returns the release's directory.
func (r Release) Files() fs.FS {
	files, _ := fs.Sub(fixtures, "testdata/"+string(r)) // the name is that of a directory
	return files
}

// Read returns a fixture.
func (r Release) Read(name string) []byte {
	ginkgo.GinkgoHelper()
	content, err := fs.ReadFile(r.Files(), name)
	gomega.Expect(err).To(gomega.Succeed())
	return content
}

// Decode reads a fixture that is YAML or JSON.
func (r Release) Decode(name string, into any) {
	ginkgo.GinkgoHelper()
	gomega.Expect(yaml.Unmarshal(r.Read(name), into)).To(gomega.Succeed())
}

// Newest returns a fixture of the release that is being recorded, or else of the last one.
func Newest(name string) []byte {
	ginkgo.GinkgoHelper()
	if dir := os.Getenv(recordEnv); dir != "" {
		content, err := os.ReadFile(filepath.Join(dir, name))
		gomega.Expect(err).To(gomega.Succeed())
		return content
	}
	releases := Releases()
	return releases[len(releases)-1].Read(name)
}

// Record saves a fixture if a release is being recorded. The specs that call it run at other times too, so they keep working.
func Record(name string, content []byte) {
	ginkgo.GinkgoHelper()
	if dir := os.Getenv(recordEnv); dir != "" {
		gomega.Expect(os.WriteFile(filepath.Join(dir, name), content, 0o644)).To(gomega.Succeed())
	}
}

// RecordYAML is Record for a value.
func RecordYAML(name string, value any) {
	ginkgo.GinkgoHelper()
	content, err := yaml.Marshal(value)
	gomega.Expect(err).To(gomega.Succeed())
	Record(name, content)
}

// KeepNames records today's names, and fails if a released name is gone and is not listed in exceptions.yaml.
func KeepNames(fixture string, today []string) {
	ginkgo.GinkgoHelper()
	gomega.Expect(today).NotTo(gomega.BeEmpty())
	Record(fixture, []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(today))), "\n")+"\n"))
	for _, release := range Releases() {
		released := strings.Split(strings.TrimSpace(string(release.Read(fixture))), "\n")
		gone := slices.DeleteFunc(released, func(name string) bool { return slices.Contains(today, name) })
		gomega.Expect(withoutExceptions(gone)).To(gomega.BeEmpty(), "These are in %s of %s, and are gone; see docs/reference/compatibility.md", fixture, release)
	}
}

// withoutExceptions removes the reported changes for which exceptions.yaml gives a reason.
func withoutExceptions(changes []string) []string {
	ginkgo.GinkgoHelper()
	var reasons map[string]string
	Next.Decode("exceptions.yaml", &reasons)
	return slices.DeleteFunc(changes, func(change string) bool { return reasons[change] != "" })
}
