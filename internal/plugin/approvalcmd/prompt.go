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
	"gatehouse.dev/gatehouse/internal/client/transcript"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/editor"
	"gatehouse.dev/gatehouse/internal/plugin/render"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

var errSkipped = errors.New("you left it pending")

// Prompter handles the Approvals of a run that is being followed.
type Prompter struct {
	terminal.Streams
	Cluster *cli.Cluster
	Client  *client.Client
	// Keyboard is nil if the user must not be prompted.
	Keyboard *terminal.Keyboard
}

// Handle prompts the user to decide an Approval. If the user cannot or does not, it prints who can, and how.
func (p *Prompter) Handle(ctx context.Context, name string) {
	a, err := p.Client.Approval(ctx, name)
	if err == nil && client.CheckPending(a) != nil {
		return
	}
	if err == nil && p.Keyboard != nil {
		err = p.ask(ctx, a)
		if err == nil {
			return
		}
		if ctx.Err() != nil {
			err = p.checkStillPending(ctx, a)
		}
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		p.Notef("Not decided here: %s.\n", terminal.OneLine(err.Error()))
	}
	if ctx.Err() == nil && !errors.As(err, &client.NotPendingError{}) {
		p.printInstructions(name, a)
	}
}

// checkStillPending reads an Approval again after its prompt was cancelled, and returns its outcome as an error, if it
// has one.
func (p *Prompter) checkStillPending(ctx context.Context, a *v1alpha1.Approval) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer stop()
	latest, err := p.Client.Approval(ctx, a.Name)
	if err != nil {
		return err
	}
	return client.CheckPending(latest)
}

// printInstructions prints who can decide an Approval, and with which commands. a is nil if it could not be read.
func (p *Prompter) printInstructions(name string, a *v1alpha1.Approval) {
	who := "anyone who may patch Approvals in this namespace"
	if a == nil {
		who = "an approver"
	} else if named := a.Spec.Request.Approvers; named != nil {
		who = named.String()
		if a.Spec.Request.Question != nil { // The list has the run's creator, who may lack that right.
			who += ", if they may patch Approvals in this namespace"
		}
	}
	if a != nil && a.Spec.Request.ExcludedApprover != "" {
		who += " (" + a.Spec.Request.ExcludedApprover + " created the run, and cannot approve)"
	}
	p.Notef("The run waits for %s:\n", terminal.OneLine(who))
	for _, verb := range []string{"approvals", "approve", "reject"} {
		words := []string{verb, name}
		if verb == "approve" && a != nil && a.Spec.Request.Question != nil {
			words = []string{"answer", name, "'YOUR ANSWER'"}
		}
		p.Notef("  %s\n", p.Cluster.CommandLine(p.Client.Namespace, words...))
	}
}

// ask returns nil once the person has decided.
func (p *Prompter) ask(ctx context.Context, a *v1alpha1.Approval) error {
	if err := p.Client.MayDecide(ctx, a, v1alpha1.DecisionApprove); err != nil {
		return err
	}
	exact, err := p.Client.ExactArguments(ctx, a)
	if err != nil {
		return err
	}
	s := terminal.ScreenOf(p.ErrOut)
	if err := s.Write("\n" + renderApproval(a, exact, s) + "\n"); err != nil {
		return err
	}
	if a.Spec.Request.Question != nil {
		return p.promptForAnswer(ctx, a)
	}
	var edited []byte
	for {
		word, comment, err := p.prompt(ctx, a, edited != nil)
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
			edited = p.edit(ctx, exact, edited)
			continue
		case word == "s" || word == "skip":
			return errSkipped
		default:
			continue
		}
		if done, err := p.send(ctx, a, d); done {
			return err
		}
	}
}

// send records a decision. If the person can try again, it prints what went wrong and reports false.
func (p *Prompter) send(ctx context.Context, a *v1alpha1.Approval, d client.Decision) (done bool, err error) {
	// The decision makes the run stop waiting, which may cancel ctx before the API server's reply arrives.
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer stop()
	err = p.Client.Decide(ctx, a, d)
	if err == nil || errors.As(err, &client.NotPendingError{}) {
		return true, err
	}
	p.Notef("error: %s\n", terminal.OneLine(err.Error()))
	return false, nil
}

// prompt returns the first word of the person's reply, and the rest of it.
func (p *Prompter) prompt(ctx context.Context, a *v1alpha1.Approval, edited bool) (word, comment string, err error) {
	if err := p.Keyboard.DiscardTypeahead(ctx); err != nil {
		return "", "", err
	}
	what, always := "Approve", ""
	if edited {
		what = "Approve with your edit"
	} else if a.Spec.Request.RunScope != "" {
		always = ", always (in this run)"
	}
	p.Notef("%s? [y]es, [n]o, [e]dit, [s]kip%s; a comment may follow: ", what, always)
	line, err := p.Keyboard.ReadLine(ctx)
	if err != nil {
		p.Notef("\n")
		if errors.Is(err, io.EOF) {
			err = errSkipped
		}
		return "", "", err
	}
	word, comment, _ = strings.Cut(strings.TrimSpace(line), " ")
	return strings.ToLower(strings.TrimRight(word, ",.:")), strings.TrimSpace(comment), nil
}

// edit opens the editor, and returns the latest valid edit, or nil if there has been none.
func (p *Prompter) edit(ctx context.Context, exact, edited []byte) []byte {
	from := exact
	if edited != nil {
		from = edited
	}
	changed, err := editArguments(ctx, p.Streams, from)
	if err != nil {
		p.Notef("%s\n", terminal.OneLine(err.Error()))
		return edited
	}
	t := render.Transcript{Screen: terminal.ScreenOf(p.ErrOut)}
	if err := t.Print(transcript.Edit(changed)); err != nil {
		return edited // The person must not approve an edit that was not shown.
	}
	return changed
}

// renderApproval lays out an Approval for a screen.
func renderApproval(a *v1alpha1.Approval, exact []byte, s terminal.Screen) string {
	if a.Spec.Request.ExactArguments == nil {
		exact = nil
	}
	return render.Approval(approvalview.Of(a, exact, nil), s)
}

// editArguments opens the user's editor on standard error.
func editArguments(ctx context.Context, c terminal.Streams, arguments []byte) ([]byte, error) {
	streams := c.IOStreams
	streams.Out = c.ErrOut // Standard output may be a pipe for the run's answer.
	edited, err := editor.Edit(ctx, arguments, streams)
	if err != nil {
		return nil, fmt.Errorf("nothing was decided: %w", err)
	}
	return edited, nil
}
