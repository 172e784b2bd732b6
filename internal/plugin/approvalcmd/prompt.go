package approvalcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/render"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

var errSkipped = errors.New("you left it pending")

// Prompter deals with the Approvals of a run that is being followed.
type Prompter struct {
	terminal.Streams
	Cluster *cli.Cluster
	Client  *client.Client
	// Keyboard is nil if nobody is to be asked.
	Keyboard *terminal.Keyboard
}

// attend asks the person at the terminal if they may decide an Approval, and else says who can.
func (k *Prompter) Handle(ctx context.Context, name string) {
	a, err := k.Client.Approval(ctx, name)
	if err == nil && client.Settled(a) != nil {
		return
	}
	if err == nil && k.Keyboard != nil {
		if err = k.ask(ctx, a); err == nil {
			return
		}
		if ctx.Err() != nil {
			err = k.whyOver(ctx, a)
		}
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		k.Notef("Not decided here: %s.\n", terminal.OneLine(err.Error()))
	}
	if ctx.Err() == nil && !errors.As(err, &client.TooLate{}) {
		k.sayHow(name, a)
	}
}

// whyOver returns what became of an Approval whose question was cut short, if anything did.
func (k *Prompter) whyOver(ctx context.Context, a *v1alpha1.Approval) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer stop()
	latest, err := k.Client.Approval(ctx, a.Name)
	if err != nil {
		return err
	}
	return client.Settled(latest)
}

// sayHow says who can decide an Approval, and with which commands. a is nil if it could not be read.
func (k *Prompter) sayHow(name string, a *v1alpha1.Approval) {
	who := "anyone who may patch Approvals in this namespace"
	if a == nil {
		who = "an approver"
	} else if named := a.Spec.Request.Approvers; named != nil {
		who = named.String()
	}
	if a != nil && a.Spec.Request.ExcludedApprover != "" {
		who += " (" + a.Spec.Request.ExcludedApprover + " created the run, and cannot approve)"
	}
	k.Notef("The run waits for %s:\n", terminal.OneLine(who))
	for _, verb := range []string{"approvals", "approve", "reject"} {
		k.Notef("  %s\n", k.Cluster.CommandLine(k.Client.Namespace, verb, name))
	}
}

// ask returns nil once the person has decided.
func (k *Prompter) ask(ctx context.Context, a *v1alpha1.Approval) error {
	if err := k.Client.MayDecide(ctx, a, v1alpha1.DecisionApprove); err != nil {
		return err
	}
	exact, err := k.Client.ExactArguments(ctx, a)
	if err != nil {
		return err
	}
	s := terminal.ScreenOf(k.ErrOut)
	if err := s.Write("\n" + viewOf(a, exact, s) + "\n"); err != nil {
		return err
	}
	var edited []byte
	for {
		word, comment, err := k.prompt(ctx, a, edited != nil)
		if err != nil {
			return err
		}
		d := client.Decision{Decision: v1alpha1.DecisionApprove, Comment: comment, EditedArguments: edited}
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
		err = k.Client.Decide(deciding, a, d)
		stop()
		if err == nil || errors.As(err, &client.TooLate{}) {
			return err
		}
		k.Notef("error: %s\n", terminal.OneLine(err.Error()))
	}
}

// prompt returns the first word of the person's reply, and the rest of it.
func (k *Prompter) prompt(ctx context.Context, a *v1alpha1.Approval, edited bool) (word, comment string, err error) {
	if err := k.Keyboard.DiscardTypeahead(ctx); err != nil {
		return "", "", err
	}
	what, always := "Approve", ""
	if edited {
		what = "Approve with your edit"
	} else if a.Spec.Request.RunScope != "" {
		always = ", always (in this run)"
	}
	k.Notef("%s? [y]es, [n]o, [e]dit, [s]kip%s; a comment may follow: ", what, always)
	line, err := k.Keyboard.ReadLine(ctx)
	if err != nil {
		k.Notef("\n")
		if errors.Is(err, io.EOF) {
			err = errSkipped
		}
		return "", "", err
	}
	word, comment, _ = strings.Cut(strings.TrimSpace(line), " ")
	return strings.ToLower(strings.TrimRight(word, ",.:")), strings.TrimSpace(comment), nil
}

// edit returns the arguments as the person has now edited them, or nil if they never did.
func (k *Prompter) edit(ctx context.Context, exact, edited []byte) []byte {
	from := exact
	if edited != nil {
		from = edited
	}
	changed, err := editArguments(ctx, k.Streams, from)
	if err != nil {
		k.Notef("%s\n", terminal.OneLine(err.Error()))
		return edited
	}
	t := render.Transcript{Screen: terminal.ScreenOf(k.ErrOut)}
	if t.Write(t.Line(terminal.Yellow, "edited", "")+t.Arguments(changed)) != nil {
		return edited
	}
	return changed
}

// viewOf returns all that a person needs to decide an Approval, escaped.
func viewOf(a *v1alpha1.Approval, exact []byte, s terminal.Screen) string {
	if a.Spec.Request.ExactArguments == nil {
		exact = nil
	}
	if s.Width == 0 {
		return approvalview.Render(a, exact, s.Color)
	}
	return strings.Join(approvalview.Lines(a, exact, approvalview.Options{Width: s.Width, Color: s.Color}), "\n") + "\n"
}

// editArguments opens a person's editor.
func editArguments(ctx context.Context, c terminal.Streams, arguments []byte) ([]byte, error) {
	streams := c.IOStreams
	streams.Out = c.ErrOut // Standard output may be a pipe that waits for the answer.
	edited, err := approvalview.Edit(ctx, arguments, streams)
	if err != nil {
		return nil, fmt.Errorf("nothing was decided: %w", err)
	}
	return edited, nil
}
