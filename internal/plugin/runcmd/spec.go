package runcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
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

// specFlags are the flags that describe a new run.
type specFlags struct {
	name, policy, deps string
	files, outputPaths []string
	activeTime         time.Duration
	loadInstructions   bool
	models             modelFlags
	lifetime           lifetimeFlags
	cost               costFlags
	// spec receives the flags that map directly to a field.
	spec v1alpha1.AgentRunSpec
}

func (f *specFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.name, "name", "", "the name of the run (default: a random one)")
	f.models.addFlags(flags)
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
}

// build returns the run that the flags describe. It needs no cluster.
func (f *specFlags) build(cmd *cobra.Command, streams terminal.Streams, prompt string) (*v1alpha1.AgentRun, error) {
	run := &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(f.name, "run-"+rand.String(5))}, Spec: f.spec}
	spec := &run.Spec
	if err := cli.CheckName(run.Name); err != nil {
		return nil, err
	}
	if prompt == manifest.Stdin && f.deps == manifest.Stdin {
		return nil, errors.New("standard input cannot hold both the prompt and the deps; name a file for the deps")
	}
	if f.policy != "" {
		if len(validation.IsDNS1123Subdomain(f.policy)) > 0 {
			return nil, fmt.Errorf("--policy is %q; give the name of a ToolPolicy in the cluster", f.policy)
		}
		spec.PolicyRef = &v1alpha1.PolicyReference{Name: f.policy}
	}
	err := errors.Join(f.models.set(spec), f.setLimits(cmd, &spec.Limits), f.setOutputs(spec), f.setDeps(spec, streams.In),
		f.lifetime.set(cmd.Flags().Changed, spec), f.cost.set(cmd.Flags().Changed, spec))
	if err != nil {
		return nil, err
	}
	if spec.Workspace, err = readWorkspace(streams, f.files); err != nil {
		return nil, err
	}
	if spec.Workspace != nil && !f.loadInstructions {
		spec.Workspace.LoadInstructions = new(false)
	}
	if spec.Prompt, err = readPrompt(prompt, streams.In); err != nil {
		return nil, err
	}
	return run, nil
}

func (f *specFlags) setLimits(cmd *cobra.Command, limits *v1alpha1.Limits) error {
	switch given := cmd.Flags().Changed; {
	case given("max-turns") && limits.Turns < 1:
		return errors.New("--max-turns must be at least 1")
	case given("max-tokens") && limits.Tokens < 1:
		return errors.New("--max-tokens must be at least 1")
	case given("max-active-time") && f.activeTime < time.Second:
		return errors.New("--max-active-time must be at least 1s")
	case given("max-active-time"):
		limits.ActiveTime = &metav1.Duration{Duration: f.activeTime}
	}
	return nil
}

func (f *specFlags) setOutputs(spec *v1alpha1.AgentRunSpec) error {
	for _, path := range f.outputPaths {
		if _, err := workspace.Clean(path); err != nil {
			return fmt.Errorf("--output-path %q %w", path, err)
		}
		spec.Outputs = &v1alpha1.Outputs{Paths: f.outputPaths}
	}
	return nil
}

func (f *specFlags) setDeps(spec *v1alpha1.AgentRunSpec, stdin io.Reader) error {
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
