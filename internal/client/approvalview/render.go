// Package approvalview shows an Approval to the person who decides it, and lets them edit its arguments.
package approvalview

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// standardWidth is narrow enough that a terminal does not wrap a line itself, which would let quoted
// text start one.
const standardWidth = 80

// Options say how to lay a view out.
type Options struct {
	// Width is the most cells that a line takes.
	Width int
	Color bool
	// Edited are the person's own arguments, if they have changed them. They come last.
	Edited []byte
}

// Render returns all that a person needs to judge an Approval, as lines that each end in a newline.
// exact holds the exact arguments, if they were fetched.
func Render(a *v1alpha1.Approval, exact []byte, color bool) string {
	return strings.Join(Lines(a, exact, Options{Width: standardWidth, Color: color}), "\n") + "\n"
}

// Lines is Render for a screen of any width.
func Lines(a *v1alpha1.Approval, exact []byte, o Options) []string {
	s := &sheet{width: o.Width, color: o.Color}
	request := &a.Spec.Request
	s.facts(a)

	raw := request.Arguments.Raw
	if exact != nil {
		raw = exact
	}
	s.call(request, raw)
	s.rehearsal(request.Rehearsal)
	if request.ExactArguments != nil && exact == nil {
		s.heading("These are not the exact arguments")
		s.prose(terminal.Yellow, request.ExactArguments.Message)
	}
	if o.Edited != nil {
		s.heading("Your edit, which runs instead of the call above")
		s.quote(terminal.Yellow, readable(o.Edited))
	}
	s.decision(a)
	return s.lines
}

func (s *sheet) facts(a *v1alpha1.Approval) {
	request := &a.Spec.Request
	s.field("Approval", terminal.Plain, a.Namespace+"/"+a.Name)
	if a.Phase() != v1alpha1.ApprovalPending {
		s.field("Outcome", terminal.Bold, Outcome(a))
	}
	s.field("Run", terminal.Plain, request.Run)
	s.field("Tool", terminal.Bold, request.Tool)
	s.field("Path", terminal.Bold, quoteIfOdd(request.ResolvedPath))
	s.field("Asked by", terminal.Plain, request.Reason)
	s.field("Expires", terminal.Plain, request.ExpiresAt.Local().Format("2 Jan 15:04:05 MST"))

	approvers := "anyone who may patch it"
	if request.Approvers != nil {
		approvers = request.Approvers.String()
	}
	if request.ExcludedApprover != "" {
		approvers += "; " + request.ExcludedApprover + " created the run, and can only reject"
	}
	s.field("Deciders", terminal.Plain, approvers)
	s.field("Run scope", terminal.Plain, cmp.Or(request.RunScope, "none: this call can be approved only once"))
}

// quoteIfOdd shows where a name with spaces or hidden characters starts and ends.
func quoteIfOdd(name string) string {
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` || strings.Contains(name, " ") {
		return quoted
	}
	return name
}

// programs are the arguments that hold what a built-in tool runs.
var programs = map[string]struct{ argument, title string }{
	tool.RunCommand: {"command", "Command"},
	tool.RunPython:  {"code", "Code"},
}

// call shows the preview, and each argument that nothing else shows in full.
func (s *sheet) call(request *v1alpha1.ApprovalRequest, raw []byte) {
	arguments, err := decodeArguments(raw)
	if err != nil {
		s.heading("Arguments")
		s.quote(terminal.Plain, string(raw))
	}
	if program, ok := programs[request.Tool]; ok {
		if source, ok := arguments[program.argument].(string); ok {
			s.heading(program.title)
			s.quote(terminal.Bold, source)
			delete(arguments, program.argument)
		}
	}
	if request.ResolvedPath != "" && arguments[tool.PathArg] == request.ResolvedPath {
		delete(arguments, tool.PathArg)
	}

	switch {
	case request.Preview == "":
	case request.Tool == tool.WriteFile || request.Tool == tool.EditFile:
		s.heading("Change")
		if whole := s.diff(request.Preview); whole && request.ExactArguments == nil {
			delete(arguments, "content")
			delete(arguments, "new_text")
			// The diff of a file that the run may not read starts with a remark, and lacks what is replaced.
			if !strings.HasPrefix(request.Preview, "[") {
				delete(arguments, "old_text")
			}
		}
	default:
		s.heading("What needs approval")
		s.quote(terminal.Yellow, request.Preview)
	}
	s.arguments(arguments)
}

func (s *sheet) arguments(arguments map[string]any) {
	if len(arguments) > 0 {
		s.heading("Arguments")
		s.quote(terminal.Plain, toYAML(arguments))
	}
}

func (s *sheet) rehearsal(r *v1alpha1.Rehearsal) {
	if r == nil {
		return
	}
	title, style := "Rehearsal", terminal.Plain
	if !r.Completed {
		title, style = "Rehearsal, not completed", terminal.Yellow
	}
	s.heading(title)
	for paragraph := range strings.SplitSeq(r.Message, "\n") {
		s.quote(style, strings.Join(terminal.Wrap(paragraph, s.width-gutterWidth), "\n"))
	}
	list := func(verb string, style terminal.Style, paths []string) {
		for _, path := range paths {
			s.quote(style, verb+" "+terminal.Inert(path))
		}
	}
	list("deleted", terminal.Red, r.Deleted)
	list("changed", terminal.Yellow, r.Changed)
	list("created", terminal.Green, r.Created)
}

// decodeArguments keeps numbers as they were written.
func decodeArguments(raw []byte) (arguments map[string]any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err = decoder.Decode(&arguments)
	return arguments, err
}

func readable(raw []byte) string {
	arguments, err := decodeArguments(raw)
	if err != nil {
		return string(raw)
	}
	return toYAML(arguments)
}
