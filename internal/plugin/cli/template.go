package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxChoices     = 50
	maxDescription = 60
)

// ParameterTable lists a template's parameters. Each takes one line, whatever its author wrote.
func ParameterTable(template client.Template) string {
	rows := [][]string{{"PARAMETER", "TYPE", "DEFAULT", "DESCRIPTION"}}
	for _, p := range template.Compiled.Parameters() {
		fallback, description := "", text.Line(p.Description, terminal.MaxField)
		if p.Default != nil {
			fallback = asJSON(p.Default)
		} else if p.Required {
			fallback = "(required)"
		}
		if len(p.Enum) > 0 {
			description = strings.TrimSpace(description + " One of: " + text.List(p.Enum, maxChoices, asJSON))
		}
		rows = append(rows, []string{p.Name, p.Type, fallback, description})
	}
	if len(rows) == 1 {
		return "It has no parameters.\n"
	}
	return terminal.Table(rows)
}

func asJSON(value any) string { return strings.TrimSpace(terminal.JSONLine(value)) }

// ExplainTemplate adds the template's parameters to a client.ParameterError, and marks it as BadInput.
func ExplainTemplate(err error) error {
	wrong, is := errors.AsType[client.ParameterError](err)
	if !is {
		return err
	}
	table := strings.TrimSuffix(ParameterTable(wrong.Template), "\n")
	return BadInput(fmt.Errorf("the parameters do not fit the template %s: %w\n\n%s", wrong.Template.Object.Name, err, table))
}

// TemplateNames lists the templates of the client's namespace.
func TemplateNames(ctx context.Context, kube *client.Client) (names []cobra.Completion, err error) {
	templates, err := kube.Templates(ctx)
	for _, t := range templates {
		names = append(names, cobra.CompletionWithDesc(t.Name, text.Line(t.Spec.Description, maxDescription)))
	}
	return names, err
}

// CompleteTemplateFlags completes --template, and the parameters of the template that chosen returns.
func (c *Cluster) CompleteTemplateFlags(cmd *cobra.Command, chosen func() string) {
	_ = cmd.RegisterFlagCompletionFunc("template", c.completeFlag(TemplateNames)) // The flags exist.
	for _, flag := range []string{"param", "param-file", "param-env"} {
		_ = cmd.RegisterFlagCompletionFunc(flag, func(cmd *cobra.Command, words []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			name, _, hasName := strings.Cut(typed, "=")
			switch {
			case !hasName:
				names, directive := c.completeFlag(parameterNames(chosen()))(cmd, words, typed)
				return names, directive | cobra.ShellCompDirectiveNoSpace
			case flag == "param":
				return c.completeFlag(parameterValues(chosen(), name))(cmd, words, typed)
			case flag == "param-file":
				return nil, cobra.ShellCompDirectiveDefault
			}
			return nil, cobra.ShellCompDirectiveNoFileComp
		})
	}
}

func parameterNames(template string) Candidates {
	return func(ctx context.Context, kube *client.Client) (names []cobra.Completion, err error) {
		t, err := kube.Template(ctx, template)
		if err != nil {
			return nil, err
		}
		for _, p := range t.Compiled.Parameters() {
			names = append(names, cobra.CompletionWithDesc(text.Name(p.Name)+"=", text.Line(p.Description, maxDescription)))
		}
		return names, nil
	}
}

// parameterValues offers only the choices that a shell takes as they are.
func parameterValues(template, name string) Candidates {
	return func(ctx context.Context, kube *client.Client) (words []cobra.Completion, err error) {
		t, err := kube.Template(ctx, template)
		if err != nil {
			return nil, err
		}
		for _, p := range t.Compiled.Parameters() {
			choices := p.Enum
			if p.Type == "boolean" && len(choices) == 0 {
				choices = []any{true, false}
			}
			for _, choice := range choices {
				if value := strings.Trim(asJSON(choice), `"`); p.Name == name && !strings.ContainsFunc(value, needsQuotes) {
					words = append(words, name+"="+value)
				}
			}
		}
		return words, nil
	}
}
