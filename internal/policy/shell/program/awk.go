package program

import "strings"

func awk(c parsedArgs) Use {
	use := reads
	if !c.only("-F -v -e -b -c -P -S --field-separator --assign --source --posix --traditional --re-interval --sandbox --version --help") {
		use = unknownCode
	}
	sourced := c.given("-f --file -E --exec") != No
	for _, o := range c.options {
		switch {
		case o.among("-e --source") != No:
			use, sourced = use.and(awkProgram(o.value)), true
		case o.among("-i --include") != No && strings.HasPrefix(o.value.Text, "inplace"):
			use = use.and(does(Overwrite))
		}
	}
	if !sourced && len(c.operands) > 0 {
		use = use.and(awkProgram(c.operands[0]))
	}
	return use
}

// awkProgram looks for system(), pipes, redirections and gawk's @ directives.
func awkProgram(source Arg) Use {
	if source.Computed {
		return unknownCode
	}
	s := awkScanner{scanner: scanner{text: source.Text}, use: reads}
	if strings.Contains(source.Text, `"/inet`) { // gawk opens a socket for such a file name
		s.use = may(Network)
	}
	for s.skip(" \t\r"); !s.done(); s.skip(" \t\r") {
		s.token()
	}
	return s.use
}

type awkScanner struct {
	scanner
	use Use
	// divides says whether a slash here would be a division, rather than start a regular expression.
	divides Match
	// printing is set inside a print statement, where > outside parentheses is a redirect.
	printing bool
	depth    int
}

func (s *awkScanner) token() {
	if word := s.while(isName); word != "" {
		s.word(word)
		return
	}
	before := s.divides
	s.divides = No
	switch b := s.next(); b {
	case '"':
		s.past('"')
		s.divides = Yes
	case '/':
		s.slash(before)
	case '#':
		s.until("\n")
		s.divides = before
	case '\\':
		s.skip(" \t\r")
		s.take('\n')
		s.divides = before
	case '(':
		s.depth++
	case ')':
		s.depth--
		s.divides = Maybe // if (x) /re/
	case ']', '.':
		s.divides = Yes
	case '+', '-':
		if s.take(b) {
			s.divides = Maybe
		}
	case ';', '}':
		s.printing = false
	case '\n': // after a comma or an operator the statement goes on
		s.printing = s.printing && before == No
	case '|':
		if !s.take('|') {
			s.use = s.use.and(does(Script))
		}
	case '@':
		s.use = s.use.and(unknownCode)
	case '>':
		if s.printing && s.depth <= 0 {
			s.redirect()
		}
	}
}

func (s *awkScanner) word(word string) {
	s.divides = Yes
	if isDigit(word[0]) { // 1system("x") is a number and a call
		if strings.Contains(word, "system") {
			s.use = s.use.and(may(Script))
		}
		s.divides = max(Maybe, yesIf(span(word, isDigit) == len(word)))
		return
	}
	switch word {
	case "system":
		s.use = s.use.and(does(Script))
	case "print", "printf":
		s.printing, s.depth, s.divides = true, 0, No
	case "do", "else", "exit", "in", "return":
		s.divides = No
	case "case", "getline", "length":
		s.divides = Maybe
	}
}

func (s *awkScanner) slash(divides Match) {
	switch divides {
	case Yes:
	case Maybe:
		// A regular expression would have to end on this line.
		if i := strings.IndexAny(s.rest(), "/\n\\"); i >= 0 && s.rest()[i] != '\n' {
			s.giveUp()
		}
	case No:
		// Implementations differ on whether a slash in brackets ends the expression.
		plain, start := s.scanner, s.at
		closed, plainClosed := s.pastRegexp('/'), plain.past('/')
		if !closed || !plainClosed || plain.at != s.at || strings.Contains(s.text[start:s.at], `\]`) {
			s.at = start
			s.giveUp()
		}
		s.divides = Yes
	}
}

// giveUp ends the scan where code cannot be told from quoted text. All of the remaining text counts as code.
func (s *awkScanner) giveUp() {
	rest := strings.ReplaceAll(s.rest(), "||", "")
	if strings.ContainsAny(rest, "|>@") || strings.Contains(rest, "system") {
		s.use = s.use.and(unknownCode)
	}
	s.at = len(s.text)
}

func (s *awkScanner) redirect() {
	s.skip("> \t")
	target, ahead := Arg{Computed: true}, s.scanner
	if ahead.take('"') {
		target.Text = ahead.until(`"\`)
		closed := ahead.take('"')
		ahead.skip(" \t")
		following := ahead.next()
		target.Computed = !closed || strings.IndexByte(";}\n", following) < 0
	}
	s.use = s.use.and(writing(target))
}
