package gitignore

import "strings"

// The matching is our own because go-git, doublestar and git-pkgs/gitignore each fail cases in rules_test.go.

// token is a star, or matches one byte: any byte in set or, if set is nil, literal.
type token struct {
	set     *byteSet
	literal byte
	star    bool
}

// segment matches a component of a path.
type segment []token

// isDoubleStar reports whether the segment is **, which stands for any number of components.
func (s segment) isDoubleStar() bool { return len(s) == 2 && s[0].star && s[1].star }

func (s segment) matches(name string) bool {
	return wildcard(s, len(name), func(t token) bool { return t.star }, func(t token, at int) bool {
		return t.set == nil && t.literal == name[at] || t.set != nil && t.set.has(name[at])
	})
}

// wildcard matches a pattern against a sequence of the given length. It backtracks only to the latest
// star, so its cost is at most the product of the two lengths.
func wildcard[T any](pattern []T, length int, isStar func(T) bool, accepts func(element T, at int) bool) bool {
	next, afterStar, starEnd := 0, -1, 0
	for at := 0; at < length; {
		switch {
		case next < len(pattern) && isStar(pattern[next]):
			next++
			afterStar, starEnd = next, at
		case next < len(pattern) && accepts(pattern[next], at):
			next, at = next+1, at+1
		case afterStar >= 0:
			starEnd++
			next, at = afterStar, starEnd
		default:
			return false
		}
	}
	for next < len(pattern) && isStar(pattern[next]) {
		next++
	}
	return next == len(pattern)
}

// compile returns false for a malformed glob.
func compile(glob string) (segments []segment, valid bool) {
	var current segment
	for glob != "" {
		t, ok := token{}, true
		switch glob[0] {
		case '*':
			t.star, glob = true, glob[1:]
		case '?':
			t.set, glob = &anyByte, glob[1:]
		case '[':
			t.set, glob, ok = bracket(glob[1:])
		default:
			t.literal, glob, ok = unescape(glob)
		}
		if !ok {
			return nil, false
		}
		switch {
		case t.literal == '/':
			segments, current = append(segments, current), nil
		case !t.star || !current.isDoubleStar():
			current = append(current, t)
		}
	}
	return append(segments, current), true
}

func unescape(glob string) (first byte, rest string, ok bool) {
	glob = strings.TrimPrefix(glob, `\`)
	if glob == "" {
		return 0, "", false
	}
	return glob[0], glob[1:], true
}

// byteSet holds the bytes whose bits are set or, if negated, all others.
type byteSet struct {
	bits    [32]byte
	negated bool
}

var anyByte = byteSet{negated: true}

func (s *byteSet) has(b byte) bool { return s.bits[b/8]&(1<<(b%8)) != 0 != s.negated }

func (s *byteSet) add(low, high byte) {
	for b := int(low); b <= int(high); b++ {
		s.bits[b/8] |= 1 << (b % 8)
	}
}

// classes maps each POSIX class to its ranges, written as pairs of first and last byte.
var classes = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\x00\x1f\x7f\x7f", "digit": "09", "graph": "!~",
	"lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "\t\n\r\r  ", "upper": "AZ", "xdigit": "09AFaf",
}

// bracket reads what follows a "[", up to its "]".
func bracket(glob string) (set *byteSet, rest string, ok bool) {
	set = &byteSet{negated: strings.HasPrefix(glob, "!") || strings.HasPrefix(glob, "^")}
	if set.negated {
		glob = glob[1:]
	}
	for first := true; first || !strings.HasPrefix(glob, "]"); first = false {
		if name, after, isClass := cutClass(glob); isClass {
			ranges, known := classes[name]
			if !known {
				return nil, "", false
			}
			for i := 0; i < len(ranges); i += 2 {
				set.add(ranges[i], ranges[i+1])
			}
			glob = after
			continue
		}
		var low, high byte
		low, glob, ok = unescape(glob)
		if ok && len(glob) > 1 && glob[0] == '-' && glob[1] != ']' {
			high, glob, ok = unescape(glob[1:])
		}
		if !ok {
			return nil, "", false
		}
		set.add(low, max(low, high))
	}
	return set, glob[1:], true
}

// cutClass reads a class such as [:digit:].
func cutClass(glob string) (name, rest string, ok bool) {
	glob, ok = strings.CutPrefix(glob, "[:")
	if !ok {
		return "", "", false
	}
	name, rest, closed := strings.Cut(glob, "]")
	name, ok = strings.CutSuffix(name, ":")
	return name, rest, ok && closed
}
