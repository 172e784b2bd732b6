package rundetail

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/internal/client/transcript"
)

// excerpt cuts long texts, and says where the whole of each is.
type excerpt struct {
	bytes, lines int
	label, link  string
	open         bool
}

// whole cuts nothing.
var whole = excerpt{bytes: math.MaxInt, lines: math.MaxInt}

func (t timeline) excerptOf(p page, turn transcript.Turn) excerpt {
	if t.single {
		return excerpt{bytes: 256 << 10, lines: 5000, label: "Download the journal for all of it", link: p.link("download", "journal"), open: true}
	}
	return excerpt{bytes: 2000, lines: 30, label: "Show more", link: turnLink(p, turn)}
}

func turnLink(p page, turn transcript.Turn) string {
	return p.tabLink("turn", strconv.Itoa(turn.Number))
}

// forCall has the link lead to the call's own row.
func (e excerpt) forCall(c *transcript.Call) excerpt {
	if !e.open {
		page, _, _ := strings.Cut(e.link, "#")
		e.link = page + "#call-" + c.ID
	}
	return e
}

// forOutput has a cut output on the page of one turn lead to a download of that output.
func (e excerpt) forOutput(p page, turn transcript.Turn, c *transcript.Call) excerpt {
	if e.open {
		e.label, e.link = "Download all of it", p.link("download", "output", "turn", strconv.Itoa(turn.Number), "call", c.ID)
	}
	return e
}

// cut returns the start of a text, and how many bytes it leaves out.
func (e excerpt) cut(s string) (shown string, missing int) {
	s = strings.TrimSuffix(s, "\n")
	end, count := 0, 0
	for line := range strings.Lines(s) {
		if count == e.lines || end >= e.bytes {
			break
		}
		end, count = end+len(line), count+1
	}
	end = min(end, e.bytes)
	for end > 0 && end < len(s) && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end], len(s) - end
}

func (e excerpt) fits(s string) bool {
	_, missing := e.cut(s)
	return missing == 0
}
