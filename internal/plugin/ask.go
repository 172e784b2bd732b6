package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/client/kube"
)

var errSkipped = errors.New("you left it pending")

// asker deals with the Approvals of a run that is being followed.
type asker struct {
	console
	cluster *cluster
	client  *kube.Client
	// keyboard is nil if nobody is to be asked.
	keyboard *keyboard
}

// attend asks the person at the terminal if they may decide an Approval, and else says who can.
func (k *asker) attend(ctx context.Context, name string) {
	a, err := k.client.Approval(ctx, name)
	if err == nil && kube.Settled(a) != nil {
		return
	}
	if err == nil && k.keyboard != nil {
		if err = k.ask(ctx, a); err == nil {
			return
		}
		if ctx.Err() != nil {
			err = k.whyOver(ctx, a)
		}
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		k.notef("Not decided here: %s.\n", oneLine(err.Error()))
	}
	if ctx.Err() == nil && !errors.As(err, &kube.TooLate{}) {
		k.sayHow(name, a)
	}
}

// whyOver returns what became of an Approval whose question was cut short, if anything did.
func (k *asker) whyOver(ctx context.Context, a *v1alpha1.Approval) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer stop()
	latest, err := k.client.Approval(ctx, a.Name)
	if err != nil {
		return err
	}
	return kube.Settled(latest)
}

// sayHow says who can decide an Approval, and with which commands. a is nil if it could not be read.
func (k *asker) sayHow(name string, a *v1alpha1.Approval) {
	who := "anyone who may patch Approvals in this namespace"
	if a == nil {
		who = "an approver"
	} else if named := a.Spec.Request.Approvers; named != nil {
		who = named.String()
	}
	if a != nil && a.Spec.Request.ExcludedApprover != "" {
		who += " (" + a.Spec.Request.ExcludedApprover + " created the run, and cannot approve)"
	}
	k.notef("The run waits for %s:\n", oneLine(who))
	for _, verb := range []string{"approvals", "approve", "reject"} {
		k.notef("  %s\n", k.cluster.commandLine(k.client.Namespace, verb, name))
	}
}

// ask returns nil once the person has decided.
func (k *asker) ask(ctx context.Context, a *v1alpha1.Approval) error {
	if err := k.client.MayDecide(ctx, a, v1alpha1.DecisionApprove); err != nil {
		return err
	}
	exact, err := k.client.ExactArguments(ctx, a)
	if err != nil {
		return err
	}
	s := screenOf(k.ErrOut)
	if err := s.write("\n" + viewOf(a, exact, s) + "\n"); err != nil {
		return err
	}
	var edited []byte
	for {
		word, comment, err := k.prompt(ctx, a, edited != nil)
		if err != nil {
			return err
		}
		d := kube.Decision{Decision: v1alpha1.DecisionApprove, Comment: comment, EditedArguments: edited}
		switch {
		case word == "y" || word == "yes":
		case word == "always" && a.Spec.Request.RunScope != "" && edited == nil:
			d.Scope = v1alpha1.ScopeRun
		case word == "n" || word == "no":
			d.Decision, d.EditedArguments = v1alpha1.DecisionReject, nil
		case word == "e" || word == "edit":
			edited = k.edit(ctx, exact, edited)
			continue
		case word == "s" || word == "skip":
			return errSkipped
		default:
			continue
		}
		// The decision itself ends ctx, perhaps before its reply has come.
		deciding, stop := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		err = k.client.Decide(deciding, a, d)
		stop()
		if err == nil || errors.As(err, &kube.TooLate{}) {
			return err
		}
		k.notef("error: %s\n", oneLine(err.Error()))
	}
}

// prompt returns the first word of the person's reply, and the rest of it.
func (k *asker) prompt(ctx context.Context, a *v1alpha1.Approval, edited bool) (word, comment string, err error) {
	if err := k.keyboard.forget(ctx); err != nil {
		return "", "", err
	}
	what, always := "Approve", ""
	if edited {
		what = "Approve with your edit"
	} else if a.Spec.Request.RunScope != "" {
		always = ", always (in this run)"
	}
	k.notef("%s? [y]es, [n]o, [e]dit, [s]kip%s; a comment may follow: ", what, always)
	line, err := k.keyboard.readLine(ctx)
	if err != nil {
		k.notef("\n")
		if errors.Is(err, io.EOF) {
			err = errSkipped
		}
		return "", "", err
	}
	word, comment, _ = strings.Cut(strings.TrimSpace(line), " ")
	return strings.ToLower(strings.TrimRight(word, ",.:")), strings.TrimSpace(comment), nil
}

// edit returns the arguments as the person has now edited them, or nil if they never did.
func (k *asker) edit(ctx context.Context, exact, edited []byte) []byte {
	from := exact
	if edited != nil {
		from = edited
	}
	changed, err := editArguments(ctx, k.console, from)
	if err != nil {
		k.notef("%s\n", oneLine(err.Error()))
		return edited
	}
	t := transcript{screen: screenOf(k.ErrOut)}
	if t.write(t.line(approvalview.Yellow, "edited", "")+t.arguments(changed)) != nil {
		return edited
	}
	return changed
}

// viewOf returns all that a person needs to decide an Approval, escaped.
func viewOf(a *v1alpha1.Approval, exact []byte, s screen) string {
	if a.Spec.Request.ExactArguments == nil {
		exact = nil
	}
	if s.width == 0 {
		return approvalview.Render(a, exact, s.color)
	}
	return strings.Join(approvalview.Lines(a, exact, approvalview.Options{Width: s.width, Color: s.color}), "\n") + "\n"
}

// editArguments opens a person's editor.
func editArguments(ctx context.Context, c console, arguments []byte) ([]byte, error) {
	streams := c.IOStreams
	streams.Out = c.ErrOut // Standard output may be a pipe that waits for the answer.
	edited, err := approvalview.Edit(ctx, arguments, streams)
	if err != nil {
		return nil, fmt.Errorf("nothing was decided: %w", err)
	}
	return edited, nil
}
