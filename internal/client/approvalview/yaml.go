package approvalview

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/internal/text"
)

var plainKey = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

// ToYAML formats arguments for a person to read or edit. The YAML libraries are unsuitable: they leave bidirectional
// marks unescaped, and fold a whole file into one quoted line if it has a trailing space or an emoji.
func ToYAML(arguments map[string]any) string {
	if len(arguments) == 0 {
		return "{}\n"
	}
	var b strings.Builder
	writeMapping(&b, arguments, "")
	return b.String()
}

func writeMapping(b *strings.Builder, mapping map[string]any, indent string) {
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		name := key
		if !plainKey.MatchString(key) {
			name = strconv.Quote(key)
		}
		b.WriteString(indent + name + ":")
		writeValue(b, mapping[key], indent+"  ")
	}
}

func writeValue(b *strings.Builder, value any, indent string) {
	switch v := value.(type) {
	case string:
		writeString(b, v, indent)
		return
	case map[string]any:
		if len(v) > 0 {
			b.WriteString("\n")
			writeMapping(b, v, indent)
			return
		}
	case []any:
		if len(v) > 0 {
			b.WriteString("\n")
			for _, item := range v {
				b.WriteString(indent + "-")
				writeValue(b, item, indent+"  ")
			}
			return
		}
	}
	encoded, _ := json.Marshal(value) // A decoded JSON value always encodes.
	fmt.Fprintf(b, " %s\n", encoded)
}

// writeString uses a block scalar if s has line breaks, quotes or backslashes, and no character that needs an escape.
func writeString(b *strings.Builder, s, indent string) {
	if !strings.ContainsAny(s, "\n\"\\") || strings.TrimSpace(s) == "" || text.Escape(s) != s || strings.ContainsAny(s, "\ufffe\uffff") {
		writeQuoted(b, s, indent)
		return
	}
	b.WriteString(" |")
	if strings.ContainsAny(s[:1], " \t\n") {
		b.WriteString("2")
	}
	body, endsLine := strings.CutSuffix(s, "\n")
	switch {
	case !endsLine:
		b.WriteString("-")
	case strings.HasSuffix(body, "\n"):
		b.WriteString("+")
	}
	b.WriteString("\n")
	for line := range strings.SplitSeq(body, "\n") {
		if line != "" {
			b.WriteString(indent + line)
		}
		b.WriteString("\n")
	}
}

// writeQuoted writes s in double quotes with Go's escapes, which are all valid in YAML. Each line of s gets its own row.
// A trailing backslash joins the rows, and a leading one keeps a space from counting as indentation.
func writeQuoted(b *strings.Builder, s, indent string) {
	var rows []string
	for line := range strings.Lines(s) {
		quoted := strconv.Quote(line)
		row := quoted[1 : len(quoted)-1]
		if rows != nil && row[0] == ' ' {
			row = `\` + row
		}
		rows = append(rows, row)
	}
	b.WriteString(` "` + strings.Join(rows, "\\\n"+indent) + "\"\n")
}
