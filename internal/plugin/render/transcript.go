// Package render lays out transcripts and Approvals for a terminal, and escapes their text.
package render

import (
	"strings"

	"gatehouse.dev/gatehouse/internal/client/transcript"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

var itemStyles = map[transcript.Kind]terminal.Style{
	transcript.Heading: terminal.Bold,
	transcript.Action:  terminal.Cyan,
	transcript.Detail:  terminal.Faint,
	transcript.Success: terminal.Green,
	transcript.Warning: terminal.Yellow,
	transcript.Failure: terminal.Red,
}

// Transcript lays out the items of a transcript for a screen.
type Transcript struct {
	terminal.Screen
	// MaxLines limits the lines shown of each prompt, argument and result. If it is 0, all are shown.
	MaxLines int
}

// Print writes items to the screen.
func (t Transcript) Print(items ...transcript.Item) error { return t.Write(t.render(items...)) }

func (t Transcript) render(items ...transcript.Item) string {
	var b strings.Builder
	for _, item := range items {
		maxLines := t.MaxLines
		if item.KeepWhole {
			maxLines = 0
		}
		b.WriteString(t.Line(itemStyles[item.Kind], item.Label, item.Summary))
		b.WriteString(t.Quote(item.Body, maxLines))
		for _, argument := range item.Arguments {
			b.WriteString(t.Quote(formatArgument(argument), t.MaxLines))
		}
	}
	return b.String()
}

// formatArgument returns "name: value". A string of several lines is indented below the name.
func formatArgument(a transcript.Argument) string {
	value, isString := a.Value.(string)
	switch {
	case !isString:
		return a.Name + ": " + terminal.JSONLine(a.Value)
	case strings.Contains(value, "\n"):
		return a.Name + ":\n  " + strings.ReplaceAll(strings.TrimSuffix(value, "\n"), "\n", "\n  ")
	}
	return a.Name + ": " + value
}
