package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/failpoint"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Authorization says whether a change may be published. Journals store it, so fields may only be added.
type Authorization struct {
	Granted bool `json:"granted,omitempty"`
	// Refusal says why not, for people. Unanswered is set if nobody could be asked or nobody decided, and Blocked if a
	// policy forbids the change. With neither, a person refused.
	Refusal    string `json:"refusal,omitempty"`
	Unanswered bool   `json:"unanswered,omitempty"`
	Blocked    bool   `json:"blocked,omitempty"`
	// Title and Description are the ones to publish. A person may have edited them.
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// Approvals and ApprovedBy are empty if no policy asked.
	Approvals  []string `json:"approvals,omitempty"`
	ApprovedBy []string `json:"approvedBy,omitempty"`
}

// publicationAnswer is the State of a publication's intent and result.
type publicationAnswer struct {
	Authorization
	// Target is the digest of what the answer is about.
	Target string `json:"target"`
	// Grants are what people approved.
	Grants []grant `json:"grants,omitempty"`
}

// AuthorizePublication takes a publication through the gate as a call of tool.Publish, which has no effect of its own.
// Once the call has an answer, this pod and later ones give it again for the same id and target. An error is as for Call.
func (d *Dispatcher) AuthorizePublication(ctx context.Context, id string, p policy.Publication) (Authorization, error) {
	if answer, known := d.history.publication(id); known {
		if answer.Target != digestOf(p.Target()) {
			return Authorization{}, fmt.Errorf("%w: %.64q was about another change", ErrRepeatedID, id)
		}
		return answer.Authorization, nil
	}
	current, err := d.config.Policies.Await(ctx)
	if err != nil {
		return Authorization{}, err
	}
	c, err := d.accept(Request{
		ID: id, Tool: tool.Publish, Arguments: encode(p.Arguments(current.Gate.ProtectedChanges(p))),
		AdaptGate: func(gate *policy.Gate) *policy.Gate { return gate.ForPublication(p) },
	})
	if err != nil {
		return Authorization{}, err
	}
	c.publication = &p
	c.precedesLockHolder = true // An earlier pod may have asked about a tree that is now outdated, and will not be asked about again.
	var answer publicationAnswer
	err = d.withLock(ctx, c, exclusive, func() (err error) {
		answer, err = d.answerPublication(ctx, c)
		return err
	})
	return answer.Authorization, err
}

// answerPublication authorizes the call, and journals the answer.
func (d *Dispatcher) answerPublication(ctx context.Context, c *call) (publicationAnswer, error) {
	answer := publicationAnswer{Target: digestOf(c.publication.Target())}
	_, err := d.authorize(ctx, c, exclusive)
	why, refused := errors.AsType[refusal](err)
	switch {
	case refused:
		answer.Authorization = c.refusedPublication(why)
	case err != nil:
		return publicationAnswer{}, err
	default:
		answer.Authorization, answer.Grants = c.grantedPublication(), c.approvals.Grants
		intent := journal.Entry{
			Type: journal.Intent, Call: c.ID, Tool: c.Tool, Digest: tool.Digest(c.args), Approval: grantNames(c.approvals.Grants),
			State: json.RawMessage(encode(answer)),
		}
		if err := d.config.Record(intent); err != nil {
			return publicationAnswer{}, err
		}
		failpoint.Reach(failpoint.Intended, d.config.RunName, c.ID)
	}
	result := answer.result(c.ID)
	if err := d.config.Record(result); err != nil {
		return publicationAnswer{}, err
	}
	return answer, d.history.notePublication(result)
}

func (c *call) grantedPublication() Authorization {
	args, _ := tool.ParsePublishArgs([]byte(c.Arguments)) // describePublication has encoded them.
	granted := Authorization{Granted: true, Title: args.Title, Description: args.Description, ApprovedBy: people(c.approvals.Grants)}
	for _, g := range c.approvals.Grants {
		if !slices.Contains(granted.Approvals, g.Approval) {
			granted.Approvals = append(granted.Approvals, g.Approval)
		}
	}
	return granted
}

// refusedPublication words a refusal for people, as dispatch words it for a model.
func (c *call) refusedPublication(why refusal) Authorization {
	switch {
	case c.verdict.Action == v1alpha1.ActionBlock:
		return Authorization{Refusal: c.verdict.Message, Unanswered: c.verdict.NeedsPerson(), Blocked: !c.verdict.NeedsPerson()}
	case c.pending != nil: // The gateway has refused a request about the Approval.
		return Authorization{Refusal: string(why), Unanswered: true}
	case c.lastPhase == v1alpha1.ApprovalRejected:
		return Authorization{Refusal: "A person rejected the change." + strings.Replace(quoteComment(c.lastComment), "\n", " ", 1)}
	case c.lastPhase == gatewayrpc.ApprovalDeleted:
		return Authorization{Refusal: "The Approval of the change was deleted, which rejects it."}
	case c.lastPhase == v1alpha1.ApprovalExpired:
		return Authorization{Refusal: "Nobody decided on the change before its Approval expired.", Unanswered: true}
	case c.lastPhase == v1alpha1.ApprovalCancelled:
		return Authorization{Refusal: "The Approval of the change was cancelled.", Unanswered: true}
	}
	return Authorization{Refusal: string(why)}
}

func (a publicationAnswer) result(id string) journal.Entry {
	result := journal.Entry{Type: journal.Result, Call: id, Tool: tool.Publish, Text: "The change may be published.", State: json.RawMessage(encode(a))}
	if !a.Granted {
		result.Text, result.IsError = ErrorPrefix+a.Refusal, true
	}
	if a.Unanswered {
		result.Reason = journal.Unanswered
	}
	return result
}

// describePublication rewrites a publication's arguments, so that they list what the gate protects now. Of a person's
// edit it keeps the title and the description. It does nothing to another call.
func (c *call) describePublication(gate *policy.Gate) error {
	if c.publication == nil {
		return nil
	}
	args := c.publication.Arguments(gate.ProtectedChanges(*c.publication))
	if c.edited {
		// Admission refuses more, but the promise must not depend on a webhook.
		edit, err := tool.ParsePublishArgs([]byte(c.Arguments))
		if err != nil || digestOf(edit.PublishTarget) != digestOf(args.PublishTarget) || strings.TrimSpace(edit.Title) == "" {
			return refusal("A person's edit does not fit the change: it must have a title, and may change only the title and the description.")
		}
		args.Title, args.Description = edit.Title, edit.Description
	}
	c.Arguments = encode(args)
	return nil
}

// publicationIdentity is call.identity for a publication. It leaves out what the arguments only report, such as the
// protected files, so that an edit of the policy voids no approval of the same change.
func (c *call) publicationIdentity() string {
	args, _ := tool.ParsePublishArgs([]byte(c.Arguments)) // describePublication refuses arguments that do not parse.
	return digestOf(tool.PublishArgs{PublishTarget: c.publication.Target(), Title: args.Title, Description: args.Description})
}

func (h *history) publication(id string) (publicationAnswer, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	answer, known := h.publications[id]
	return answer, known
}

// notePublication keeps the answer that a journal entry holds, if it holds one.
func (h *history) notePublication(e journal.Entry) error {
	if e.Tool != tool.Publish || e.State == nil {
		return nil
	}
	var answer publicationAnswer
	if err := json.Unmarshal(e.State, &answer); err != nil {
		return fmt.Errorf("the answer to the call %s cannot be read: %w", e.Call, err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.publications[e.Call] = answer
	return nil
}

// encode returns the JSON of a struct of texts and numbers.
func encode(value any) string {
	encoded, _ := json.Marshal(value) // Those always encode.
	return string(encoded)
}

func digestOf(value any) string {
	args, _ := tool.ParseArgs([]byte(encode(value)))
	return tool.Digest(args)
}
