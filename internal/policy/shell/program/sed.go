package program

import "strings"

// unknownCode is the use of a sed or awk program that cannot be analysed.
var unknownCode = may(Overwrite | Script)

// inPlace lists the options with which sed edits its files.
const inPlace = "-i -I --in-place"

func sed(c parsedArgs) Use {
	script, files, known := sedSource(c)
	use := unknownCode
	if known {
		use = sedScript(script)
	}
	free := allUnderTmp(files)
	for _, suffix := range c.valuesOf(inPlace) {
		// A backup's suffix may name another directory.
		if suffix.Computed || strings.Contains(suffix.Text, "/") {
			free = false
		}
	}
	return use.and(does(Overwrite).when(min(c.has(inPlace), yesIf(!free))))
}

// sedSource separates the script from the files.
func sedSource(c parsedArgs) (script string, files []Arg, known bool) {
	var pieces []string
	known = c.has("-f --file") == No
	for _, piece := range c.valuesOf("-e --expression") {
		pieces = append(pieces, piece.Text)
		known = known && !piece.Computed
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
			return use.and(unknownCode)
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
		if label := s.until("; \t\r\n\v\f}"); strings.Contains(label, "#") {
			return unknownCode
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
			return unknownCode
		}
	case 's':
		end := s.next()
		if !s.pastRegexp(end) {
			return unknownCode
		}
		if !s.past(end) {
			return unknownCode
		}
		// A w flag is left for the next call, which reads it as the w command.
		return does(Script).when(yesIf(strings.Contains(s.skip("gpiImMe0123456789 \t"), "e")))
	default:
		return unknownCode
	}
	return reads
}
