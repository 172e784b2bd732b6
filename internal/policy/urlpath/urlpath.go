// Package urlpath normalizes the path of an HTTP request, and compares it with prefixes by whole segments. It refuses a path
// that servers read in different ways.
package urlpath

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

var (
	escape     = regexp.MustCompile(`%[[:xdigit:]]{2}`)
	anyEscape  = regexp.MustCompile(`%[uU]?[[:xdigit:]]{2}`)
	unreserved = regexp.MustCompile(`^[\w.~-]$`)
	// hiddenDots matches what a server that decodes or trims a segment could take for a dot segment, or for an empty one.
	hiddenDots = regexp.MustCompile(`(^|/)[. ]*($|[/#])`)
)

// Path is a normalized path.
type Path struct {
	// segments are decoded, so one may hold a slash.
	segments []string
	escaped  string
}

// Parse normalizes a percent-encoded path. It resolves dot segments, merges slashes, and decodes the characters that need no
// encoding. An encoded slash stays within its segment.
func Parse(escaped string) (Path, error) {
	if escaped != "" && escaped[0] != '/' {
		return Path{}, errors.New(`does not start with "/"`)
	}
	var segments, written []string
	endsInSlash := false
	for part := range strings.SplitSeq(escaped, "/") {
		segment, err := url.PathUnescape(part)
		if err != nil {
			return Path{}, errors.New(`has a "%" that is not followed by two hex digits`)
		}
		endsInSlash = segment == "" || segment == "." || segment == ".."
		switch {
		case segment == ".." && len(segments) > 0:
			segments, written = segments[:len(segments)-1], written[:len(written)-1]
		case !endsInSlash:
			if err := check(segment); err != nil {
				return Path{}, err
			}
			segments, written = append(segments, segment), append(written, escape.ReplaceAllStringFunc(part, normalEscape))
		}
	}
	if endsInSlash {
		written = append(written, "")
	}
	return Path{segments: segments, escaped: "/" + strings.Join(written, "/")}, nil
}

func check(segment string) error {
	if !utf8.ValidString(segment) || strings.ContainsFunc(segment, unicode.IsControl) {
		return errors.New("has a control character, or is not UTF-8")
	}
	// Some servers map full-width dots and slashes to ASCII.
	switch segment = norm.NFKC.String(segment); {
	case strings.ContainsAny(segment, `\;?`):
		return errors.New(`has a backslash, ";" or "?"`)
	case anyEscape.MatchString(segment):
		return errors.New("is percent-encoded twice")
	case hiddenDots.MatchString(segment):
		return errors.New("has a part that is empty or only dots once it is decoded")
	}
	return nil
}

func normalEscape(escaped string) string {
	if decoded, _ := url.PathUnescape(escaped); unreserved.MatchString(decoded) {
		return decoded
	}
	return strings.ToUpper(escaped)
}

// String returns the path as it is to be sent.
func (p Path) String() string { return p.escaped }

// Depth counts the segments.
func (p Path) Depth() int { return len(p.segments) }

// Within reports whether the path is the prefix, or is below it.
func (p Path) Within(prefix Path) bool {
	return p.Depth() >= prefix.Depth() && slices.Equal(p.segments[:prefix.Depth()], prefix.segments)
}

// Loose returns the path, for comparison only, as a server reads it that ignores letter case and decodes slashes.
func (p Path) Loose() (loose Path) {
	for _, segment := range p.segments {
		loose.segments = append(loose.segments, strings.Split(strings.ToLower(norm.NFKC.String(segment)), "/")...)
	}
	return loose
}
