package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// hereDocument finds the expansions in a here-document. It also checks that the parser ends the document where bash
// does: at the first line that equals the delimiter, even inside a quote or a substitution.
func (w *walker) hereDocument(r *syntax.Redirect) {
	spelling := w.sourceOf(r.Word)
	delimiter := w.value(r.Word)
	if delimiter.Computed || strings.Contains(spelling, "$") || strings.Contains(spelling, `\`) && strings.ContainsAny(spelling, "\"\n") {
		w.unknown(readDifferently)
	}
	if r.Hdoc == nil {
		return
	}
	doc := document{
		delimiter: delimiter.Text, quoted: strings.ContainsAny(spelling, `'"\`),
		indented: r.Op == syntax.DashHdoc, substituted: w.substituted,
	}
	if !doc.quoted {
		w.expand(r.Hdoc, inDocument)
	}
	end := min(int(r.Hdoc.End().Offset()), len(w.source))
	begin := min(int(r.Hdoc.Pos().Offset()), end)
	if body := w.source[begin:lineEnd(w.source, end)]; doc.length(body) != len(body) {
		w.unknown(readDifferently)
	}
}

// document holds what decides where a here-document ends.
type document struct {
	delimiter                     string
	quoted, indented, substituted bool
}

// length returns the length of the document in body, including the delimiter's line, or -1 if that line is missing.
func (d document) length(body string) int {
	for from, to := 0, 0; from <= len(body); from = to + 1 {
		to = lineEnd(body, from)
		line := body[from:to]
		if !d.quoted && isContinued(line) {
			for to < len(body) && isContinued(line) {
				next := to + 1
				to = lineEnd(body, next)
				line = body[next:to]
			}
			line = unescape(body[from:to], "")
		}
		if d.indented {
			line = strings.TrimLeft(line, "\t")
		}
		rest, found := strings.CutPrefix(line, d.delimiter)
		if found && (rest == "" || d.substituted && strings.Contains(rest, ")")) {
			return to
		}
	}
	return -1
}

func lineEnd(s string, from int) int {
	if length := strings.IndexByte(s[from:], '\n'); length >= 0 {
		return from + length
	}
	return len(s)
}

func isContinued(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }
