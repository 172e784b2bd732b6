package runcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/manifest"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxPrompt is the API's limit on spec.prompt.
const maxPrompt = 512 << 10

// SpecFlags are the flags that describe a new run, or the template of a new batch.
type SpecFlags struct {
	name, policy, deps string
	manifest           string
	project            projectFlags
	pullRequest        pullRequestFlags
	files, outputPaths []string
	activeTime         time.Duration
	loadInstructions   bool
	models             modelFlags
	harness            harnessFlags
	lifetime           lifetimeFlags
	cost               costFlags
	template           templateFlags
	// fixed names the flags that cannot go with a template.
	fixed []string
	// spec receives the flags that map directly to a field.
	spec v1alpha1.AgentRunSpec
}

// AddFlags adds the flags to a command that creates a noun, which is "run" or "batch". They must be the command's first.
func (f *SpecFlags) AddFlags(cmd *cobra.Command, noun string) {
	flags := cmd.Flags()
	flags.StringVar(&f.name, "name", "", "the name of the "+noun+" (default: the manifest's, or a random one)")
	flags.StringVarP(&f.manifest, "filename", "f", "", "a manifest to start from, or - for standard input")
	f.project.addFlags(flags)
	f.pullRequest.addFlags(cmd)
	f.models.addFlags(flags)
	f.harness.addFlags(cmd)
	f.lifetime.addFlags(flags)
	f.cost.addFlags(flags)
	flags.StringVar(&f.policy, "policy", "", "the name of a ToolPolicy (default: read freely, and ask for the rest)")
	flags.StringVar(&f.spec.Instructions, "instructions", "", "the system prompt")
	flags.BoolFunc("unattended", "refuse the calls that would wait for a person", func(value string) error {
		unattended, err := strconv.ParseBool(value)
		f.spec.Unattended = &unattended
		return err
	})
	flags.StringVar(&f.deps, "deps", "", "a JSON or YAML file with the run's deps")
	flags.StringArrayVar(&f.files, "file", nil, "a file or a directory for the workspace, as `[DEST=]PATH`; may be repeated")
	flags.BoolVar(&f.loadInstructions, "load-instructions", true, "give the model the workspace's AGENTS.md or CLAUDE.md")
	flags.StringArrayVar(&f.outputPaths, "output-path", nil, "a path of the workspace to keep; may be repeated (default out)")
	flags.Int32Var(&f.spec.Limits.Turns, "max-turns", 0, fmt.Sprintf("the most replies of the model (default %d)", v1alpha1.DefaultTurns))
	flags.Int64Var(&f.spec.Limits.Tokens, "max-tokens", 0, fmt.Sprintf("the most tokens, over all turns (default %d)", v1alpha1.DefaultTokens))
	flags.DurationVar(&f.activeTime, "max-active-time", 0, fmt.Sprintf("the most time on the model and tools (default %s)", v1alpha1.DefaultActiveTime))
	flags.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"name", "filename", "ttl"}, flag.Name) {
			f.fixed = append(f.fixed, flag.Name)
		}
	})
}

// Args checks the command's arguments: a prompt, which -f makes optional and --template refuses.
func (f *SpecFlags) Args(cmd *cobra.Command, words []string) error {
	if cmd.Flags().Changed("template") {
		return f.checkTemplateArgs(words)
	}
	if f.template.hasParameters() && f.manifest == "" {
		return errNeedsTemplate
	}
	if f.manifest != "" {
		return cli.ArgCount(0, 1)(cmd, words)
	}
	return cli.ArgCount(1, 1)(cmd, words)
}

// apply lays the prompt in words, if any, and the flags that were given over spec. It needs no cluster.
func (f *SpecFlags) apply(cmd *cobra.Command, streams terminal.Streams, words []string, spec *v1alpha1.AgentRunSpec) error {
	if f.template.hasParameters() {
		return errNeedsTemplate
	}
	given, manifestHost := cmd.Flags().Changed, gitHost(spec)
	if f.policy != "" {
		if len(validation.IsDNS1123Subdomain(f.policy)) > 0 {
			return fmt.Errorf("--policy is %q; give the name of a ToolPolicy in the cluster", f.policy)
		}
		spec.PolicyRef = &v1alpha1.PolicyReference{Name: f.policy}
	}
	if given("instructions") {
		spec.Instructions = f.spec.Instructions
	}
	spec.Unattended = cmp.Or(f.spec.Unattended, spec.Unattended)
	err := errors.Join(f.models.set(spec), f.setLimits(cmd, &spec.Limits), f.setOutputs(spec), f.setDeps(spec, streams.In),
		f.lifetime.set(given, spec), f.cost.set(given, spec), f.project.set(given, spec), f.harness.set(given, spec))
	if err != nil {
		return err
	}
	if err := f.pullRequest.set(given, spec, manifestHost); err != nil {
		return err
	}
	if spec.Workspace, err = readWorkspace(streams, spec.Workspace, f.files); err != nil {
		return err
	}
	if spec.Workspace != nil && given("load-instructions") {
		spec.Workspace.LoadInstructions = &f.loadInstructions
	}
	if len(words) > 0 {
		spec.Prompt, err = readPrompt(words[0], streams.In)
	} else if strings.TrimSpace(spec.Prompt) == "" {
		err = errors.New("the manifest has no prompt; add one there, or give it as an argument")
	}
	return err
}

func (f *SpecFlags) setLimits(cmd *cobra.Command, limits *v1alpha1.Limits) error {
	switch given := cmd.Flags().Changed; {
	case given("max-turns") && f.spec.Limits.Turns < 1:
		return errors.New("--max-turns must be at least 1")
	case given("max-tokens") && f.spec.Limits.Tokens < 1:
		return errors.New("--max-tokens must be at least 1")
	case given("max-active-time") && f.activeTime < time.Second:
		return errors.New("--max-active-time must be at least 1s")
	case given("max-active-time"):
		limits.ActiveTime = &metav1.Duration{Duration: f.activeTime}
	}
	limits.Turns, limits.Tokens = cmp.Or(f.spec.Limits.Turns, limits.Turns), cmp.Or(f.spec.Limits.Tokens, limits.Tokens)
	return nil
}

func (f *SpecFlags) setOutputs(spec *v1alpha1.AgentRunSpec) error {
	for _, path := range f.outputPaths {
		if _, err := workspace.Clean(path); err != nil {
			return fmt.Errorf("--output-path %q %w", path, err)
		}
		spec.Outputs = cmp.Or(spec.Outputs, &v1alpha1.Outputs{})
		spec.Outputs.Paths = f.outputPaths
	}
	return nil
}

func (f *SpecFlags) setDeps(spec *v1alpha1.AgentRunSpec, stdin io.Reader) error {
	if f.deps == "" {
		return nil
	}
	raw, err := manifest.ReadObject(f.deps, stdin)
	if err != nil {
		return fmt.Errorf("reading --deps: %w", err)
	}
	spec.Deps = &runtime.RawExtension{Raw: raw}
	return nil
}

func readPrompt(prompt string, stdin io.Reader) (string, error) {
	if prompt == manifest.Stdin {
		// text.Decode would refuse the NUL bytes that a piped log or diff may hold.
		read, err := io.ReadAll(io.LimitReader(text.NewReader(stdin), maxPrompt+1))
		if err != nil {
			return "", fmt.Errorf("reading the prompt: %w", err)
		}
		prompt = string(read)
	}
	switch {
	case len(prompt) > maxPrompt:
		return "", fmt.Errorf("the prompt is over %d KiB; give the bulk of it with --file", maxPrompt>>10)
	case !utf8.ValidString(prompt):
		return "", errors.New("the prompt is not UTF-8 text; convert it")
	case strings.TrimSpace(prompt) == "":
		return "", errors.New("the prompt is empty; write the task that the agent is to do")
	}
	return prompt, nil
}
