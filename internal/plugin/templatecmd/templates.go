// Package templatecmd implements the command templates.
package templatecmd

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/text"
)

type templatesCommand struct {
	terminal.Streams
	output cli.ObjectFormat
}

// NewTemplates returns the templates command.
func NewTemplates(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &templatesCommand{Streams: streams}
	cmd := &cobra.Command{
		Use:               "templates [NAME]",
		Aliases:           []string{"template"},
		Short:             "List the templates for run --template, or show the parameters of one",
		Example:           "  kubectl gatehouse templates\n  kubectl gatehouse templates fix",
		Args:              cli.ArgCount(0, 1),
		ValidArgsFunction: cluster.CompleteName(cli.TemplateNames),
		RunE: func(cmd *cobra.Command, words []string) error {
			return cluster.Use(cmd.Context(), func(ctx context.Context, kube *client.Client) error {
				if len(words) == 0 {
					return c.list(ctx, kube)
				}
				return c.show(ctx, kube, cli.TemplateName(words[0]))
			})
		},
	}
	c.output.AddFlag(cmd, "print each template as json, yaml or name")
	return cmd
}

func (c *templatesCommand) list(ctx context.Context, kube *client.Client) error {
	templates, err := kube.Templates(ctx)
	if err != nil {
		return err
	}
	if len(templates) == 0 {
		c.Notef("The namespace %s has no templates. A holder of gatehouse-policy-author can add one.\n", kube.Namespace)
		return nil
	}
	if c.output.Format != "" {
		return c.printObjects(templates...)
	}
	rows := [][]string{{"NAME", "MODEL", "PARAMETERS", "DESCRIPTION"}}
	for _, t := range templates {
		rows = append(rows, []string{t.Name, t.Spec.Run.Model.Name, parameterNames(t), text.Line(t.Spec.Description, terminal.MaxCell)})
	}
	return c.Print(terminal.Table(rows))
}

func parameterNames(object *v1alpha1.AgentTemplate) string {
	template, err := client.CompileTemplate(object)
	if err != nil {
		return "(invalid)"
	}
	var names []string
	for _, p := range template.Compiled.Parameters() {
		names = append(names, p.Name)
	}
	return strings.Join(names, ",")
}

func (c *templatesCommand) show(ctx context.Context, kube *client.Client, name string) error {
	template, err := kube.Template(ctx, name)
	if err != nil {
		return err
	}
	if c.output.Format != "" {
		return c.printObjects(template.Object)
	}
	spec, screen := &template.Object.Spec, terminal.ScreenOf(c.Out)
	out := screen.Line(terminal.Faint, "template", name) + screen.Quote(spec.Description, 0) + screen.Line(terminal.Faint, "model", spec.Run.Model.Name)
	if harness := spec.Run.Harness; harness != nil {
		out += screen.Line(terminal.Faint, "harness", harness.Name+" from "+harness.Image)
	}
	if policy := spec.Run.PolicyRef; policy != nil {
		out += screen.Line(terminal.Faint, "policy", policy.Name)
	}
	if spec.ForbidFollowUps {
		out += screen.Line(terminal.Faint, "note", "Its runs cannot be continued.")
	}
	return screen.Write(out + "\n" + cli.ParameterTable(template))
}

func (c *templatesCommand) printObjects(templates ...*v1alpha1.AgentTemplate) error {
	for _, t := range templates {
		t.APIVersion, t.Kind, t.ManagedFields = v1alpha1.GroupVersion.String(), v1alpha1.AgentTemplateKind, nil
		if err := c.PrintAs(c.output.Format, t, cli.TemplateResource.Qualify(t.Name)+"\n"); err != nil {
			return err
		}
	}
	return nil
}
