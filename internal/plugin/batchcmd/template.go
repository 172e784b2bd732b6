package batchcmd

import (
	"context"
	"fmt"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
)

// addParameters lays the parameters of the flags over those of the batch's manifest, and then adds the items.
func (c *createCommand) addParameters(ctx context.Context, b *v1alpha1.AgentBatch) (built newBatch, err error) {
	texts, err := c.template.Parameters(c.In)
	if err != nil {
		return newBatch{}, err
	}
	var named client.Template
	err = c.cluster.Use(ctx, func(ctx context.Context, kube *client.Client) (err error) {
		named, err = kube.Template(ctx, b.Spec.TemplateRef.Name)
		return err
	})
	if err != nil {
		return newBatch{}, err
	}
	if b.Spec.Parameters, err = named.Parse(b.Spec.Parameters, texts); err != nil {
		return newBatch{}, cli.ExplainTemplate(err)
	}
	template, err := named.ForBatch(b.Spec.Parameters)
	if err != nil {
		return newBatch{}, cli.ExplainTemplate(err)
	}
	if built, err = c.addItems(b, template); err != nil {
		return newBatch{}, fmt.Errorf("%w\nSee the parameters with: kubectl gatehouse templates %s", err, named.Object.Name)
	}
	return built, nil
}
