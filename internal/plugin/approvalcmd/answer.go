package approvalcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// NewAnswer returns the answer command.
func NewAnswer(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	return &cobra.Command{
		Use:   `answer (APPROVAL | RUN) "TEXT"`,
		Short: "Answer a question that a run's model has asked",
		Long: `Answer a question that a run's model has asked with ask_user. An option's number picks that option.

Read the question with kubectl gatehouse approvals NAME, and decline it with kubectl gatehouse reject NAME.`,
		Example:           "  kubectl gatehouse answer notes-1 'Use the staging database.'\n  kubectl gatehouse answer notes 2",
		Args:              cli.ArgCount(2, 2),
		ValidArgsFunction: cluster.CompleteName(cli.ApprovalNames(false)),
		RunE: func(cmd *cobra.Command, words []string) error {
			if strings.TrimSpace(words[1]) == "" {
				return errors.New("the answer is blank; write one, or decline with: kubectl gatehouse reject NAME")
			}
			return cluster.Use(cmd.Context(), func(ctx context.Context, kube *client.Client) error {
				a, err := findQuestion(ctx, streams, kube, words[0])
				if err != nil {
					return err
				}
				d := client.Answer(a, words[1])
				if err := kube.Decide(ctx, a, d); err != nil {
					return err
				}
				streams.Notef("Question: %s\nAnswer:   %s\n", terminal.OneLine(a.Spec.Request.Summary), terminal.OneLine(d.Comment))
				return streams.Print(cli.ApprovalResource.Qualify(a.Name) + " answered\n")
			})
		},
	}
}

// findQuestion returns the Approval with a name, or else the one that the run with that name waits for.
func findQuestion(ctx context.Context, streams terminal.Streams, kube *client.Client, word string) (*v1alpha1.Approval, error) {
	var a *v1alpha1.Approval
	var err error
	if name := cli.ApprovalResource.Name(word); strings.Contains(name, "/") {
		a, err = awaitedBy(ctx, streams, kube, word)
	} else if a, err = kube.Approval(ctx, name); apierrors.IsNotFound(err) && name == word {
		a, err = awaitedBy(ctx, streams, kube, word)
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("%q names no Approval or run in the namespace %s; list the questions with: kubectl gatehouse approvals -A", word, kube.Namespace)
	case err != nil:
		return nil, err
	case a.Spec.Request.Question == nil:
		return nil, fmt.Errorf("%s is no question, but a call of %s; decide it with approve or reject", a.Name, terminal.OneLine(a.Spec.Request.Tool))
	}
	return a, nil
}

func awaitedBy(ctx context.Context, streams terminal.Streams, kube *client.Client, word string) (*v1alpha1.Approval, error) {
	found, err := cli.FindToChange(ctx, streams, kube, word)
	if err != nil {
		return nil, err
	}
	run, err := found.NeedRun()
	if err != nil {
		return nil, err
	}
	if run.Status.PendingApproval == "" {
		return nil, fmt.Errorf("the run %s waits for no answer; its phase is %s", run.Name, run.Status.Phase)
	}
	return kube.Approval(ctx, run.Status.PendingApproval)
}

// errNeedsAnswer says why approve does not decide a question.
func errNeedsAnswer(a *v1alpha1.Approval) error {
	return fmt.Errorf("it is a question, which needs its own answer: kubectl gatehouse answer -n %s %s 'YOUR ANSWER'", a.Namespace, a.Name)
}

// promptForAnswer returns nil once the person has answered or declined a model's question. Every word could be an
// answer, so only a slash starts a command.
func (p *Prompter) promptForAnswer(ctx context.Context, a *v1alpha1.Approval) error {
	hint := "Your answer"
	if a.Spec.Request.Question.Numbered() {
		hint += " or an option's number"
	}
	for {
		if err := p.Keyboard.DiscardTypeahead(ctx); err != nil {
			return err
		}
		p.Notef("%s (or /decline, /skip): ", hint)
		line, err := p.Keyboard.ReadLine(ctx)
		if err != nil {
			p.Notef("\n")
			if errors.Is(err, io.EOF) {
				return errSkipped
			}
			return err
		}
		d := client.Answer(a, line)
		switch word, rest, _ := strings.Cut(strings.TrimSpace(line), " "); strings.ToLower(word) {
		case "":
			continue
		case "/skip":
			return errSkipped
		case "/decline":
			d = client.Decision{Decision: v1alpha1.DecisionReject, Comment: strings.TrimSpace(rest)}
		}
		if done, err := p.send(ctx, a, d); done {
			return err
		}
	}
}
