package program

import "strings"

// unseenCode is a sed or awk program that cannot be read here.
var unseenCode = may(Overwrite | Script)

func sed(c call) Use {
	script, files, known := sedSource(c)
	use := unseenCode
	if known {
		use = sedScript(script)
	}
	const inPlace = "-i -I --in-place"
	free := allScratch(files)
	for _, o := range c.options {
		// A backup's suffix may name another directory.
		if o.among(inPlace) != No && (o.value.Computed || strings.Contains(o.value.Text, "/")) {
			free = false
		}
	}
	return use.and(does(Overwrite).when(min(c.has(inPlace), yesIf(!free))))
}

// sedSource separates the script from the files.
func sedSource(c call) (script string, files []Arg, known bool) {
	var pieces []string
	known = c.has("-f --file") == No
	for _, o := range c.options {
		if o.among("-e --expression") != No {
			pieces = append(pieces, o.value.Text)
			known = known && !o.value.Computed
		}
	}
	if pieces != nil || len(c.operands) == 0 || !known {
		return strings.Join(pieces, "\n"), c.operands, known
	}
	return c.operands[0].Text, c.operands[1:], !c.operands[0].Computed
}

// sedScript reads a script as GNU sed does, looking for the commands that write or run something.
func sedScript(script string) Use {
	s := scanner{text: script}
	use := reads
	for {
		s.skip(" \t\r\n;")
		if s.done() {
			return use
		}
		if !s.sedAddresses() {
			return use.and(unseenCode)
		}
		use = use.and(s.sedCommand())
	}
}

func (s *scanner) sedAddresses() bool {
	for {
		s.skip("0123456789$,~+! \t")
		switch {
		case s.take('/'):
			if !s.pastRegexp('/') {
				return false
			}
		case s.take('\\'):
			if !s.pastRegexp(s.next()) {
				return false
			}
		default:
			return true
		}
		s.skip("IM \t")
	}
}

func (s *scanner) sedCommand() Use {
	switch command := s.next(); command {
	case '{', '}', '=', 'd', 'D', 'F', 'g', 'G', 'h', 'H', 'n', 'N', 'p', 'P', 'x', 'z':
	case 'l', 'q', 'Q':
		s.skip(" \t0123456789")
	case '#', 'r', 'R':
		s.until("\n")
	case 'a', 'i', 'c':
		s.past('\n')
	case ':', 'b', 't', 'T', 'v':
		s.skip(" \t")
		// Versions differ on whether # ends a label.
		if strings.Contains(s.until("; \t\r\n\v\f}"), "#") {
			return unseenCode
		}
	case 'w', 'W':
		s.skip(" \t")
		return writing(Arg{Text: s.until("\n")})
	case 'e':
		s.until("\n")
		return does(Script)
	case 'y':
		end := s.next()
		s.past(end)
		if !s.past(end) {
			return unseenCode
		}
	case 's':
		if end := s.next(); !s.pastRegexp(end) || !s.past(end) {
			return unseenCode
		}
		// A w flag is read next, as the command that it resembles.
		return does(Script).when(yesIf(strings.Contains(s.skip("gpiImMe0123456789 \t"), "e")))
	default:
		return unseenCode
	}
	return reads
}
