package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Publish names the call by which a run asks to publish its changes. No model is offered it, and the dot keeps a
// custom tool or an MCP tool from having this name.
const Publish = "gatehouse.publish"

// Publisher returns the tool Publish.
func Publisher() Tool { return publisher }

var publisher, _ = Tool{Name: Publish, Description: "Publish the run's changes as a pull request."}.WithParameters(nil)

// PublishTarget says what is pushed, and where to. An approval holds for nothing else.
type PublishTarget struct {
	Repository  string   `json:"repository"`
	APIURL      string   `json:"apiURL,omitempty"`
	Base        string   `json:"base"`
	Branch      string   `json:"branch"`
	Parent      string   `json:"parent"`
	Tree        string   `json:"tree"`
	PullRequest string   `json:"pullRequest,omitempty"`
	Draft       bool     `json:"draft,omitempty"`
	Labels      []string `json:"labels,omitempty"`
}

// PublishArgs are the arguments of Publish. Approvals and journals store them, so fields may only be added.
type PublishArgs struct {
	PublishTarget
	Title       string `json:"title"`
	Description string `json:"description"`
	// Verified is the command that has passed on this tree, if any.
	Verified     string `json:"verified,omitempty"`
	VerifyOutput string `json:"verifyOutput,omitempty"`

	Added   int `json:"added"`
	Changed int `json:"changed"`
	Deleted int `json:"deleted"`
	// Links counts the changes that involve a symbolic link or a submodule.
	Links int `json:"links,omitempty"`
	// Paths names the first changes, and Protected the first of the ProtectedCount changes that always ask.
	Paths          []string `json:"paths,omitempty"`
	Protected      []string `json:"protected,omitempty"`
	ProtectedCount int      `json:"protectedCount,omitempty"`
}

// ParsePublishArgs decodes the arguments of Publish.
func ParsePublishArgs(raw []byte) (args PublishArgs, err error) {
	err = json.Unmarshal(raw, &args)
	return args, err
}

// Files returns how many paths change.
func (a PublishArgs) Files() int { return a.Added + a.Changed + a.Deleted }

// Summary describes the publication on one line, which is not escaped. It leaves out the repository, as not every
// receiver of notifications is told that.
func (a PublishArgs) Summary() string {
	files := fmt.Sprintf("%d files", a.Files())
	if a.Files() == 1 {
		files = "1 file"
	}
	if a.ProtectedCount > 0 {
		files += fmt.Sprintf(" (%d protected)", a.ProtectedCount)
	}
	return fmt.Sprintf("%s into %s: %s", files, a.Base, a.Title)
}

// CheckPublishEdit refuses an edit of the arguments of Publish that changes more than the title and the description.
func CheckPublishEdit(shown, edit []byte) error {
	before, beforeErr := ParseArgs(shown)
	after, afterErr := ParseArgs(edit)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return err
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if key != "title" && key != "description" && !reflect.DeepEqual(before[key], after[key]) {
			return fmt.Errorf("only title and description can be edited; leave %.64q as it is in request.arguments", key)
		}
	}
	if title, _ := after["title"].(string); strings.TrimSpace(title) == "" || strings.ContainsAny(strings.TrimSpace(title), "\r\n") {
		return errors.New("title must be one line of text")
	}
	if _, isText := after["description"].(string); !isText && after["description"] != nil {
		return errors.New("description must be text")
	}
	return nil
}
