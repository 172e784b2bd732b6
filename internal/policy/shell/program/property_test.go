package program

import (
	"flag"
	"maps"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

var vocabulary = strings.Fields(`-- - -f -n -i -o -e -c -C -d -l -t -v -x -rf -ofile --force --hard --output=a --dry-run
	--no-dry-run --delete --list -delete -exec -name ; {} + push stash drop clean branch config checkout log
	a a.b /tmp/x +main of=a 1p w s/a/[/ {print>1} /[[: \`)

var _ = ginkgo.It("never learns more from a computed word than from any value of it", func() {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		Expect(flag.Set("rapid.seed", "1")).To(Succeed())
	}
	names := slices.Sorted(maps.Keys(programs))
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "*") })
	rapid.Check(ginkgo.GinkgoT(), func(t *rapid.T) {
		var literal []Arg
		for _, word := range rapid.SliceOfN(rapid.SampledFrom(vocabulary), 1, 5).Draw(t, "words") {
			literal = append(literal, Arg{Text: word})
		}
		computed := slices.Clone(literal)
		computed[rapid.IntRange(0, len(literal)-1).Draw(t, "hidden")] = Arg{Computed: true, Splits: rapid.Bool().Draw(t, "splits")}
		// A word that is known to be no option stands for an operand, or comes to nothing.
		shaped, at := slices.Clone(literal), rapid.IntRange(0, len(literal)-1).Draw(t, "shaped")
		if strings.HasPrefix(literal[at].Text, "-") {
			shaped = slices.Insert(shaped, at, Arg{Computed: true, Splits: true, NoOption: true})
		} else {
			shaped[at] = Arg{Computed: true, Splits: rapid.Bool().Draw(t, "shaped splits"), NoOption: true}
		}
		for _, name := range names {
			if Describe(name, shaped).ReadOnly && !Describe(name, literal).ReadOnly {
				t.Fatalf("%s %v is read-only, but not with %v", name, shaped, literal)
			}
			known, vague := Describe(name, literal), Describe(name, computed)
			if vague.ReadOnly && !known.ReadOnly {
				t.Fatalf("%s %v is read-only, but not with %v", name, computed, literal)
			}
			if HasFlag(name, literal, "-f") == Yes && HasFlag(name, computed, "-f") == No {
				t.Fatalf("%s %v cannot hold -f, but does with %v", name, computed, literal)
			}
			push := []string{"push"}
			if HasSubcommand(name, literal, push) == Yes && HasSubcommand(name, computed, push) == No {
				t.Fatalf("%s %v cannot be a push, but is with %v", name, computed, literal)
			}
		}
	})
})
