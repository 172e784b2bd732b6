package archive_test

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// packOf returns an archive of outputs, in which each regular file holds "new".
func packOf(headers ...tar.Header) *bytes.Reader {
	GinkgoHelper()
	outputs, err := packed(1<<20, func(w *tar.Writer) error {
		for _, h := range headers {
			content := "fix"
			if h.Name != patch.Name {
				h.Name, content = archive.WorkspacePrefix+h.Name, "new"
			} else {
				h.Name = archive.PatchName
			}
			Expect(w.WriteHeader(&h)).To(Succeed())
			Expect(w.Write([]byte(content)[:h.Size])).Error().NotTo(HaveOccurred())
		}
		return nil
	})
	Expect(err).NotTo(HaveOccurred())
	end, err := archive.Journal(1<<20, journal.Of(journal.Entry{Version: journal.Version, Type: journal.End}))
	Expect(err).NotTo(HaveOccurred())
	return bytes.NewReader(append(outputs, end...))
}

// patch makes packOf add the run's patch, which holds "fix".
var patch = regular("the patch")

func regular(name string) tar.Header {
	return tar.Header{Typeflag: tar.TypeReg, Name: name, Size: 3, Mode: 0o644}
}

var _ = Describe("unpacking", func() {
	type files = map[string]string
	var base, target string
	BeforeEach(func() {
		base = GinkgoT().TempDir()
		target = filepath.Join(base, "target")
		Expect(os.Mkdir(target, 0o755)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(base, "outside"), []byte("old"), 0o644)).To(Succeed())
	})
	// written returns the regular files in and beside the target, but for the untouched one outside.
	written := func() files {
		found := files{}
		Expect(fs.WalkDir(os.DirFS(base), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				var content []byte
				content, err = os.ReadFile(filepath.Join(base, name))
				found[name] = string(content)
			}
			return err
		})).To(Succeed())
		Expect(found).To(HaveKeyWithValue("outside", "old"))
		delete(found, "outside")
		return found
	}
	unpack := func(overwrite bool, headers ...tar.Header) (archive.Unpacked, error) {
		return archive.Copy{From: ".", To: target, Overwrite: overwrite}.Unpack(packOf(headers...))
	}
	sample := []tar.Header{{Typeflag: tar.TypeDir, Name: "out/"}, regular("out/a"), regular("out/sub/b"), regular("outer")}

	DescribeTable("puts what is chosen where it is asked for", func(from, to string, want ...string) {
		Expect(archive.Copy{From: from, To: target + to}.Unpack(packOf(sample...))).To(HaveField("Files", len(want)))
		Expect(written()).To(HaveLen(len(want)))
		for _, name := range want {
			Expect(written()).To(HaveKeyWithValue("target/"+name, "new"))
		}
	},
		Entry("everything", ".", "", "out/a", "out/sub/b", "outer"),
		Entry("a directory's content", "out", "/new", "new/a", "new/sub/b"),
		Entry("a directory that has no entry", "out/sub", "", "b"),
		Entry("a file into a directory", "out/a", "", "a"),
		Entry("a file into a new directory", "out/a", "/new/", "new/a"),
		Entry("a file under another name", "out/a", "/renamed", "renamed"),
	)

	DescribeTable("puts the patch beside the outputs", func(want files, outputs ...tar.Header) {
		Expect(unpack(true, append([]tar.Header{patch}, outputs...)...)).To(HaveField("Patch", true))
		want["target/changes.patch"] = "fix"
		Expect(written()).To(Equal(want))
	},
		Entry("if there are none", files{}),
		Entry("of other names", files{"target/out/changes.patch": "new"}, regular("out/changes.patch")),
		Entry("of its own name", files{"target/changes.patch.output": "new"}, regular("changes.patch")),
		Entry("of its name in another case", files{"target/Changes.patch.output/a": "new"}, regular("Changes.patch/a")),
		Entry("of the next name too", files{"target/changes.patch.output": "new", "target/changes.patch.output.output": "new"},
			regular("changes.patch"), regular("changes.patch.output")),
	)

	It("leaves out each .git, unless it is asked for by name", func() {
		outputs := []tar.Header{regular(".git/config"), regular(".git/hooks/a"), regular(".gitignore"), regular("out/.GIT")}
		Expect(unpack(false, outputs...)).To(HaveField("Repositories", []string{".git", "out/.GIT"}))
		Expect(written()).To(Equal(files{"target/.gitignore": "new"}))
		Expect(archive.Copy{From: ".git", To: target + "/named"}.Unpack(packOf(outputs...))).To(HaveField("Files", 2))
	})

	It("does not confuse the patch with an output of the same name", func() {
		var out strings.Builder
		Expect(archive.Patch(packOf(regular("changes.patch")), &out)).To(MatchError(archive.ErrNoPatch))
		Expect(archive.File(packOf(patch), "changes.patch", &out)).To(MatchError(ContainSubstring("--patch")))
		Expect(archive.Patch(packOf(patch, regular("changes.patch")), &out)).To(Succeed())
		Expect(out.String()).To(Equal("fix"))
	})

	It("names a path that was not kept", func() {
		Expect(archive.Copy{From: "ou", To: target}.Unpack(packOf(sample...))).Error().To(MatchError(ContainSubstring(`kept no "ou"`)))
	})

	It("writes one file, and no directory, to a stream", func() {
		var out strings.Builder
		Expect(archive.File(packOf(sample...), "out", &out)).To(MatchError(ContainSubstring("not a regular file")))
		Expect(archive.File(packOf(sample...), "out/a", &out)).To(Succeed())
		Expect(out.String()).To(Equal("new"))
	})

	DescribeTable("writes nothing if a name could escape the target", func(name string) {
		Expect(unpack(true, regular("first"), regular(strings.ReplaceAll(name, "BASE", base)))).Error().To(MatchError(ContainSubstring("could lead out")))
		Expect(written()).To(BeEmpty())
	}, Entry(nil, "../outside"), Entry(nil, "a/../../outside"), Entry(nil, "a/../b"), Entry(nil, "BASE/outside"))

	It("makes no link or special file, and so writes through none", func() {
		Expect(unpack(true,
			tar.Header{Typeflag: tar.TypeSymlink, Name: "up", Linkname: ".."}, regular("up/outside"),
			tar.Header{Typeflag: tar.TypeLink, Name: "hard", Linkname: "../outside"}, regular("hard"),
			tar.Header{Typeflag: tar.TypeFifo, Name: "pipe"},
		)).To(HaveField("Skipped", []string{"up", "hard", "pipe"}))
		Expect(written()).To(Equal(files{"target/up/outside": "new", "target/hard": "new"}))
	})

	It("follows no link to a directory that is already in the target", func() {
		Expect(os.Symlink("..", target+"/up")).To(Succeed())
		Expect(unpack(true, regular("first"), regular("up/outside"))).Error().To(MatchError(ContainSubstring("is a link")))
		Expect(written()).To(BeEmpty())
	})

	DescribeTable("replaces a link only if asked to, and never what it leads to", func(link func(string, string) error) {
		Expect(link(base+"/outside", target+"/a")).To(Succeed())
		Expect(unpack(false, regular("first"), regular("a"))).Error().To(MatchError(archive.ErrExists))
		Expect(written()).NotTo(HaveKey("target/first"))
		Expect(unpack(true, regular("a"))).Error().NotTo(HaveOccurred())
		Expect(written()).To(Equal(files{"target/a": "new"}))
	}, Entry("symbolic", os.Symlink), Entry("hard", os.Link))

	It("keeps a program executable, but not set-id or writable by others", func() {
		program := regular("program")
		program.Mode = 0o7777
		Expect(unpack(false, program)).Error().NotTo(HaveOccurred())
		info, err := os.Stat(target + "/program")
		Expect(err).NotTo(HaveOccurred())
		Expect(info.Mode() &^ 0o055).To(Equal(fs.FileMode(0o700)))
	})
})
