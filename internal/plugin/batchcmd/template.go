package batchcmd

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/resource/batch"
)

// compileOwn compiles the template that a batch holds itself.
func compileOwn(b *v1alpha1.AgentBatch) (*batch.Template, error) {
	template, errs := batch.Compile(b.Spec.Template, field.NewPath("spec", "template"))
	return template, errs.ToAggregate()
}

// compile returns the template with which a new batch like b would start.
func compile(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch) (*batch.Template, error) {
	if b.Spec.TemplateRef == nil {
		return compileOwn(b)
	}
	named, err := kube.Template(ctx, b.Spec.TemplateRef.Name)
	if err != nil {
		return nil, err
	}
	return named.ForBatch(b.Spec.Parameters)
}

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

// warnOfNamedTemplate says how the rerun of a batch that names a template can differ from that batch.
func (c *rerunCommand) warnOfNamedTemplate(b *v1alpha1.AgentBatch) {
	if b.Spec.TemplateRef == nil {
		return
	}
	c.Notef("The new batch takes the template %s as it is now.\n", b.Spec.TemplateRef.Name)
	used := b.RunTemplate()
	if pr := used.Spec.PullRequest(); pr != nil && pr.Branch == "" {
		c.Notef("warning: the template names no branch, so an item that already has a pull request opens another\n")
	}
}
