package publish

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/publish/provenance"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// gatherFacts reads the journal's first entries, or all of them for a limit of 0.
func (d *delivery) gatherFacts(limit int) (provenance.Facts, error) {
	run := d.Session.Run
	f := provenance.Facts{
		Run: run.Name, Namespace: run.Namespace, UID: string(run.UID), Cost: d.Session.Usage.Total().Spending,
		Tree: d.publication.Tree, Parent: d.publication.Parent, Verify: d.publication.Verified,
	}
	digest, tools := sha256.New(), map[string]string{}
	for e, err := range d.Session.Journal.All() {
		if err != nil {
			return f, err
		}
		// This is the line as the archive has it. The file's own lines also have checksums.
		line, err := journal.Encode([]journal.Entry{e})
		if err != nil {
			return f, err
		}
		digest.Write(line)
		addFacts(&f, e, tools)
		if f.JournalEntries++; f.JournalEntries == limit {
			break
		}
	}
	f.JournalDigest = hex.EncodeToString(digest.Sum(nil))
	return f, nil
}

// addFacts takes in one entry. tools has the tool of each call so far.
func addFacts(f *provenance.Facts, e journal.Entry, tools map[string]string) {
	switch e.Type {
	case journal.Start, journal.Policy:
		f.Creator = cmp.Or(f.Creator, e.Creator)
		for _, version := range e.Policies {
			f.Policies = withOnce(f.Policies, fmt.Sprintf("%s@%d", version.Policy, version.Generation))
		}
	case journal.Turn:
		f.Models = withOnce(f.Models, e.Model)
	case journal.Call:
		tools[e.Call] = e.Tool
	case journal.Approval:
		known := slices.ContainsFunc(f.Approvals, func(a provenance.Approval) bool { return a.Name == e.Approval })
		isAnswer := e.Tool == tool.AskUser // A person who answers a question approves nothing.
		if e.Phase == string(v1alpha1.ApprovalApproved) && e.DecidedBy != "" && !known && !isAnswer {
			f.Approvals = append(f.Approvals, provenance.Approval{Name: e.Approval, Tool: tools[e.Call], DecidedBy: []string{e.DecidedBy}})
		} else if e.Phase == journal.Void {
			voided := strings.FieldsFunc(e.Approval, func(r rune) bool { return r == ',' || r == ' ' })
			f.Approvals = slices.DeleteFunc(f.Approvals, func(a provenance.Approval) bool { return slices.Contains(voided, a.Name) })
		}
	}
}

func withOnce(all []string, item string) []string {
	if slices.Contains(all, item) {
		return all
	}
	return append(all, item)
}
