package batchcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

// On a narrow terminal the bar shrinks, and below narrowestBar it is left out.
const narrowestBar, widestBar = 5, 20

type progressCommand struct {
	terminal.Streams
	cluster *cli.Cluster
	watch   bool
	output  terminal.Format

	shown *progress
	// barDrawn is set if the cursor is at the end of a bar, so that a newline is needed before exiting.
	barDrawn bool
}

// progress holds a batch's state and counts, as -o json prints them.
type progress struct {
	Phase            v1alpha1.RunPhase `json:"phase"`
	Reason           string            `json:"reason"`
	Message          string            `json:"message"`
	Stuck            bool              `json:"stuck"`
	Total            int32             `json:"total"`
	Succeeded        int32             `json:"succeeded"`
	Failed           int32             `json:"failed"`
	NotDone          int32             `json:"notDone"`
	FilesChanged     int64             `json:"filesChanged"`
	Unanswered       int64             `json:"unanswered"`
	Active           int32             `json:"active"`
	AwaitingApproval int32             `json:"awaitingApproval"`
	Tokens           int64             `json:"tokens"`
	TokenLimit       int64             `json:"tokenLimit,omitempty"`
	v1alpha1.Spending
	CostLimit string `json:"costLimit,omitempty"`
}

func newProgress(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &progressCommand{Streams: streams, cluster: cluster}
	cmd := &cobra.Command{
		Use:     "progress BATCH",
		Aliases: []string{"status"},
		Short:   "Show a batch's counts, tokens and cost until it ends",
		Long: `Show a batch's counts, tokens and cost until it ends. Ctrl-C detaches, and the batch goes on.

The exit status is 0 if the batch succeeded, 1 if it did not, and 130 if you detached.`,
		Example:           "  kubectl gatehouse batch progress audit",
		Args:              cli.ArgCount(1, 1),
		ValidArgsFunction: cluster.CompleteName(cli.BatchNames("")),
		RunE: func(cmd *cobra.Command, words []string) error {
			return cluster.UseBatch(cmd.Context(), words[0], c.run)
		},
	}
	cmd.Flags().BoolVarP(&c.watch, "watch", "w", true, "go on until the batch ends; with --watch=false, one that has not ended gives 0")
	cli.AddFormatFlag(cmd, &c.output)
	return cmd
}

func (c *progressCommand) run(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := c.show(progressOf(b))
	if err == nil && c.watch && !c.shown.Phase.Final() {
		err = c.follow(ctx, kube, b)
	}
	if c.barDrawn {
		err = errors.Join(err, c.Print("\n"))
	}
	switch last := c.shown; {
	case err != nil && ctx.Err() != nil:
		c.Notef("Detached. The batch goes on.\n  Cancel it:  %s\n", c.cluster.CommandLine(b.Namespace, "cancel", "batch/"+b.Name))
		return cli.ErrDetached
	case err == nil && last.Phase.Final() && last.Phase != v1alpha1.RunSucceeded:
		return fmt.Errorf("the batch %s ended as %s (%s): %s\n  Its items:  %s", b.Name, last.Phase, last.Reason,
			text.Line(last.Message, terminal.MaxField), c.cluster.CommandLine(b.Namespace, "batch", "results", b.Name))
	}
	return err
}

func (c *progressCommand) follow(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err := kube.WatchBatch(ctx, b, func(b *v1alpha1.AgentBatch) {
		if err := c.show(progressOf(b)); err != nil || c.shown.Phase.Final() {
			stop(err)
		}
	})
	if c.shown.Phase.Final() {
		return nil
	}
	return err
}

func (c *progressCommand) show(now progress) (err error) {
	before := cmp.Or(c.shown, &progress{})
	if now == *before {
		return nil
	}
	s := terminal.ScreenOf(c.Out) // Read the width each time, as the terminal may have been resized.
	switch _, isTerminal := terminal.File(c.Out); {
	case c.output != "":
		err = c.PrintAs(c.output, now, "")
	case isTerminal && os.Getenv("TERM") != "dumb":
		c.barDrawn = true
		err = s.Write("\r" + ansi.EraseEntireLine + now.statusLine(s, *before) + now.line(s.Width))
	case c.shown == nil || now.statusLine(s, *before)+now.line(0) != before.line(0):
		err = s.Write(now.statusLine(s, *before) + now.line(0) + "\n")
	}
	if err == nil {
		c.shown = &now
	}
	return err
}

func progressOf(b *v1alpha1.AgentBatch) progress {
	status, state := b.Status, runstatus.FromConditions(b.Status.Phase, b.Status.Conditions)
	return progress{
		Phase: cmp.Or(state.Phase, v1alpha1.RunPending), Reason: state.Reason, Message: state.Message, Stuck: state.Stuck,
		Total: cmp.Or(status.Total, int32(len(b.Spec.Items))), Succeeded: status.Succeeded, Failed: status.Failed,
		NotDone: status.NotDone, FilesChanged: status.FilesChanged, Unanswered: status.Unanswered,
		Active: status.Active, AwaitingApproval: status.AwaitingApproval,
		Tokens: status.Usage.InputTokens + status.Usage.OutputTokens, TokenLimit: b.Spec.Limits.Tokens,
		Spending: money.OfBatch(status.Usage).Spending(), CostLimit: b.Spec.Limits.Cost,
	}
}

// statusLine returns a line with the batch's status message, if the message has changed and is worth showing.
func (p progress) statusLine(s terminal.Screen, before progress) string {
	switch {
	case p.Message == before.Message, p.Phase.Final(), p.Reason == v1alpha1.ReasonWorking && before.Message == "":
		return ""
	case p.Stuck:
		return s.Line(terminal.Red, "stuck", p.Reason+": "+p.Message)
	}
	return s.Line(terminal.Faint, "status", p.Message)
}

// line returns the bar and the counts. If width is not 0, the line fits in it, as a wrapped line cannot be redrawn.
func (p progress) line(width int) string {
	counts := fmt.Sprintf("%d/%d: %d succeeded, %d failed, %d active", p.Succeeded+p.Failed, p.Total, p.Succeeded, p.Failed, p.Active)
	if p.AwaitingApproval > 0 {
		counts += fmt.Sprintf(" (%d asking)", p.AwaitingApproval)
	}
	counts += fmt.Sprintf(", %s changed", plural(p.FilesChanged, "file"))
	if p.Unanswered > 0 {
		counts += fmt.Sprintf(", %d unanswered", p.Unanswered)
	}
	counts += ", " + abbreviated(p.Tokens)
	if p.TokenLimit > 0 {
		counts += "/" + abbreviated(p.TokenLimit)
	}
	counts += " tokens" + p.cost()
	if width == 0 {
		return p.bar(widestBar) + counts
	}
	if room := width - 1 - len("[] ") - len(counts); room >= narrowestBar {
		return p.bar(min(room, widestBar)) + counts
	}
	if p.Phase.Final() { // The last line is not redrawn, so it may wrap.
		return counts
	}
	return ansi.Truncate(counts, width-1, "")
}

// cost returns the last part of the line. It is empty if the batch has neither a known cost nor a limit.
func (p progress) cost() string {
	switch spent := money.Of(p.Spending); {
	case p.CostLimit != "":
		return fmt.Sprintf(", %s/%s", spent, money.Format(money.Limit(p.CostLimit)))
	case p.Cost != "" || spent.Known.IsPositive():
		return ", " + spent.String()
	}
	return ""
}

// bar draws # for succeeded items and x for failed ones. It rounds down, so it is full only when all items have ended.
func (p progress) bar(width int) string {
	cells := func(items int32) int { return min(max(int(items)*width/int(max(p.Total, 1)), 0), width) }
	done := cells(p.Succeeded + p.Failed)
	failed := min(cells(p.Failed), done)
	if p.Failed > 0 && done > 0 {
		failed = max(failed, 1)
	}
	return "[" + strings.Repeat("#", done-failed) + strings.Repeat("x", failed) + strings.Repeat("-", width-done) + "] "
}

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func abbreviated(n int64) string {
	switch {
	case n >= 999_950: // From here on, thousands would round to 1000.0k.
		return fmt.Sprintf("%.2fM", float64(n)/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprint(n)
}
