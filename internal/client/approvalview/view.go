// Package approvalview selects what a person must see to decide an Approval. A view is plain data.
// Its text comes from models and users, so a renderer must escape it.
package approvalview

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// View is an Approval as a person reads it: the fields, and then the sections.
type View struct {
	Fields   []Field
	Sections []Section
}

// Field is a fact about the Approval, such as its run. Its value is never empty.
type Field struct {
	Label, Value string
	Kind         Kind
}

// Section is a titled part of the view, such as the command or the diff.
type Section struct {
	// Title and Warning are written by Gatehouse. Warning is usually empty.
	Title, Warning string
	// PatchCommand is set for a diff that is cut. It prints the whole patch, which is in the run's archive.
	PatchCommand string
	// Blocks are untrusted. A renderer must set them apart, so that they cannot pass for a field or a title.
	Blocks []Block
	// Content lets a renderer treat some sections in a way of its own.
	Content Content
}

// Content says what a section holds.
type Content string

// The contents other than literal text. A Command or Code is one block, a Diff has a block for each line, and Words are prose.
const (
	Command Content = "command"
	Code    Content = "code"
	Diff    Content = "diff"
	Options Content = "options"
	Words   Content = "words"
)

// Block is a piece of quoted text.
type Block struct {
	Text   string
	Kind   Kind
	Layout Layout
}

// Kind classifies a text, so that a renderer can choose its style.
type Kind string

// The kinds of text.
const (
	Normal     Kind = ""
	Important  Kind = "important"
	Caution    Kind = "caution"
	Added      Kind = "added"
	Removed    Kind = "removed"
	DiffHeader Kind = "diffHeader"
	HunkHeader Kind = "hunkHeader"
)

// Layout says how a renderer must treat the whitespace of a block.
type Layout string

const (
	// Verbatim keeps every space and line break.
	Verbatim Layout = ""
	// Paragraph may be wrapped at spaces.
	Paragraph Layout = "paragraph"
	// SingleLine shows a line break as an escape, so that a file name cannot pass for two.
	SingleLine Layout = "singleLine"
)

// Of returns the view of an Approval. exact holds the exact arguments, or nil if the caller has not fetched them.
// edited holds the arguments that the person has edited and not yet approved, or nil.
func Of(a *v1alpha1.Approval, exact, edited []byte) View {
	var v View
	request := &a.Spec.Request
	v.addFields(a)

	raw := request.Arguments.Raw
	if exact != nil {
		raw = exact
	}
	if args, err := tool.ParsePublishArgs(raw); request.Tool == tool.Publish && err == nil {
		v.addPublication(a, args)
	} else {
		v.addCall(request, raw)
	}
	if request.Rehearsal != nil {
		v.Sections = append(v.Sections, rehearsalSection(request.Rehearsal))
	}
	if said := request.Context.ModelSaid; said != "" {
		v.Sections = append(v.Sections, Section{Title: "The model's own words, not checked", Blocks: []Block{{Text: said, Layout: Paragraph}}})
	}
	if request.ExactArguments != nil && exact == nil {
		v.Sections = append(v.Sections, Section{Title: "These are not the exact arguments", Warning: request.ExactArguments.Message})
	}
	if edited != nil {
		v.addSection("Your edit, which runs instead of the call above", Caution, readable(edited))
	}
	if edit := a.Spec.EditedArguments; edit != nil {
		v.addSection("The edit that was approved instead of the call above", Caution, readable(edit.Raw))
	}
	if a.Spec.Decision != "" && a.Spec.Comment != "" {
		v.Sections = append(v.Sections, Section{Title: "Comment", Blocks: []Block{{Text: a.Spec.Comment}}, Content: Words})
	}
	return v
}

func (v *View) addSection(title string, kind Kind, quoted string) {
	v.Sections = append(v.Sections, Section{Title: title, Blocks: []Block{{Text: quoted, Kind: kind}}})
}

func (v *View) addFields(a *v1alpha1.Approval) {
	add := func(label string, kind Kind, value string) {
		if value != "" {
			v.Fields = append(v.Fields, Field{Label: label, Value: value, Kind: kind})
		}
	}
	request := &a.Spec.Request
	add("Approval", Normal, a.Namespace+"/"+a.Name)
	if a.Phase() != v1alpha1.ApprovalPending {
		add("Outcome", Important, Outcome(a))
	}
	add("Approvals", Important, Progress(a))
	add("Run", Normal, request.Run)
	add("Task", Normal, request.Context.Task)
	add("Requester", Normal, request.Context.Requester)
	add("Repo", Normal, request.Context.Repository)
	add("Item", Normal, request.Context.Item)
	add("Tool", Important, request.Tool)
	add("Path", Important, quoteIfAmbiguous(request.ResolvedPath))
	add("Asked by", Normal, request.Reason)
	for _, rule := range request.Rules {
		if rule.Message != "" {
			add("Rule", Caution, rule.Rule+" of "+rule.Policy+": "+rule.Message)
		} else if !strings.Contains(request.Reason, rule.Policy) || !strings.Contains(request.Reason, rule.Rule) {
			add("Rule", Normal, rule.Rule+" of "+rule.Policy)
		}
	}
	add("Expires", Normal, request.ExpiresAt.Local().Format("2 Jan 15:04:05 MST"))

	approvers := "anyone who may patch it"
	if request.Approvers != nil {
		approvers = request.Approvers.String()
	}
	if request.ExcludedApprover != "" {
		approvers += "; " + request.ExcludedApprover + " created the run, and can only reject"
	}
	add("Deciders", Normal, approvers)
	if request.Question == nil {
		add("Run scope", Normal, cmp.Or(request.RunScope, "none: this call can be approved only once"))
	}
}

// quoteIfAmbiguous quotes a name that has spaces or invisible characters, to show where the name starts and ends.
func quoteIfAmbiguous(name string) string {
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` || strings.Contains(name, " ") {
		return quoted
	}
	return name
}

// programs maps each built-in tool that runs a program to the argument that holds the program.
var programs = map[string]struct {
	argument, title string
	content         Content
}{
	tool.RunCommand: {"command", "Command", Command},
	tool.RunPython:  {"code", "Code", Code},
}

// ProgramArgument returns the argument that holds a tool's program, and its title. Both are empty for other tools.
func ProgramArgument(toolName string) (argument, title string) {
	return programs[toolName].argument, programs[toolName].title
}

// OfEdit returns the sections that show a call with edited arguments in place of its own.
func OfEdit(toolName string, edited []byte) []Section {
	if args, err := tool.ParsePublishArgs(edited); toolName == tool.Publish && err == nil {
		return []Section{wordsSection("Title and description", args)}
	}
	var v View
	v.addCall(&v1alpha1.ApprovalRequest{Tool: toolName}, edited)
	if len(v.Sections) == 0 {
		v.addSection("Arguments", Normal, readable(edited))
	}
	return v.Sections
}

// addCall adds the program, the preview, and each argument that no other part of the view shows in full.
func (v *View) addCall(request *v1alpha1.ApprovalRequest, raw []byte) {
	if request.Question != nil {
		v.addQuestion(request.Question)
		return
	}
	arguments, err := DecodeArguments(raw)
	if err != nil {
		v.addSection("Arguments", Normal, string(raw))
	}
	if program, ok := programs[request.Tool]; ok {
		if source, ok := arguments[program.argument].(string); ok {
			v.Sections = append(v.Sections, Section{Title: program.title, Blocks: []Block{{Text: source, Kind: Important}}, Content: program.content})
			delete(arguments, program.argument)
		}
	}
	if request.ResolvedPath != "" && arguments[tool.PathArg] == request.ResolvedPath {
		delete(arguments, tool.PathArg)
	}

	switch {
	case request.Preview == "":
	case request.Tool == tool.WriteFile || request.Tool == tool.EditFile:
		lines, complete := parseDiff(request.Preview)
		v.Sections = append(v.Sections, Section{Title: "Change", Blocks: lines, Content: Diff})
		if complete && request.ExactArguments == nil {
			delete(arguments, "content")
			delete(arguments, "new_text")
			// If the run may not read the file, the diff starts with a note and lacks the replaced text.
			if !strings.HasPrefix(request.Preview, "[") {
				delete(arguments, "old_text")
			}
		}
	default:
		v.addSection("What needs approval", Caution, request.Preview)
	}
	if len(arguments) > 0 {
		v.addSection("Arguments", Normal, ToYAML(arguments))
	}
}

func rehearsalSection(r *v1alpha1.Rehearsal) Section {
	section, kind := Section{Title: "Rehearsal"}, Normal
	if !r.Completed {
		section.Title, kind = "Rehearsal, not completed", Caution
	}
	for paragraph := range strings.SplitSeq(r.Message, "\n") {
		section.Blocks = append(section.Blocks, Block{Text: paragraph, Kind: kind, Layout: Paragraph})
	}
	list := func(verb string, kind Kind, paths []string) {
		for _, path := range paths {
			section.Blocks = append(section.Blocks, Block{Text: verb + " " + path, Kind: kind, Layout: SingleLine})
		}
	}
	list("deleted", Removed, r.Deleted)
	list("changed", Caution, r.Changed)
	list("created", Added, r.Created)
	return section
}

// DecodeArguments decodes a call's arguments, and keeps numbers as they were written.
func DecodeArguments(raw []byte) (arguments map[string]any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err = decoder.Decode(&arguments)
	return arguments, err
}

// readable returns JSON arguments as YAML, or unchanged if they are malformed.
func readable(raw []byte) string {
	arguments, err := DecodeArguments(raw)
	if err != nil {
		return string(raw)
	}
	return ToYAML(arguments)
}
