package notify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxSlackText keeps a text, with the note that it was cut, within Slack's 3000 characters.
const maxSlackText = 2900

// MaxDigest is how many messages one digest may list. Each takes up to two of the 50 blocks that Slack allows.
const MaxDigest = 20

// maxDigestCall is how many bytes of a call a digest shows.
const maxDigestCall = 120

// slackEntities escapes the characters of which Slack makes mentions and links.
var slackEntities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

type object = map[string]any

// slackMessage is the body for an incoming webhook. Only the commands and the link are markup, and they hold no text but
// the names of Kubernetes objects. A push notification shows the title, and Slack turns URLs in it into links.
func slackMessage(title string, blocks []object) object {
	return object{"text": title, "unfurl_links": false, "unfurl_media": false, "blocks": blocks}
}

// digestTitles follow the number of messages in the title of a digest.
var digestTitles = map[Event]string{
	ApprovalPending: "calls wait for approval",
	ApprovalDecided: "calls were decided",
	ApprovalExpired: "Approvals expired",
	RunFailed:       "runs failed",
	RunPublished:    "runs ended in a pull request",
	BatchFailed:     "batches failed",
}

// slackDigest is the body that lists several messages of one event.
func slackDigest(messages []Message) object {
	event := messages[0].Type
	title := fmt.Sprintf("%d %s", len(messages), digestTitles[event])
	blocks := []object{plain(title)}
	for _, m := range messages {
		blocks = append(blocks, plain(m.Data.digestLine()))
		blocks = append(blocks, link(m.Link)...)
	}
	if event == ApprovalPending {
		blocks = append(blocks, code("Read each, and then approve or reject it",
			"kubectl -n NAMESPACE get approval NAME -o yaml", "kubectl gatehouse approve -n NAMESPACE NAME", "kubectl gatehouse reject -n NAMESPACE NAME"))
	}
	if slices.ContainsFunc(messages, asksUser) {
		blocks = append(blocks, code("Answer each question", "kubectl gatehouse answer -n NAMESPACE NAME 'YOUR ANSWER'"))
	}
	return slackMessage(title, blocks)
}

func asksUser(m Message) bool {
	q, isPending := m.Data.(question)
	return isPending && q.Question
}

func (q question) slack() (string, []object) {
	approvers := "anyone who may patch the Approval"
	if q.Approvers != nil {
		approvers = text.Name(q.Approvers.String())
	}
	c := q.Commands
	if q.Question {
		return "An agent in namespace " + q.Namespace + " has a question", slices.Concat(
			[]object{plain(fmt.Sprintf("Run %s/%s waits for an answer until %s", q.Namespace, q.Run, q.ExpiresAt.Format(time.RFC3339)))},
			q.blocks(),
			[]object{
				plain("Who may answer: " + approvers),
				code("Read the whole question and its options", c.Show),
				code("Answer with either", c.PluginAnswer, c.Answer),
				code("Decline with either", c.PluginReject, c.Reject),
			})
	}
	return "An agent in namespace " + q.Namespace + " waits for approval", slices.Concat(
		[]object{plain(fmt.Sprintf("Run %s/%s waits for approval until %s", q.Namespace, q.Run, q.ExpiresAt.Format(time.RFC3339)))},
		q.blocks(),
		[]object{
			plain("Approvers: " + approvers),
			code("Read all of it first", c.Show),
			code("Approve with either", c.PluginApprove, c.Approve),
			code("Reject with either", c.PluginReject, c.Reject),
		})
}

func (q question) digestLine() string {
	return fmt.Sprintf("Approval %s/%s, until %s: %s", q.Namespace, q.Approval, q.ExpiresAt.Format(time.RFC3339), q.short())
}

func (a answer) slack() (string, []object) {
	return fmt.Sprintf("An Approval in namespace %s is %s", a.Namespace, strings.ToLower(string(a.Phase))), slices.Concat(
		[]object{plain(fmt.Sprintf("Approval %s/%s of run %s %s", a.Namespace, a.Approval, a.Run, a.outcome()))},
		a.blocks(), fact("Comment", a.Comment), []object{code("Read all of it", a.Commands.Show)})
}

func (a answer) digestLine() string {
	return fmt.Sprintf("Approval %s/%s %s: %s", a.Namespace, a.Approval, a.outcome(), a.short())
}

func (a answer) outcome() string {
	switch {
	case a.Phase == v1alpha1.ApprovalExpired:
		return "expired with no decision"
	case a.Question && a.Phase == v1alpha1.ApprovalRejected:
		return "was declined by " + a.DecidedBy
	case a.Question:
		return "was answered by " + a.DecidedBy
	case a.Phase == v1alpha1.ApprovalRejected:
		return "was rejected by " + a.DecidedBy
	case a.Grant == v1alpha1.GrantEdited:
		return "was approved with other arguments by " + a.DecidedBy
	case a.Grant == v1alpha1.GrantRun:
		return "was approved for the rest of the run by " + a.DecidedBy
	default:
		return "was approved by " + a.DecidedBy
	}
}

func (c call) short() string { return text.Cut(c.Tool+" "+c.Summary, maxDigestCall) }

func (c call) blocks() []object {
	var rules []string
	for _, rule := range c.Rules {
		if rule.Message != "" {
			rules = append(rules, fmt.Sprintf("%s (%s %s)", rule.Message, rule.Policy, rule.Rule))
		}
	}
	var required string
	if c.Required > 1 {
		required = fmt.Sprint(c.Required)
	}
	subject := fact("Call", c.Tool+" "+c.Summary)
	if c.Question {
		subject = fact("The model asks", c.Summary)
	}
	return slices.Concat(
		subject, fact("Reason", c.Reason), fact("The policy says", strings.Join(rules, "; ")),
		fact("Requested by", c.Requester), fact("Batch", c.Batch), fact("Item", c.Item), fact("Task", c.Task), fact("Repository", c.Repository),
		fact("The model said (unchecked)", c.ModelSaid),
		fact("People who must approve", required), fact("Approved earlier by", strings.Join(c.ApprovedBy, ", ")))
}

func (r failedRun) slack() (string, []object) {
	return "A run in namespace " + r.Namespace + " failed", r.blocks(r.digestLine())
}

func (r failedRun) digestLine() string {
	line := fmt.Sprintf("Run %s/%s failed: %s", r.Namespace, r.Run, r.Reason)
	if r.PullRequest != nil {
		line += ". Pull request: " + r.PullRequest.URL
	}
	return line
}

func (b failedBatch) slack() (string, []object) {
	return "A batch in namespace " + b.Namespace + " failed", b.blocks(b.digestLine())
}

func (b failedBatch) digestLine() string {
	return fmt.Sprintf("Batch %s/%s failed: %s. Items: %d failed, %d succeeded, %d in all.",
		b.Namespace, b.Batch, b.Reason, b.Items.Failed, b.Items.Succeeded, b.Items.Total)
}

func (f failed) blocks(heading string) []object {
	return slices.Concat([]object{plain(heading)}, fact("Message", f.Message), fact("Schedule", f.Schedule), fact("Requested by", f.Requester),
		[]object{code("Read all of it", f.Commands.Show)})
}

// fact returns a block that names a value, or no block if the value is empty.
func fact(name, value string) []object {
	if value == "" {
		return nil
	}
	return []object{plain(name + ": " + value)}
}

// link returns a block that links to a page of the console, or no block if the address is empty.
func link(address string) []object {
	if address == "" {
		return nil
	}
	markup := "<" + slackEntities.Replace(address) + "|Open in the console>"
	return []object{{"type": "section", "text": object{"type": "mrkdwn", "text": markup, "verbatim": true}}}
}

func plain(s string) object {
	return object{"type": "section", "text": object{"type": "plain_text", "text": slackEntities.Replace(fit(s)), "emoji": false}}
}

func code(title string, lines ...string) object {
	markup := title + ":\n```" + strings.Join(lines, "\n") + "```"
	return object{"type": "section", "text": object{"type": "mrkdwn", "text": markup, "verbatim": true}}
}

// fit cuts s so that it is short enough once escaped. To cut it afterwards could split an entity.
func fit(s string) string {
	size := 0
	for i, r := range s {
		size += len(slackEntities.Replace(string(r)))
		if size > maxSlackText {
			return text.Cut(s, i)
		}
	}
	return s
}
