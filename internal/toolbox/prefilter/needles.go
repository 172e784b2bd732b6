package prefilter

import (
	"math"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Each needle costs a pass over the text, so their number is limited.
const (
	maxNeedles    = 64
	maxClassRunes = 16
)

// needle is a string to look for. If fold is set, text is in lower case and ASCII letters match in either case.
type needle struct {
	text string
	fold bool
}

// needles is a set of strings such that every match contains at least one of them. Nil means that no such set is known.
type needles []needle

func required(re *syntax.Regexp) needles {
	var found needles
	switch re.Op {
	case syntax.OpLiteral:
		return literalNeedles(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCharClass:
		return classNeedles(re.Rune)
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return required(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			found = cheaper(found, required(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			branch := required(sub)
			found = found.with(branch...)
			if branch == nil || len(found) > maxNeedles {
				return nil
			}
		}
	}
	return found
}

func (ns needles) with(more ...needle) needles {
	for _, n := range more {
		if !slices.Contains(ns, n) {
			ns = append(ns, n)
		}
	}
	return ns
}

// literalNeedles picks the cheapest part of a literal that can be matched by comparing bytes.
func literalNeedles(runes []rune, fold bool) needles {
	var best, nonASCIIFolds needles
	var stretch string
	endStretch := func() {
		if stretch != "" {
			best = cheaper(best, nonASCIIFolds.with(needle{stretch, fold}))
		}
		stretch, nonASCIIFolds = "", nil
	}
	for _, r := range runes {
		if len(stretch)+utf8.UTFMax > MaxNeedle {
			endStretch()
		}
		forms := []rune{r}
		for other := unicode.SimpleFold(r); fold && other != r; other = unicode.SimpleFold(other) {
			forms = append(forms, other)
		}
		slices.Sort(forms)
		switch {
		case !matchesByBytes(r):
			endStretch()
		case len(forms) == 1:
			stretch += string(r)
		case forms[0] < utf8.RuneSelf:
			// After the two cases in ASCII come the Kelvin sign for k, and the long s for s.
			stretch += string(forms[1])
			nonASCIIFolds = nonASCIIFolds.with(runeNeedles(forms[2:])...)
		default:
			endStretch()
			best = cheaper(best, runeNeedles(forms))
		}
	}
	endStretch()
	return best
}

func classNeedles(ranges []rune) needles {
	var runes []rune
	for bounds := range slices.Chunk(ranges, 2) {
		for r := bounds[0]; r <= bounds[1]; r++ {
			runes = append(runes, r)
			if len(runes) > maxClassRunes || !matchesByBytes(r) {
				return nil
			}
		}
	}
	return runeNeedles(runes)
}

func runeNeedles(runes []rune) (found needles) {
	for _, r := range runes {
		found = append(found, needle{text: string(r)})
	}
	return found
}

// matchesByBytes is false for U+FFFD, which also matches any byte that is not UTF-8.
func matchesByBytes(r rune) bool { return r != utf8.RuneError && utf8.ValidRune(r) }

func cheaper(a, b needles) needles {
	if a == nil || b != nil && b.cost() < a.cost() {
		return b
	}
	return a
}

// Estimated costs, in units of one stop of bytes.IndexByte. lineCost is for each candidate line, and the others for each byte of text.
const (
	passCost      = 0.003
	automatonCost = 0.2
	lineCost      = 20
)

// cost estimates the time for a byte of text.
func (ns needles) cost() (total float64) {
	for _, n := range ns {
		chance := 1.0
		for i := range len(n.text) {
			// Letters come in words, and so together more often than by chance.
			chance *= math.Sqrt(frequency(n.text[i]))
		}
		rare := frequency(n.text[n.rarest()])
		total += passCost + rare + lineCost*chance*math.Sqrt(rare)
	}
	return total
}

func (n needle) rarest() (at int) {
	for i := range len(n.text) {
		if frequency(n.text[i]) < frequency(n.text[at]) {
			at = i
		}
	}
	return at
}

// frequency guesses a byte's share of source code. A bad guess costs only time.
func frequency(b byte) float64 {
	const commonFirst = " et\tr\nan0sio,lcdu.fp)(m/xg1\"h=v2b:_yAS{}TE6R4C3I8OwN5kPDMLF-7[]V9B*U'G\\;HWX&<>+!zq|KYjZ%Q`J#$@?^~"
	rank := strings.IndexByte(commonFirst, b)
	switch {
	case b >= 0xC0: // A UTF-8 lead byte is shared by many characters.
		rank = len(commonFirst) / 2
	case rank < 0:
		rank = len(commonFirst)
	}
	return 0.06 * math.Pow(0.95, float64(rank))
}
