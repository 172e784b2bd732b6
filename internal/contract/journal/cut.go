package journal

import "strings"

// CutsArguments reports whether a Cut entry says that arguments, edits and patches may be missing, and not only results.
func (e Entry) CutsArguments() bool { return e.Type == Cut && !strings.Contains(e.Text, "tool result") }

// CutsEntries reports whether a Cut entry says that the middle of the journal is missing.
func (e Entry) CutsEntries() bool { return e.Type == Cut && strings.Contains(e.Text, "first and last") }

// FromLog reports whether a Cut entry says that the journal was saved from the pod's log. Its archive then has no files.
func (e Entry) FromLog() bool { return e.Type == Cut && strings.Contains(e.Text, "from the pod's log") }
