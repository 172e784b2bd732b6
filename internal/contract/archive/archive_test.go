package archive_test

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"io"
	"iter"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

func TestArchive(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Archive")
}

// noise is text that hardly compresses.
func noise(size int) string {
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(rand.Text())
	}
	return b.String()
}

func packed(limit int, write func(*tar.Writer) error) ([]byte, error) {
	packer := archive.NewPacker(limit)
	if err := packer.AddFiles(write); err != nil {
		return nil, err
	}
	return packer.Bytes()
}

func outputs(limit int, content string) ([]byte, error) {
	return packed(limit, func(w *tar.Writer) error {
		Expect(w.WriteHeader(&tar.Header{Name: archive.WorkspacePrefix + "out/a", Mode: 0o644, Size: int64(len(content))})).To(Succeed())
		_, err := io.WriteString(w, content)
		return err
	})
}

func record(result string) iter.Seq2[journal.Entry, error] {
	return journal.Of(
		journal.Entry{Version: journal.Version, Type: journal.Start, Text: "the prompt"},
		journal.Entry{Version: journal.Version, Type: journal.Result, Text: result},
	)
}

func read(packed []byte) (map[string]string, []journal.Entry, error) {
	files := map[string]string{}
	entries, err := archive.Read(bytes.NewReader(packed), func(header *tar.Header, content io.Reader) error {
		data, err := io.ReadAll(content)
		files[header.Name] = string(data)
		return err
	})
	return files, entries, err
}

var _ = Describe("An archive", func() {
	var first, last []byte
	BeforeEach(func() {
		var err error
		first, err = outputs(1000, "hello")
		Expect(err).To(Succeed())
		last, err = archive.Journal(1000, record("done"))
		Expect(err).To(Succeed())
	})

	It("gives back its files and its journal", func() {
		files, entries, err := read(slices.Concat(first, last))
		Expect(err).To(Succeed())
		Expect(files).To(Equal(map[string]string{"out/a": "hello"}))
		Expect(entries).To(HaveExactElements(HaveField("Text", "the prompt"), HaveField("Text", "done")))
	})

	It("is one plain archive to tar", func() {
		dir := GinkgoT().TempDir()
		unpack := exec.Command("tar", "-xzf", "-", "-C", dir)
		unpack.Stdin = bytes.NewReader(slices.Concat(first, last))
		Expect(unpack.CombinedOutput()).To(BeEmpty())
		Expect(os.ReadFile(dir + "/workspace/out/a")).To(BeEquivalentTo("hello"))
		Expect(os.ReadFile(dir + "/journal.jsonl")).To(ContainSubstring("the prompt"))
	})

	It("is refused without its journal", func() {
		_, _, err := read(first)
		Expect(err).To(MatchError(ContainSubstring("holds no journal.jsonl")))
	})

	It("is refused when it breaks off inside the journal", func() {
		long, err := archive.Journal(1<<20, record(noise(100_000)))
		Expect(err).To(Succeed())
		_, _, err = read(long[:len(long)/2])
		Expect(err).To(MatchError(io.ErrUnexpectedEOF))
	})
})

var _ = It("refuses outputs that do not fit", func() {
	Expect(outputs(1000, noise(5000))).Error().To(MatchError(archive.ErrTooLarge))
})

var _ = It("cuts the journal to fit, and says so", func() {
	packed, err := archive.Journal(2000, record(noise(50_000)))
	Expect(err).To(Succeed())
	Expect(len(packed)).To(BeNumerically("<=", 2000))
	_, entries, err := read(packed)
	Expect(err).To(Succeed())
	Expect(entries).To(HaveExactElements(
		HaveField("Text", "the prompt"),
		HaveField("Text", ContainSubstring("has tool results cut to 1024 bytes")),
		HaveField("Text", ContainSubstring("[cut: "))))
})

var _ = It("refuses a limit that no journal fits", func() {
	Expect(archive.Journal(10, record(""))).Error().To(MatchError(archive.ErrTooLarge))
})

var _ = It("first leaves out what the model never saw", func() {
	seen := noise(9000)
	packed, err := archive.Journal(20_000, journal.Of(journal.Entry{Version: journal.Version, Type: journal.Result, Text: seen, Whole: noise(50_000)}))
	Expect(err).To(Succeed())
	Expect(archive.Read(bytes.NewReader(packed), nil)).To(HaveExactElements(
		And(HaveField("Text", seen), HaveField("Whole", "")),
		HaveField("Text", ContainSubstring("only what the model was shown"))))
})

var _ = It("streams an archive with its whole journal", func() {
	var packed bytes.Buffer
	long := noise(100_000)
	Expect(archive.Write(&packed, func(w *tar.Writer) error {
		return w.WriteHeader(&tar.Header{Name: archive.WorkspacePrefix + "out/a"})
	}, func() iter.Seq2[journal.Entry, error] { return record(long) })).To(Succeed())
	files, entries, err := read(packed.Bytes())
	Expect(err).To(Succeed())
	Expect(files).To(HaveKey("out/a"))
	Expect(entries).To(HaveExactElements(HaveField("Text", "the prompt"), HaveField("Text", long)))
})
