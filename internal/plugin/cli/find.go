package cli

import (
	"context"
	"fmt"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// The accepted spellings of KIND in KIND/NAME: the plugin's own, and kubectl's.
var (
	runKinds      = []string{"run", "runs", "arun", "agentrun", "agentruns"}
	requestKinds  = []string{"request", "requests", "areq", "agentrequest", "agentrequests"}
	templateKinds = []string{"template", "templates", "atpl", "agenttemplate", "agenttemplates"}
)

// TemplateName returns the name in an argument of the form NAME or KIND/NAME.
func TemplateName(word string) string {
	name, _ := parseName(word, templateKinds)
	return name
}

func find(ctx context.Context, kube *client.Client, word string) (client.Work, error) {
	if name, isRun := parseName(word, runKinds); isRun {
		return kube.FindRun(ctx, name)
	}
	if name, isRequest := parseName(word, requestKinds); isRequest {
		return kube.FindRequest(ctx, name)
	}
	return kube.Find(ctx, word)
}

// Find returns what NAME, run/NAME or request/NAME stands for. If NAME has both meanings, it takes the request, and warns.
func Find(ctx context.Context, streams terminal.Streams, kube *client.Client, word string) (client.Work, error) {
	found, err := find(ctx, kube, word)
	if err == nil && found.NameShared {
		streams.Notef("warning: taking the request %s; for the unrelated run of that name, write run/%[1]s\n", word)
	}
	return found, err
}

// FindToChange is Find for a command that stops or starts work. If NAME has both meanings, it takes only the user's own request.
func FindToChange(ctx context.Context, streams terminal.Streams, kube *client.Client, word string) (client.Work, error) {
	found, err := Find(ctx, streams, kube, word)
	if err != nil || !found.NameShared {
		return found, err
	}
	user, err := kube.User(ctx)
	if err == nil && user.Username != found.Request.Annotations[v1alpha1.CreatorAnnotation] {
		err = fmt.Errorf("%s names both someone else's request and an unrelated run, so nothing was done; write request/%[1]s or run/%[1]s", word)
	}
	return found, err
}

// AwaitRun waits until a request has a run or has ended, and prints why it waits.
func AwaitRun(ctx context.Context, streams terminal.Streams, kube *client.Client, request *v1alpha1.AgentRequest) (*v1alpha1.AgentRequest, error) {
	screen := terminal.ScreenOf(streams.ErrOut)
	return kube.AwaitRun(ctx, request, func(state runstatus.State) {
		line := screen.Line(terminal.Faint, "status", state.Message)
		if state.Stuck {
			line = screen.Line(terminal.Red, "stuck", state.Reason+": "+state.Message)
		}
		_ = screen.Write(line) // As with Notef, a failure changes nothing.
	})
}
