package notify

import (
	"fmt"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxSlackText keeps a text, with the note that it was cut, within Slack's 3000 characters.
const maxSlackText = 2900

// MaxDigest is how many Approvals one message may list. Slack allows a message 50 blocks.
const MaxDigest = 20

// maxDigestCall is how many bytes of a call a digest shows.
const maxDigestCall = 120

// slackEntities escapes the characters of which Slack makes mentions and links.
var slackEntities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

type object = map[string]any

// slackMessage is the body for an incoming webhook. Only the commands are markup, and they hold no
// text but the names of Kubernetes objects.
func slackMessage(n notice) object {
	approvers := "anyone who may patch the Approval"
	if n.Approvers != nil {
		approvers = text.Name(n.Approvers.String())
	}
	c := n.Commands
	return object{
		// A push notification shows this text. Slack turns URLs in it into links, so it holds nothing from a model.
		"text":         "An agent in namespace " + n.Namespace + " waits for approval",
		"unfurl_links": false,
		"unfurl_media": false,
		"blocks": []object{
			plain(fmt.Sprintf("Run %s/%s waits for approval until %s", n.Namespace, n.Run, n.ExpiresAt.Format(time.RFC3339))),
			plain("Call: " + n.Tool + " " + n.Summary),
			plain("Reason: " + n.Reason),
			plain("Approvers: " + approvers),
			code("Read all of it first", c.Show),
			code("Approve with either", c.PluginApprove, c.Approve),
			code("Reject with either", c.PluginReject, c.Reject),
		},
	}
}

// slackDigest is the body of a message that lists several Approvals.
func slackDigest(approvals []*v1alpha1.Approval) object {
	title := fmt.Sprintf("%d calls wait for approval", len(approvals))
	blocks := []object{plain(title)}
	for _, a := range approvals {
		n := newEvent(a).Data
		call := text.Cut(n.Tool+" "+n.Summary, maxDigestCall)
		blocks = append(blocks, plain(fmt.Sprintf("Approval %s/%s, until %s: %s", n.Namespace, n.Approval, n.ExpiresAt.Format(time.RFC3339), call)))
	}
	blocks = append(blocks, code("Read each, and then approve or reject it",
		"kubectl -n NAMESPACE get approval NAME -o yaml", "kubectl gatehouse approve -n NAMESPACE NAME", "kubectl gatehouse reject -n NAMESPACE NAME"))
	return object{"text": title, "unfurl_links": false, "unfurl_media": false, "blocks": blocks}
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
