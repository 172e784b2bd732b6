package client

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Likeness is equal for Approvals that put the same question, so that a person who has read one can decide them all.
type Likeness struct {
	// Call covers the batch and its creator, the tool, the arguments and the rules that asked.
	Call [sha256.Size]byte
	// Step covers who may decide, and who has already approved.
	Step [sha256.Size]byte
	// Effect covers the resolved path, the preview, the rehearsal and the run scope.
	Effect [sha256.Size]byte
}

// LikenessOf returns an Approval's likeness. An Approval of no batch is like no other.
func LikenessOf(a *v1alpha1.Approval) Likeness {
	r := &a.Spec.Request
	batch := cmp.Or(a.Labels[v1alpha1.BatchLabel], "/"+string(a.UID))
	var rehearsed []any
	if r.Rehearsal != nil {
		rehearsed = []any{r.Rehearsal.Completed, r.Rehearsal.Created, r.Rehearsal.Changed, r.Rehearsal.Deleted}
	}
	return Likeness{
		Call:   hashOf(a.Namespace, batch, r.Context.Requester, r.Tool, r.ArgumentsDigest, r.Reason, r.Rules),
		Step:   hashOf(r.Approvers, r.ExcludedApprover, r.Required, r.ApprovedBy),
		Effect: hashOf(r.ResolvedPath, previewedChange(r), rehearsed, r.RunScope),
	}
}

func hashOf(values ...any) [sha256.Size]byte {
	encoded, _ := json.Marshal(values) // they came as JSON
	return sha256.Sum256(encoded)
}

// previewedChange returns a preview without a diff's context and line numbers. One edit of many repositories differs in
// those, and changes the same lines all the same.
func previewedChange(r *v1alpha1.ApprovalRequest) string {
	if r.Tool != tool.WriteFile && r.Tool != tool.EditFile {
		return r.Preview
	}
	var changed strings.Builder
	for line := range strings.Lines(r.Preview) {
		if !strings.HasPrefix(line, " ") && !strings.HasPrefix(line, "@@") {
			changed.WriteString(line)
		}
	}
	return changed.String()
}

// GroupAlike sorts Approvals into groups of equal likeness. The groups, and the Approvals in each, keep their order.
func GroupAlike(all []v1alpha1.Approval) (groups [][]v1alpha1.Approval) {
	indexes := map[Likeness]int{}
	for i := range all {
		likeness := LikenessOf(&all[i])
		index, known := indexes[likeness]
		if !known {
			index, indexes[likeness] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[index] = append(groups[index], all[i])
	}
	return groups
}
