package batchcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxNamedItems  = 10
	adviseOriginal = "to run the items as they were, add --original-items"
)

// correct gives the chosen items the values that their file has now. It updates from if the user names another file.
func (c *rerunCommand) correct(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch, from *origin,
	items []v1alpha1.BatchItem, chosen []batchresult.Result,
) ([]batchresult.Result, error) {
	data, where, err := c.currentFile(ctx, kube, from)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; %s", where, err, adviseOriginal)
	}
	if where == "" {
		return chosen, nil
	}
	template, err := compile(ctx, kube, b)
	if err != nil {
		return nil, err
	}
	file, err := template.Read(data, from.Source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; %s", where, err, adviseOriginal)
	}
	correction, err := batchresult.Correct(items, file.Items, chosen)
	if err != nil {
		return nil, fmt.Errorf("%s has changed: %w; run the new items with batch create, or %s", where, err, adviseOriginal)
	}
	label := func(r batchresult.Result) string { return text.Line(cmp.Or(r.Name, fmt.Sprint(r.Index)), 64) }
	if len(correction.Changed) > 0 {
		c.Notef("These items take their corrected values from %s: %s; %s\n", where, text.List(correction.Changed, maxNamedItems, label), adviseOriginal)
	}
	if len(correction.Removed) > 0 {
		c.Notef("warning: these items are no longer in %s, and are left out: %s\n", where, text.List(correction.Removed, maxNamedItems, label))
	}
	return correction.Chosen, nil
}

// currentFile returns the file from which the items take their values, and its name. The name is empty if they keep theirs.
func (c *rerunCommand) currentFile(ctx context.Context, kube *client.Client, from *origin) (data []byte, where string, err error) {
	switch ref := from.Source.ConfigMapKeyRef; {
	case c.original:
	case c.itemsFile != "":
		data, err = from.readLocal(c.itemsFile, c.In)
		return data, c.itemsFile, err
	case ref.Name != "":
		data, found, err := kube.ItemsFile(ctx, ref)
		if found || err != nil {
			return data, "the ConfigMap " + ref.Name, err
		}
	case from.localFileChanged():
		return nil, text.Name(from.Path), errors.New("it has changed since the batch was created; to use its values, name it with --items-file")
	}
	return nil, "", nil
}
