package program

import (
	"strings"
	"testing"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestProgram(t *testing.T) {
	RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, "Program")
}

// words splits an example much as a shell would. Quotes surround a whole word; $ starts an expansion.
func words(line string) []Arg {
	var args []Arg
	for s := (scanner{text: line}); ; {
		s.skip(" ")
		if s.done() {
			return args
		}
		if s.take('\'') {
			args = append(args, Arg{Text: s.until("'")})
			s.next()
			continue
		}
		quoted, end := s.take('"'), " "
		if quoted {
			end = `"`
		}
		a := Arg{Text: s.until(end)}
		s.next()
		if i := strings.IndexAny(a.Text, "$*"); i >= 0 {
			a = Arg{Text: a.Text[:i], Computed: true, Splits: !quoted, Glob: a.Text[i] == '*'}
		}
		args = append(args, a)
	}
}

// outcome spells a use as the examples do.
func outcome(u Use) string {
	var parts []string
	if u.ReadOnly {
		parts = append(parts, "reads")
	}
	for _, name := range EffectNames() {
		switch e, _ := EffectNamed(name); {
		case u.Certain&u.Possible&e != 0:
			parts = append(parts, name)
		case u.Certain&e != 0:
			parts = append(parts, name+" is certain but not possible")
		case u.Possible&e != 0:
			parts = append(parts, name+"?")
		}
	}
	if parts == nil {
		return "writes"
	}
	return strings.Join(parts, " ")
}

func described(command string) string {
	args := words(command)
	return outcome(Describe(args[0].Text, args[1:]))
}
