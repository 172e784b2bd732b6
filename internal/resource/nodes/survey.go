package nodes

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Bubblewrap is what the nodes' proofs say about bubblewrap in the cluster as a whole.
type Bubblewrap struct {
	// Needs is the value of v1alpha1.BubblewrapLabel that most nodes have, or v1alpha1.NeedsSeccomp.
	Needs string
	// Unavailable is a cause and a remedy, if it has failed on a node, and no ready one may yet pass.
	Unavailable string
}

// Survey sums up the nodes' proofs.
func Survey(ctx context.Context, reader client.Reader) (Bubblewrap, error) {
	all, err := List(ctx, reader)
	if err != nil {
		return Bubblewrap{}, err
	}
	needs := map[string]int{}
	var failed []string
	open := false
	for i := range all {
		node := &all[i]
		if need, proved := node.Labels[v1alpha1.BubblewrapLabel]; proved {
			needs[need]++
		} else if proof := Read(node).Bubblewrap(); proof.Outcome == Failed {
			failed = append(failed, fmt.Sprintf("on node %s: %s", node.Name, proof.Message))
		} else if Ready(node) { // a node that is down may stay unproved for good
			open = true
		}
	}
	survey := Bubblewrap{Needs: v1alpha1.NeedsSeccomp}
	if needs[v1alpha1.NeedsAppArmor] > needs[v1alpha1.NeedsSeccomp] {
		survey.Needs = v1alpha1.NeedsAppArmor
	}
	if len(failed) > 0 && len(needs) == 0 && !open {
		survey.Unavailable = "bubblewrap works on no node; " + failed[0]
	}
	return survey, nil
}
