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
	// Unavailable is a cause and a remedy, if there are Linux nodes and every one has failed its proof.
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
	for i := range all {
		node := &all[i]
		if need, proved := node.Labels[v1alpha1.BubblewrapLabel]; proved {
			needs[need]++
		} else if proof := Read(node).Bubblewrap(); proof.Outcome == Failed {
			failed = append(failed, fmt.Sprintf("on node %s: %s", node.Name, proof.Message))
		}
	}
	survey := Bubblewrap{Needs: v1alpha1.NeedsSeccomp}
	if needs[v1alpha1.NeedsAppArmor] > needs[v1alpha1.NeedsSeccomp] {
		survey.Needs = v1alpha1.NeedsAppArmor
	}
	if len(all) > 0 && len(failed) == len(all) {
		survey.Unavailable = "bubblewrap works on no node; " + failed[0]
	}
	return survey, nil
}
