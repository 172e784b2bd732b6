// Package policycmd implements the commands that try a policy. check, test and call need no cluster. replay and suggest
// read the calls of finished runs, from a cluster or from files.
package policycmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/plugin/manifest"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// policyFiles is the value of --filename.
type policyFiles []string

func (f *policyFiles) addFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP((*[]string)(f), "filename", "f", nil, "a file or directory of policies, or - for standard input; may be repeated")
}

// filedPolicy is a valid policy, and the file that it came from.
type filedPolicy struct {
	*policy.Policy
	file   string
	source manifest.Policy
}

// load reads the files, compiles each policy and prints its warnings. The error lists every problem of every policy.
func (f policyFiles) load(streams terminal.Streams, compile func(manifest.Policy) (*policy.Policy, field.ErrorList)) ([]filedPolicy, error) {
	if len(f) == 0 {
		return nil, errors.New("name the policies with -f FILE")
	}
	found, err := manifest.Read(f, streams.In)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no ToolPolicy or ClusterToolPolicy in %s; name a file with one, or the directory that holds it", strings.Join(f, ", "))
	}
	var policies []filedPolicy
	var faults []error
	for _, source := range found {
		origin := terminal.OneLine(fmt.Sprintf("%s: %s/%s", source.File, source.Kind, source.Name))
		p, errs := compile(source)
		for _, err := range errs {
			fault := terminal.OneLine(err.Error())
			if line := source.Line(err.Field); line > 0 {
				fault += fmt.Sprintf(" (line %d)", line)
			}
			faults = append(faults, fmt.Errorf("%s: %s", origin, fault))
		}
		if len(errs) > 0 {
			continue
		}
		for _, warning := range p.Warnings {
			streams.Notef("warning: %s: %s\n", origin, terminal.OneLine(warning))
		}
		policies = append(policies, filedPolicy{p, source.File, source})
	}
	return policies, errors.Join(faults...)
}

// admit validates a policy as the cluster would. A policy exported from a cluster may have entries that never match, and
// failing tests.
func admit(source manifest.Policy) (*policy.Policy, field.ErrorList) {
	if source.Stored {
		return policy.Load(source.JSON)
	}
	return policy.Admit(source.JSON, nil)
}

// runFlags describe the imaginary run in which check and call make their call.
type runFlags struct {
	files      policyFiles
	unattended bool
	workspace  string
	deps       string
}

func (f *runFlags) addFlags(cmd *cobra.Command, workspaceUsage string) {
	f.files.addFlag(cmd)
	cmd.Flags().BoolVar(&f.unattended, "unattended", false, "judge as in an unattended run, where approve becomes block")
	cmd.Flags().StringVar(&f.workspace, "workspace", "", workspaceUsage)
	cmd.Flags().StringVar(&f.deps, "deps", "", "a JSON or YAML file with the run's deps")
}

// stdinUses counts the flags that read standard input.
func (f *runFlags) stdinUses() int {
	uses := 0
	for _, reads := range []bool{slices.Contains(f.files, manifest.Stdin), f.deps == manifest.Stdin} {
		if reads {
			uses++
		}
	}
	return uses
}

// load returns the run's gate and its deps.
func (f *runFlags) load(streams terminal.Streams) (*policy.Gate, map[string]any, error) {
	if f.stdinUses() > 1 {
		return nil, nil, errors.New("standard input cannot hold both the policies and the deps; name a file for one")
	}
	filed, err := f.files.load(streams, admit)
	if err != nil {
		return nil, nil, err
	}
	gate, err := gateOf(streams, filed, f.unattended)
	if err != nil || f.deps == "" {
		return gate, nil, err
	}
	var deps map[string]any
	raw, err := manifest.ReadObject(f.deps, streams.In)
	if err == nil {
		deps, err = tool.ParseArgs(raw)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("reading --deps: %w", err)
	}
	return gate, deps, nil
}

// gateOf returns the gate of a run under the policies. A ToolPolicy in Audit mode is a candidate, evaluated beside the
// enforced ToolPolicy. If no ToolPolicy is enforced, the candidate is enforced instead.
func gateOf(streams terminal.Streams, filed []filedPolicy, unattended bool) (*policy.Gate, error) {
	var policies []*policy.Policy
	var own, candidates []filedPolicy
	for _, p := range filed {
		switch {
		case p.Cluster:
			policies = append(policies, p.Policy)
		case p.Audit:
			candidates = append(candidates, p)
		default:
			own = append(own, p)
		}
	}
	if len(own) == 0 {
		own, candidates = candidates, nil
	}
	var names []string
	for _, p := range own {
		policies, names = append(policies, p.Enforced()), append(names, terminal.OneLine(p.file+": "+p.Name))
	}
	if len(own) > 1 {
		return nil, fmt.Errorf("a run has one ToolPolicy; give only one of these:\n%s", strings.Join(names, "\n"))
	}
	gate, err := policy.NewGate(policies, unattended)
	if err != nil {
		return nil, err
	}
	var tried []*policy.Policy
	for _, p := range candidates {
		if p.CandidateFor == "" || p.CandidateFor == own[0].Name {
			tried = append(tried, p.Policy)
		} else {
			streams.Notef("warning: %s: is not tried, as it is a candidate for %s and not for %s\n", terminal.OneLine(p.file+": "+p.Name), p.CandidateFor, own[0].Name)
		}
	}
	return gate.WithCandidates(tried), nil
}
