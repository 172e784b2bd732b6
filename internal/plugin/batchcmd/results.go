package batchcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/client/spreadsheet"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	formatCSV       terminal.Format = "csv"
	formatJSONLines terminal.Format = "jsonl"
)

// rowFormat is the value of --output for a command that prints rows.
type rowFormat struct{ terminal.Format }

func (f *rowFormat) Set(value string) error {
	if terminal.Format(value) == formatJSONLines {
		value = string(terminal.FormatJSON)
	}
	if err := f.Format.Set(value); err != nil && f.Format != formatCSV {
		return errors.New("use json, jsonl, yaml or csv")
	}
	return nil
}

type resultsCommand struct {
	terminal.Streams
	output rowFormat
}

func newResults(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &resultsCommand{Streams: streams}
	cmd := &cobra.Command{
		Use:               "results BATCH",
		Short:             "List each item of a batch, with the outcome of its last try",
		Example:           "  kubectl gatehouse batch results audit\n  kubectl gatehouse batch results audit -o csv > audit.csv",
		Args:              cli.ArgCount(1, 1),
		ValidArgsFunction: cluster.CompleteName(cli.BatchNames("")),
		RunE: func(cmd *cobra.Command, words []string) error {
			return cluster.UseBatch(cmd.Context(), words[0], c.run)
		},
	}
	cmd.Flags().VarP(&c.output, "output", "o", "in place of a table: json or jsonl for an item a line, yaml, or csv for a spreadsheet")
	cli.CompleteChoices(cmd, "output", string(terminal.FormatJSON), string(formatJSONLines), string(terminal.FormatYAML), string(formatCSV))
	return cmd
}

func (c *resultsCommand) run(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch) error {
	results, err := cli.BatchResults(ctx, c.Streams, kube, b)
	if err != nil {
		return err
	}
	if !b.Status.Phase.Final() {
		c.Notef("warning: the batch has not ended; these are its results so far\n")
	}
	switch c.output.Format {
	case "":
		return c.Print(resultsTable(results, batchresult.OpensPullRequests(b)) + "\n" + totals(b, results))
	case formatCSV:
		if _, isTerminal := terminal.File(c.Out); isTerminal {
			return c.PrintData(batchresult.CSV(b, results))
		}
		return c.PrintData(spreadsheet.WithBOM(batchresult.CSV(b, results)))
	}
	for _, result := range results {
		if err := c.PrintAs(c.output.Format, result, ""); err != nil {
			return err
		}
	}
	return nil
}

// resultsTable shows a run's structured result, if any, instead of its answer. The columns of pull requests come last, so
// that the others are in the same place for every batch.
func resultsTable(results []batchresult.Result, pullRequests bool) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 3, ' ', 0)
	header := "INDEX\tNAME\tPHASE\tREASON\tCHANGED\tUNANSWERED\tTRIES\tTOKENS\tCOST\tRUN\tMESSAGE\tOUTPUT"
	if pullRequests {
		header += "\tPR-STATE\tPULL-REQUEST"
	}
	_, _ = fmt.Fprintln(table, header) // A Builder does not fail.
	for _, r := range results {
		failure := r.Message
		if r.Phase != v1alpha1.RunFailed && r.Phase != v1alpha1.RunCancelled {
			failure = ""
		}
		row := []string{
			fmt.Sprint(r.Index), r.Name, string(r.Phase), r.Reason, batchresult.IfKnown(r.FilesChanged), batchresult.IfKnown(r.Unanswered),
			batchresult.IfKnown(r.Tries), batchresult.IfKnown(r.Tokens), batchresult.IfKnown(r.Cost), r.RunName, failure, cmp.Or(string(r.Result), r.Output),
		}
		for i, cell := range row {
			row[i] = cmp.Or(text.Line(cell, terminal.MaxCell), "-")
		}
		if pullRequests {
			// A URL that is cut leads nowhere, so it gets more room than a cell.
			pr := cmp.Or(r.PullRequest, &v1alpha1.PullRequestStatus{})
			row = append(row, cmp.Or(text.Line(string(pr.State), terminal.MaxCell), "-"),
				cmp.Or(text.Line(pr.URL, terminal.MaxField), text.Line(pr.Message, terminal.MaxCell), "-"))
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush()
	return b.String()
}

// totals sums up the table. Tokens and cost are the batch's own counts, which include earlier tries and deleted runs.
func totals(b *v1alpha1.AgentBatch, results []batchresult.Result) string {
	var succeeded, failed int
	var files int64
	filesKnown := true
	for _, r := range results {
		if r.Phase == v1alpha1.RunSucceeded {
			succeeded++
		} else if r.Phase.Final() {
			failed++
		}
		if r.FilesChanged == nil {
			filesKnown = false
		} else {
			files += int64(*r.FilesChanged)
		}
	}
	changed := fmt.Sprint(files)
	if !filesKnown && files == 0 {
		changed = "unknown"
	} else if !filesKnown {
		changed = "at least " + changed
	}
	usage := b.Status.Usage
	return fmt.Sprintf("Items: %d (%d succeeded, %d failed). Files changed: %s. Tokens of all tries: %d. Cost of all tries: %s.\n",
		len(results), succeeded, failed, changed, usage.InputTokens+usage.OutputTokens, money.OfBatch(usage))
}
