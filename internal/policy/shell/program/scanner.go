package program

import "strings"

// scanner steps through a sed or awk program.
type scanner struct {
	text string
	at   int
}

func (s *scanner) done() bool   { return s.at >= len(s.text) }
func (s *scanner) rest() string { return s.text[s.at:] }

// next consumes and returns a byte. It returns zero at the end.
func (s *scanner) next() byte {
	if s.done() {
		return 0
	}
	s.at++
	return s.text[s.at-1]
}

// take consumes the next byte if it is b.
func (s *scanner) take(b byte) bool {
	if s.done() || s.text[s.at] != b {
		return false
	}
	s.at++
	return true
}

func (s *scanner) while(ok func(byte) bool) string {
	start := s.at
	s.at += span(s.rest(), ok)
	return s.text[start:s.at]
}

func (s *scanner) skip(set string) string {
	return s.while(func(b byte) bool { return strings.IndexByte(set, b) >= 0 })
}

func (s *scanner) until(set string) string {
	return s.while(func(b byte) bool { return strings.IndexByte(set, b) < 0 })
}

// past moves beyond the next unescaped end byte, and reports whether there was one.
func (s *scanner) past(end byte) bool { return s.pastWith(end, func() {}) }

// pastRegexp is past for a regular expression, in whose brackets end does not count.
func (s *scanner) pastRegexp(end byte) bool { return s.pastWith(end, s.pastBrackets) }

func (s *scanner) pastWith(end byte, atBracket func()) bool {
	for !s.done() {
		switch s.next() {
		case end:
			return true
		case '\\':
			s.next()
		case '[':
			atBracket()
		}
	}
	return false
}

func (s *scanner) pastBrackets() {
	s.take('^')
	s.take(']')
	for !s.done() {
		b := s.next()
		if b == ']' {
			return
		}
		if b == '[' && !s.done() && strings.IndexByte(":.=", s.text[s.at]) >= 0 { // a class such as [:alpha:]
			end := string(s.next()) + "]"
			_, after, _ := strings.Cut(s.rest(), end)
			s.at = len(s.text) - len(after)
		}
	}
}
