package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// These limits keep an Approval, with edited arguments of the same size, well below the API server's limit.
const (
	maxShownArguments = 256 << 10
	maxShownText      = 16 << 10
	maxPreview        = 128 << 10
	maxLine           = 2000
	maxSummary        = 80
)

// newRequest builds the request that an approver reads. It escapes all text that a model could influence.
func (g *gateway) newRequest(ctx context.Context, run *v1alpha1.AgentRun, ask gatewayrpc.Ask) (v1alpha1.ApprovalRequest, error) {
	request := v1alpha1.ApprovalRequest{
		Run: run.Name, RunUID: run.UID, CallID: ask.CallID, Tool: ask.Tool, Approvers: ask.Approvers,
		ArgumentsDigest: tool.Digest(ask.Args),
		Summary:         summary(ask),
		ResolvedPath:    text.Name(ask.ResolvedPath),
		Reason:          text.Line(ask.Reason, maxLine),
		RunScope:        text.Line(ask.RunScope, maxLine),
		Preview:         text.Cut(text.Escape(ask.Preview), maxPreview),
		Rehearsal:       escapeRehearsal(ask.Rehearsal),
		Rules:           escapeRules(ask.Rules),
		Context:         contextOf(run, ask),
		Required:        ask.Required,
		ApprovedBy:      ask.ApprovedBy, // Admission compares these names exactly, so they are not escaped.
		// A stored time has whole seconds, and the wait must not be shorter than the policy says.
		ExpiresAt: metav1.NewTime(time.Now().Add(ask.Timeout + time.Second).Truncate(time.Second)),
	}
	if ask.Question != nil {
		addQuestion(&request, run, ask.Question)
	}
	if ask.NoSelfApproval {
		request.ExcludedApprover = run.Annotations[v1alpha1.CreatorAnnotation]
		if request.ExcludedApprover == "" {
			return request, gatewayrpc.Errorf(gatewayrpc.StatusRefused, "a policy forbids self-approval, and the run's creator is not known")
		}
	}
	if err := checkEnoughApprovers(request); err != nil {
		return request, err
	}
	return request, g.showArguments(ctx, run, ask.Args, &request)
}

// checkEnoughApprovers refuses a request that needs more people than may approve it, so that nobody approves in vain.
func checkEnoughApprovers(request v1alpha1.ApprovalRequest) error {
	if request.Required < 2 || request.Approvers == nil || len(request.Approvers.Groups) > 0 {
		return nil
	}
	people := sets.New(request.Approvers.Users...).Insert(request.ApprovedBy...).Delete(request.ExcludedApprover).Len()
	if people >= int(request.Required) {
		return nil
	}
	return gatewayrpc.Errorf(gatewayrpc.StatusRefused,
		"approvals.required asks for %d different people, and only %d of the policy's approvers may approve this run's calls", request.Required, people)
}

// showArguments puts the arguments into the request. If they have to be escaped or cut, it also stores the exact
// arguments in ConfigMaps.
func (g *gateway) showArguments(ctx context.Context, run *v1alpha1.AgentRun, args tool.Args, request *v1alpha1.ApprovalRequest) error {
	exact, err := json.Marshal(args)
	switch {
	case err != nil:
		return fmt.Errorf("encoding the arguments: %w", err)
	case len(exact) > gatewayrpc.MaxArguments:
		return gatewayrpc.Errorf(gatewayrpc.StatusRefused, "the arguments have %d bytes; a person can be shown at most %d", len(exact), gatewayrpc.MaxArguments)
	}
	shown, differences := render(args, exact)
	request.Arguments.Raw = shown
	if len(differences) == 0 {
		return nil
	}
	stored, err := g.parts().Put(ctx, run, "args", exact)
	if err != nil {
		return err
	}
	request.ExactArguments = &v1alpha1.ExactArguments{ConfigMaps: stored.ConfigMaps, Message: fmt.Sprintf(
		"In request.arguments, %s. Before you decide, read all %d bytes with `kubectl gatehouse approvals NAME`, or from these ConfigMaps.",
		strings.Join(differences, ", and "), len(exact))}
	return nil
}

// render returns arguments that are safe to show and fit an Approval, and says how they differ from the exact ones.
func render(args tool.Args, exact []byte) (shown []byte, differences []string) {
	escaped := mapTexts(args, text.EscapeForJSON)
	shown, _ = json.Marshal(escaped)
	if string(shown) != string(exact) {
		differences = append(differences, `invisible characters are written as \uXXXX`)
	}
	if len(shown) <= maxShownArguments {
		return shown, differences
	}
	shown, _ = json.Marshal(mapTexts(escaped, func(s string) string { return text.Cut(s, maxShownText) }))
	if len(shown) <= maxShownArguments {
		return shown, append(differences, fmt.Sprintf("each text is cut after %d bytes", maxShownText))
	}
	return []byte("{}"), []string{"everything is cut, as it is too large"}
}

// mapTexts returns a copy of a JSON value with each key and string changed.
func mapTexts(value any, change func(string) string) any {
	switch value := value.(type) {
	case string:
		return change(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapTexts(item, change)
		}
		return items
	case map[string]any:
		object := make(map[string]any, len(value))
		for key, item := range value {
			object[change(key)] = mapTexts(item, change)
		}
		return object
	}
	return value
}

func summary(ask gatewayrpc.Ask) string {
	subject := ask.ResolvedPath
	if _, builtin := tool.Find(tool.Builtin(), ask.Tool); builtin {
		command, _ := ask.Args[tool.CommandArg].(string)
		code, _ := ask.Args["code"].(string)
		subject = cmp.Or(subject, command, code)
	}
	if ask.Tool == tool.Publish {
		encoded, _ := json.Marshal(ask.Args) // they came as JSON
		if args, err := tool.ParsePublishArgs(encoded); err == nil {
			subject = args.Summary()
		}
	}
	if subject == "" {
		encoded, _ := json.Marshal(ask.Args) // they came as JSON
		subject = string(encoded)
	}
	return text.Cut(text.Name(strings.TrimSpace(subject)), maxSummary)
}

func escapeRehearsal(rehearsal *v1alpha1.Rehearsal) *v1alpha1.Rehearsal {
	if rehearsal == nil {
		return nil
	}
	rehearsal.Message = text.Line(rehearsal.Message, maxLine)
	for _, paths := range [][]string{rehearsal.Created, rehearsal.Changed, rehearsal.Deleted} {
		for i, path := range paths {
			paths[i] = text.Cut(text.Name(path), 400)
		}
	}
	return rehearsal
}
