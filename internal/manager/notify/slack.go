package notify

import (
	"fmt"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/text"
)

// maxSlackText keeps a text, with the note that it was cut, within Slack's 3000 characters.
const maxSlackText = 2900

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
