package compat

import (
	"bytes"
	"context"
	"io"
	"os"
	"reflect"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/internal/contract/journal"
)

const journalPackage = root + "/internal/contract/journal"

// setFields records, for each field of the journal's types, whether the field has been seen with a value.
func setFields(seen map[string]bool, value reflect.Value) {
	value = reflect.Indirect(value)
	switch {
	case value.Kind() == reflect.Slice:
		for i := range value.Len() {
			setFields(seen, value.Index(i))
		}
	case value.Kind() == reflect.Struct && value.Type().PkgPath() == reflect.TypeFor[journal.Entry]().PkgPath():
		for field, content := range value.Fields() {
			name := value.Type().Name() + "." + field.Name
			seen[name] = seen[name] || !content.IsZero()
			setFields(seen, content)
		}
	}
}

var _ = Describe("A journal", func() {
	open := func(content []byte) (*journal.Journal, string) {
		file := GinkgoT().TempDir() + "/journal.jsonl"
		Expect(os.WriteFile(file, content, 0o600)).To(Succeed())
		j := must(journal.Open(context.Background(), file, io.Discard))
		DeferCleanup(j.Close)
		return j, file
	}

	It("is recorded with every type of entry and every field", func() {
		var entries []journal.Entry
		Expect(yaml.UnmarshalStrict(Next.Read("journal.yaml"), &entries)).To(Succeed())
		j, file := open(nil)
		for _, e := range entries {
			Expect(j.Append(e)).To(Succeed())
		}
		const mend = "Add %s to test/compat/testdata/next/journal.yaml"
		for _, name := range declared(journalPackage) {
			if _, value, isType := strings.Cut(name, ` Type "`); isType {
				Expect(entries).To(ContainElement(HaveField("Type", BeEquivalentTo(strings.TrimSuffix(value, `"`)))), mend, name)
			}
		}
		seen := map[string]bool{}
		setFields(seen, reflect.ValueOf(must(j.Entries())))
		for name, set := range seen {
			Expect(set).To(BeTrue(), mend, name)
		}
		Record("journal.jsonl", must(os.ReadFile(file)))
	})

	EachRelease("opens whole, as a file and as a log, and takes more, if written by", func(r Release) {
		content, known := r.Read("journal.jsonl"), declared(journalPackage)
		var lines []object
		for line := range bytes.Lines(content) {
			entry := parse(line)
			Expect(known).To(ContainElement(HaveSuffix(` Type "%s"`, entry["type"])))
			delete(entry, "sum")
			lines = append(lines, entry)
		}
		j, _ := open(content)
		Expect(j.Damage()).To(Succeed())
		Expect(Lost(lines, must(j.Entries()))).To(BeEmpty())
		Expect(j.Append(journal.Entry{Type: journal.Resume})).To(Succeed())

		var logged []journal.Entry
		Expect(journal.ReadLog(bytes.NewReader(content), func(e journal.Entry) error {
			logged = append(logged, e)
			return nil
		})).To(Succeed())
		Expect(Lost(lines, logged)).To(BeEmpty())
	})
})
