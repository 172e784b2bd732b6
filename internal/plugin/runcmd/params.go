package runcmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/manifest"
	"gatehouse.dev/gatehouse/internal/text"
)

var errNeedsTemplate = errors.New("parameters are for a template; add --template NAME")

// templateFlags name an AgentTemplate, and give its parameters.
type templateFlags struct {
	name                     string
	values, files, variables []string
}

// AddTemplateFlags adds --template and the flags for its parameters.
func (f *SpecFlags) AddTemplateFlags(cmd *cobra.Command, cluster *cli.Cluster) {
	flags, t := cmd.Flags(), &f.template
	flags.StringVar(&t.name, "template", "", "the `NAME` of an AgentTemplate, in place of a prompt and the flags that describe a run")
	flags.StringArrayVar(&t.values, "param", nil, "a parameter of the template, as `NAME=VALUE`; may be repeated")
	flags.StringArrayVar(&t.files, "param-file", nil, "a parameter from a file, as `NAME=PATH`, with - for standard input; may be repeated")
	flags.StringArrayVar(&t.variables, "param-env", nil, "a parameter from an environment variable, as `NAME=VARIABLE`; may be repeated")
	cluster.CompleteTemplateFlags(cmd, func() string { return cli.TemplateName(t.name) })
}

// checkTemplateArgs refuses a prompt, and a --template that can name no template.
func (f *SpecFlags) checkTemplateArgs(words []string) error {
	f.template.name = cli.TemplateName(f.template.name)
	switch {
	case len(validation.IsDNS1123Subdomain(f.template.name)) > 0:
		return fmt.Errorf("--template is %.100q; give the name of an AgentTemplate, which kubectl gatehouse templates lists", f.template.name)
	case f.manifest != "":
		return errors.New("--template and -f each describe the whole run; give one of them")
	}
	return refusePrompt(f.template.name, words)
}

func refusePrompt(template string, words []string) error {
	if len(words) == 0 {
		return nil
	}
	return fmt.Errorf("the template %s fixes the prompt, so remove the argument %.40q; give text as a parameter, as in --param 'NAME=some text'", template, words[0])
}

// refuseFixed names the given flags that describe a run, which only a template's author may do.
func (f *SpecFlags) refuseFixed(cmd *cobra.Command, template string) error {
	var given []string
	for _, name := range f.fixed {
		if cmd.Flags().Changed(name) {
			given = append(given, "--"+name)
		}
	}
	if len(given) == 0 {
		return nil
	}
	return fmt.Errorf("the template %s describes the whole run, so remove %s; see what it lets you choose with: kubectl gatehouse templates %[1]s",
		template, strings.Join(given, ", "))
}

// inputs returns the paths of --param-file.
func (t *templateFlags) inputs() (paths []string) {
	for _, word := range t.files {
		_, path, _ := strings.Cut(word, "=")
		paths = append(paths, path)
	}
	return paths
}

// Parameters returns the text of each parameter that a flag gives.
func (f *SpecFlags) Parameters(stdin io.Reader) (map[string]string, error) {
	texts := map[string]string{}
	for _, source := range []struct {
		flag, form string
		words      []string
		read       func(string) (string, error)
	}{
		{"--param", "VALUE", f.template.values, func(value string) (string, error) { return value, nil }},
		{"--param-env", "VARIABLE", f.template.variables, readVariable},
		{"--param-file", "PATH", f.template.files, func(path string) (string, error) { return readParameterFile(path, stdin) }},
	} {
		for _, word := range source.words {
			name, from, found := strings.Cut(word, "=")
			if !found || name == "" {
				return nil, fmt.Errorf("%s is %.40q; write NAME=%s", source.flag, word, source.form)
			}
			if _, taken := texts[name]; taken {
				return nil, fmt.Errorf("the parameter %.64q is given twice; keep one", name)
			}
			value, err := source.read(from)
			if err == nil {
				err = checkParameterText(value)
			}
			if err != nil {
				return nil, fmt.Errorf("%s %s: %w", source.flag, text.Line(name, 64), err)
			}
			texts[name] = value
		}
	}
	return texts, nil
}

func (t *templateFlags) hasParameters() bool {
	return len(slices.Concat(t.values, t.files, t.variables)) > 0
}

func checkParameterText(value string) error {
	switch {
	case len(value) > maxPrompt:
		return fmt.Errorf("the value is over %d KiB; shorten it", maxPrompt>>10)
	case !utf8.ValidString(value):
		return errors.New("the value is not UTF-8 text; convert it")
	}
	return nil
}

func readVariable(name string) (string, error) {
	value, isSet := os.LookupEnv(name)
	if !isSet {
		return "", fmt.Errorf("the environment has no variable %.40q; export it, and give its name without a $", name)
	}
	return value, nil
}

// readParameterFile drops the line end of a file with one line, which echo and editors add to a number or a name.
func readParameterFile(path string, stdin io.Reader) (string, error) {
	source := stdin
	if path != manifest.Stdin {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	read, err := io.ReadAll(io.LimitReader(text.NewReader(source), maxPrompt+1))
	if line, rest, found := strings.Cut(string(read), "\n"); found && rest == "" && len(read) <= maxPrompt {
		return strings.TrimSuffix(line, "\r"), err
	}
	return string(read), err
}
