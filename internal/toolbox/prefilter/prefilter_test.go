package prefilter_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"regexp/syntax"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/prefilter"
)

func TestPrefilter(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Prefilter")
}

func filterOf(pattern string) prefilter.Filter {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	Expect(err).To(Succeed())
	return prefilter.New(parsed)
}

// compare checks a filter against package regexp, and returns how many lines match.
func compare(pattern string, text []byte) (matches int) {
	filter, expression := filterOf(pattern), regexp.MustCompile(pattern)
	passed := map[int]string{}
	for start, line := range filter.Lines(text) {
		passed[start] = string(line)
	}
	start := 0
	for ended := range bytes.Lines(text) {
		line := bytes.TrimSuffix(ended, []byte("\n"))
		got, passes := passed[start]
		switch want := expression.Match(bytes.TrimSuffix(line, []byte("\r"))); {
		case want && (!passes || got != string(line) || !filter.Passes(line)):
			Fail(fmt.Sprintf("%q misses %q", pattern, line))
		case want:
			matches++
		case passes && !bytes.Contains(line, []byte("\r")):
			Fail(fmt.Sprintf("%q passes %q", pattern, line))
		}
		delete(passed, start)
		start += len(ended)
	}
	Expect(passed).To(BeEmpty())
	return matches
}

var _ = Describe("A filter", func() {
	var random *rand.Rand
	BeforeEach(func() { random = rand.New(rand.NewPCG(1, 2)) })
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	letter := func() string {
		return pick("a", "Z", "z", "k", "K", "\u212a", "s", "ſ", "é", "É", "\uFFFD", "_", " ", "1")
	}

	It("passes the lines that package regexp matches", func() {
		var pattern func(depth int) string
		pattern = func(depth int) string {
			switch kind := random.IntN(6); {
			case depth == 0 || kind == 0:
				return pick(letter(), letter()+letter(), letter()+letter()+letter(), "["+letter()+letter()+"]",
					pick(".", `\w`, `\s`, `\pL`, "[^a]", "^", "$", `\b`, `\B`, `\A`, `\z`, `\n`, `\r`, `[^\s\S]`, ""))
			case kind == 1:
				return "(?:" + pattern(depth-1) + "|" + pattern(depth-1) + ")"
			case kind == 2:
				return "(" + pattern(depth-1) + ")" + pick("*", "+", "?", "+?", "{2}", "{0,2}", "{1,}")
			case kind == 3:
				return pick("(?i:", "(?i:", "(?s:", "(?m:") + pattern(depth-1) + ")"
			}
			return pattern(depth-1) + pattern(depth-1)
		}
		matches := 0
		for range 4000 {
			var text []byte
			for range 200 {
				text = append(text, pick(letter(), letter(), letter(), letter(), pick("\n", "\n", "\r\n", "\r", "\xff", "\xc3"))...)
			}
			matches += compare(pattern(3), text)
		}
		Expect(matches).To(BeNumerically(">", 4000))
	})

	DescribeTable("stays right",
		func(pattern string) {
			var text []byte
			for range 1000 {
				for range 40 {
					text = append(text, pick("a", "b")...)
				}
				text = append(text, '\n')
			}
			Expect(compare(pattern, text)).To(BeNumerically(">", 100))
		},
		Entry("with more states than it keeps", "a[ab]{14}$"),
		Entry("with a literal that is longer than a needle", "b$|"+strings.Repeat("a", 100)),
	)

	It("passes every line for an expression that is too large", func() {
		var lines []string
		for _, line := range filterOf(strings.Repeat(".{1000}", 6)).Lines([]byte("a\n\nb")) {
			lines = append(lines, string(line))
		}
		Expect(lines).To(Equal([]string{"a", "", "b"}))
	})

	DescribeTable("knows what a match must have",
		func(pattern string) { Expect(filterOf(pattern).Passes([]byte("func other()"))).To(BeFalse()) },
		Entry(nil, "needle"), Entry(nil, "(?i)kiss"), Entry(nil, "(?i)щука"), Entry(nil, "one|two"), Entry(nil, `func \w+Timeout\(`),
	)
})

// BenchmarkFilter compares the filter with package regexp alone, on Go source.
func BenchmarkFilter(b *testing.B) {
	source, err := os.ReadFile("automaton.go")
	if err != nil {
		b.Fatal(err)
	}
	text := bytes.Repeat(source, 200)
	for _, pattern := range []string{"deadline", "(?i)deadline", "TODO|FIXME", `func \w+Timeout\(`, `\w{20}\d`} {
		expression := regexp.MustCompile(pattern)
		parsed, _ := syntax.Parse(pattern, syntax.Perl)
		filter := prefilter.New(parsed)
		b.Run("filter/"+pattern, func(b *testing.B) {
			for b.Loop() {
				for _, line := range filter.Lines(text) {
					expression.Match(line)
				}
			}
		})
		b.Run("regexp/"+pattern, func(b *testing.B) {
			for b.Loop() {
				for line := range bytes.Lines(text) {
					expression.Match(line)
				}
			}
		})
	}
}
