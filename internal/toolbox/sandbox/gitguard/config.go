package gitguard

import (
	"regexp"
	"strings"
)

// setting is an entry of a configuration file. Text that cannot be parsed becomes a setting without a key.
type setting struct{ key, value string }

var (
	sectionHeader = regexp.MustCompile(`^\[([A-Za-z0-9.-]+)(?:[ \t]+"((?:[^"\\\n]|\\.)*)")?\]`)
	variableName  = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9-]*)[ \t]*(=|\n|$)`)
)

// parseConfig reads the syntax of git-config(1). Sections and names come in lower case.
func parseConfig(content string) (settings []setting) {
	rest := strings.ReplaceAll(strings.TrimPrefix(content, "\uFEFF"), "\r\n", "\n")
	section := ""
	for {
		rest = strings.TrimLeft(rest, " \t\r\n")
		if rest == "" {
			return settings
		}
		header, name := sectionHeader.FindStringSubmatch(rest), variableName.FindStringSubmatch(rest)
		switch {
		case rest[0] == '#' || rest[0] == ';':
			_, rest, _ = strings.Cut(rest, "\n")
		case header != nil:
			section, rest = strings.ToLower(header[1]), rest[len(header[0]):]
			if header[2] != "" {
				section += "." + header[2]
			}
		case name != nil:
			s := setting{key: section + "." + strings.ToLower(name[1])}
			rest = rest[len(name[0]):]
			if name[2] == "=" {
				s.value, rest = cutValue(rest)
			}
			settings = append(settings, s)
		default:
			return append(settings, setting{value: rest})
		}
	}
}

var escapes = map[byte]string{'\n': "", 'n': "\n", 't': "\t", 'b': "\b", '"': `"`, '\\': `\`}

// cutValue reads a value to the end of its line, which a backslash can continue.
func cutValue(text string) (value, rest string) {
	var b strings.Builder
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n', !quoted && (c == '#' || c == ';'):
			_, rest, _ = strings.Cut(text[i:], "\n")
			return strings.TrimSpace(b.String()), rest
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(text):
			i++
			b.WriteString(escapes[text[i]])
		default:
			b.WriteByte(c)
		}
	}
	return strings.TrimSpace(b.String()), ""
}
