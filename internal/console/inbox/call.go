package inbox

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// urgent is the time left below which a deadline stands out.
const urgent = 10 * time.Minute

// call is an Approval's call, sorted into the parts of a page, with what the person may do about it.
type call struct {
	*v1alpha1.Approval
	access access
	// exact holds the arguments that would run. If they could not be read, unreadable says why.
	exact      []byte
	unreadable error

	task, path            string
	facts, rules, details []approvalview.Field
	sections              []approvalview.Section
}

func readCall(r *web.Request, a *v1alpha1.Approval) (*call, error) {
	c := &call{Approval: a}
	c.exact, c.unreadable = r.Client.ExactArguments(r.Context(), a)
	if phaseAt(a, time.Now()) == v1alpha1.ApprovalPending {
		allowed, err := mayPatch(r, a.Namespace, a.Name)
		if err != nil {
			return nil, err
		}
		c.access = accessOf(a, r.Session.User, allowed)
	}
	c.layOut(approvalview.Of(a, c.exact, nil))
	return c, nil
}

// layOut puts a field that it does not know among the facts, so that the page shows all that the terminal does.
func (c *call) layOut(v approvalview.View) {
	for _, field := range v.Fields {
		switch field.Label {
		case "Outcome", "Approvals", "Run", "Expires": // The page words these itself.
		case "Task":
			c.task = field.Value
		case "Path":
			c.path = field.Value
		case "Asked by", "Rule":
			c.rules = append(c.rules, field)
		case "Approval", "Tool", "Deciders", "Run scope":
			c.details = append(c.details, field)
		default:
			c.facts = append(c.facts, field)
		}
	}
	c.sections = v.Sections
}

func (c *call) question() *v1alpha1.Question { return c.Spec.Request.Question }

func (c *call) canApprove() bool { return c.access.approve && c.unreadable == nil }

// withoutOptions returns the sections for a page whose form lists a question's options.
func (c *call) withoutOptions() []approvalview.Section {
	return slices.DeleteFunc(slices.Clone(c.sections), func(s approvalview.Section) bool { return s.Content == approvalview.Options })
}

// checkApproval refuses to approve unless the form was made for exactly the arguments that would run. A page that could
// not show them has no digest.
func (c *call) checkApproval(digest string) error {
	switch {
	case c.unreadable != nil:
		return web.BadInput("it cannot be approved unseen: %w", c.unreadable)
	case digest != c.Spec.Request.ArgumentsDigest:
		return web.BadInput("nothing was approved, as your page did not show the arguments that would run; read them here, and decide again")
	}
	return nil
}

var headlines = map[string]string{
	tool.RunCommand:      "Run a command",
	tool.RunPython:       "Run Python code",
	tool.ReadFile:        "Read a file",
	tool.WriteFile:       "Write a file",
	tool.EditFile:        "Edit a file",
	tool.CreateDirectory: "Create a directory",
	tool.FetchURL:        "Fetch a URL",
	tool.Publish:         "Publish a pull request",
}

func headline(a *v1alpha1.Approval) string {
	if a.Spec.Request.Question != nil {
		return "Answer a question"
	}
	return cmp.Or(headlines[a.Spec.Request.Tool], "Call "+text.Name(a.Spec.Request.Tool))
}

// isProse reports whether an Approval's summary is a sentence, and no command or path.
func isProse(a *v1alpha1.Approval) bool {
	return a.Spec.Request.Question != nil || a.Spec.Request.Tool == tool.Publish
}

func deadlineTone(a *v1alpha1.Approval) view.Tone {
	if time.Until(a.Spec.Request.ExpiresAt.Time) < urgent {
		return view.Warning
	}
	return view.Neutral
}

// approvals counts the people who have approved a call that needs several.
func approvals(a *v1alpha1.Approval) int {
	count := len(a.Spec.Request.ApprovedBy)
	switch {
	case a.Spec.EditedArguments != nil:
		return 1 // An edit starts the count again.
	case a.Spec.Decision == v1alpha1.DecisionApprove:
		return count + 1
	}
	return count
}

func blockText(b approvalview.Block) string {
	if b.Layout == approvalview.SingleLine {
		return text.Name(b.Text)
	}
	return text.Escape(strings.TrimSuffix(b.Text, "\n"))
}

func proseText(b approvalview.Block) string {
	if b.Layout == approvalview.SingleLine {
		return text.Name(b.Text)
	}
	return strings.ReplaceAll(b.Text, "\r\n", "\n")
}
