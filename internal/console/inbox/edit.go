package inbox

import (
	"bytes"
	"encoding/json"
	"strings"

	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// allArguments names the field that holds all of a call's arguments. Any other field holds the argument of its name.
const allArguments = "arguments"

var editableFields = []string{allArguments, "command", "code", "title", "description"}

// field is a text that a person edits.
type field struct{ name, label, value string }

// editor is the fields in which a call is edited.
type editor struct {
	fields []field
	// canEditAll is set if the fields leave out arguments that may be edited.
	canEditAll bool
}

func (c *call) canEdit() bool { return c.canApprove() && c.question() == nil }

func (c *call) isPublication() bool { return c.Spec.Request.Tool == tool.Publish }

// original returns the arguments that an edit starts from. Admission compares a publication's with those in the request.
func (c *call) original() []byte {
	if c.isPublication() {
		return c.Spec.Request.Arguments.Raw
	}
	return c.exact
}

// newEditor returns the fields for an earlier edit, or else for the call's own arguments.
func newEditor(c *call, edited []byte, all bool) (*editor, error) {
	if len(edited) == 0 {
		edited = c.original()
	}
	arguments, err := approvalview.DecodeArguments(edited)
	if err != nil {
		return nil, web.BadInput("the arguments cannot be read: %w", err)
	}
	if c.isPublication() {
		title, _ := arguments["title"].(string)
		description, _ := arguments["description"].(string)
		return &editor{fields: []field{{"title", "Title", title}, {"description", "Description", strings.ReplaceAll(description, "\r\n", "\n")}}}, nil
	}
	name, label := approvalview.ProgramArgument(c.Spec.Request.Tool)
	program, isText := arguments[name].(string)
	// A text field would hide or change control and invisible characters. YAML spells them out.
	if all || name == "" || !isText || text.Escape(program) != program || !sameExcept(name, edited, c.exact) {
		return &editor{fields: []field{{allArguments, "Arguments, as YAML or JSON", approvalview.ToYAML(arguments)}}}, nil
	}
	return &editor{fields: []field{{name, label, program}}, canEditAll: true}, nil
}

// sameExcept reports whether two JSON objects are equal but for one key.
func sameExcept(key string, a, b []byte) bool {
	first, firstErr := tool.ParseArgs(a)
	second, secondErr := tool.ParseArgs(b)
	if key != "" {
		delete(first, key)
		delete(second, key)
	}
	return firstErr == nil && secondErr == nil && tool.Digest(first) == tool.Digest(second)
}

// editStep opens the editor, or shows what an edit would run. After an error the editor has what was typed.
func (p *approvalPage) editStep(r *web.Request, action string) (err error) {
	c := p.call
	if !c.canEdit() {
		p.kept = typedFields(r, p.approval)
		return web.BadInput("you cannot edit this call, as you cannot approve it")
	}
	if action == actionEdit {
		p.editor, err = newEditor(c, []byte(r.Field("edited")), false)
		return err
	}
	if p.editor, err = newEditor(c, nil, r.PostForm.Has(allArguments)); err != nil {
		return err
	}
	for i, f := range p.editor.fields {
		p.editor.fields[i].value = r.Field(f.name)
	}
	edited, err := p.editor.apply(c.original())
	if err != nil {
		return err
	}
	if action == actionEditAll {
		p.editor, err = newEditor(c, edited, true)
		return err
	}
	if err := c.checkEdit(edited); err != nil {
		return err
	}
	p.editor, p.edit = nil, edited
	return nil
}

// apply returns the arguments with the fields' values, as JSON.
func (e *editor) apply(original []byte) ([]byte, error) {
	arguments, err := approvalview.DecodeArguments(original)
	if err != nil || arguments == nil {
		arguments = map[string]any{}
	}
	for _, f := range e.fields {
		if was, isText := arguments[f.name].(string); isText && f.name != allArguments && f.value == asSentBack(was) {
			continue
		}
		if f.name != allArguments {
			arguments[f.name] = f.value
			continue
		}
		all, err := approvalview.FromYAML([]byte(f.value))
		if err != nil {
			return nil, web.BadInput("the edit is not valid: %w", err)
		}
		return json.Marshal(all)
	}
	return json.Marshal(arguments)
}

// asSentBack returns what a field sends if nobody changes its text. A page spells out invisible characters.
func asSentBack(value string) string {
	return text.EscapeProse(strings.ReplaceAll(value, "\r\n", "\n"))
}

// checkEdit finds the mistakes that need no policy. Admission judges the edited call.
func (c *call) checkEdit(edited []byte) error {
	// The API server would drop a null, and the original call would run.
	if !bytes.HasPrefix(edited, []byte("{")) {
		return web.BadInput("nothing was decided, as the form holds no edit; edit the call again")
	}
	arguments, err := tool.ParseArgs(edited)
	if err == nil && c.isPublication() {
		err = tool.CheckPublishEdit(c.original(), edited)
	} else if t, builtin := tool.Find(tool.Builtin(), c.Spec.Request.Tool); err == nil && builtin {
		_, err = t.Prepare(arguments)
	}
	switch {
	case err != nil:
		return web.BadInput("the edit is not valid: %w", err)
	case sameExcept("", edited, c.original()):
		return web.BadInput("the edit changes nothing; change the call, or discard the edit and approve the call as it is")
	}
	return nil
}

// rows returns the height of a field that shows most of its text.
func (f field) rows() int {
	const least, most, columns = 4, 24, 60
	return min(max(strings.Count(f.value, "\n")+len(f.value)/columns+2, least), most)
}
