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
	// Unavailable gives the cause and the remedy if bubblewrap has failed on a node, has passed on none, and no ready
	// node is still untested.
	Unavailable string
}

// Survey summarizes the proofs of bubblewrap over all Linux nodes.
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
