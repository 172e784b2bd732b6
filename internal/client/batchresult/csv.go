package batchresult

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/spreadsheet"
)

// CSV returns a row for each result, in which no text is a formula. A file also needs spreadsheet.WithBOM.
func CSV(b *v1alpha1.AgentBatch, results []Result) string {
	pullRequests := OpensPullRequests(b)
	rows := [][]string{{
		"index", "name", "phase", "reason", "message", "tries", "tokens", "totalTokens", "run", "directory", "output", "result", "item",
		"cost", "totalCost", "filesChanged", "unanswered",
	}}
	if pullRequests {
		rows[0] = append(rows[0], "pullRequestState", "pullRequestURL", "pullRequestMessage")
	}
	cell := spreadsheet.TextCell
	for _, r := range results {
		row := []string{
			fmt.Sprint(r.Index), cell(r.Name), cell(string(r.Phase)), cell(r.Reason), cell(r.Message),
			IfKnown(r.Tries), IfKnown(r.Tokens), IfKnown(r.TotalTokens), cell(r.RunName), cell(r.Directory),
			cell(r.Output), cell(string(r.Result)), cell(itemJSON(r.Item)), IfKnown(r.Cost), IfKnown(r.TotalCost),
			IfKnown(r.FilesChanged), IfKnown(r.Unanswered),
		}
		if pullRequests {
			pr := cmp.Or(r.PullRequest, &v1alpha1.PullRequestStatus{})
			row = append(row, cell(string(pr.State)), cell(pr.URL), cell(pr.Message))
		}
		rows = append(rows, row)
	}
	var file strings.Builder
	_ = csv.NewWriter(&file).WriteAll(rows) // A Builder does not fail.
	return file.String()
}

// OpensPullRequests reports whether a batch's runs publish their changes.
func OpensPullRequests(b *v1alpha1.AgentBatch) bool {
	template := b.RunTemplate()
	return template.Spec.PullRequest() != nil
}

// IfKnown formats a count or a cost of a Result. It returns "" for one that is not known.
func IfKnown[T any](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}

func itemJSON(item v1alpha1.BatchItem) string {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(item) // A map of strings always encodes.
	return strings.TrimSpace(line.String())
}
