package program

import (
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// checkRows tries the example of each row under each of its names.
func checkRows(parent string, rows []row) {
	seen := map[string]bool{}
	for _, r := range rows {
		for name := range strings.FieldsSeq(r.names) {
			command, repeated := parent+strings.Replace(name, "*", "3.1", 1)+" ", seen[name]
			seen[name] = true
			ginkgo.It("has one row and a true example for "+command, func() {
				Expect(repeated).To(BeFalse(), "another row has this name")
				args, want, ok := strings.Cut(r.example, " => ")
				Expect(ok).To(BeTrue(), `the row needs an example, written as "ARGUMENTS => OUTCOME"`)
				Expect(described(command + args)).To(Equal(want))
			})
			checkRows(command, r.subs)
		}
	}
}

var _ = ginkgo.Describe("The tables", func() { checkRows("", slices.Concat(tables()...)) })

var _ = ginkgo.It("knows an effect only by its exact name", func() {
	effect, ok := EffectNamed("script")
	Expect(ok).To(BeTrue())
	Expect(effect).To(Equal(Script))
	_, ok = EffectNamed("forcepush")
	Expect(ok).To(BeFalse())
})
