package shell

import (
	"strconv"
	"strings"
)

const (
	escapeLetters = `abeEfnrtv\'"?`
	escapeValues  = "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"
)

// ansiC appends the value of the ANSI-C quoted string $'s'.
func (v *valueBuilder) ansiC(s string) {
	for {
		plain, rest, found := strings.Cut(s, `\`)
		v.add(plain)
		if !found || rest == "" {
			return
		}
		value, length := decodeEscape(rest)
		switch {
		case length == 0:
			v.unknown(false)
			return
		case value == "\x00":
			// A NUL ends the quoted string, but not the word.
			return
		}
		v.add(value)
		s = rest[length:]
	}
}

// decodeEscape decodes the text after a backslash. The length is zero for the rare escapes that it does not decode.
func decodeEscape(s string) (value string, length int) {
	if i := strings.IndexByte(escapeLetters, s[0]); i >= 0 {
		return escapeValues[i : i+1], 1
	}
	switch s[0] {
	case '0', '1', '2', '3', '4', '5', '6', '7':
		code, digits := leadingNumber(s, 8, 3)
		return string([]byte{byte(code)}), digits
	case 'x':
		if code, digits := leadingNumber(s[1:], 16, 2); digits > 0 {
			return string([]byte{byte(code)}), 1 + digits
		}
	case 'u', 'U':
		most := 4
		if s[0] == 'U' {
			most = 8
		}
		if code, digits := leadingNumber(s[1:], 16, most); digits > 0 && code <= 0x10ffff {
			return string(rune(code)), 1 + digits
		}
	case 'c':
	default:
		return `\` + s[:1], 1
	}
	return "", 0
}

func leadingNumber(s string, base, most int) (code uint64, digits int) {
	for digits = min(most, len(s)); digits > 0; digits-- {
		if code, err := strconv.ParseUint(s[:digits], base, 32); err == nil {
			return code, digits
		}
	}
	return 0, 0
}
