package runcmd

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/harness"
)

// harnessFlags choose a third-party coding agent in place of the built-in loop.
type harnessFlags struct{ name, image string }

func (f *harnessFlags) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.name, "harness", "", "the coding agent that does the work: a `NAME` of "+strings.Join(harness.Names(), ", ")+" (default: the built-in loop)")
	cmd.Flags().StringVar(&f.image, "harness-image", "", "the `IMAGE` that you built with the harness's program")
	_ = cmd.RegisterFlagCompletionFunc("harness", cobra.FixedCompletions(harness.Names(), cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}

func (f *harnessFlags) set(given func(flag string) bool, spec *v1alpha1.AgentRunSpec) error {
	if !given("harness") && !given("harness-image") {
		return nil
	}
	chosen := *cmp.Or(spec.Harness, &v1alpha1.Harness{})
	if given("harness") {
		if _, known := harness.Find(f.name); !known {
			return fmt.Errorf("--harness is %q; use one of %s", f.name, strings.Join(harness.Names(), ", "))
		}
		if f.name != chosen.Name {
			chosen.Name, chosen.Image = f.name, "" // The manifest's image holds another program.
		}
	}
	if given("harness-image") {
		chosen.Image = f.image
	}
	switch {
	case chosen.Name == "":
		return errors.New("--harness-image is for a harness; add --harness with one of " + strings.Join(harness.Names(), ", "))
	case strings.TrimSpace(chosen.Image) == "":
		return fmt.Errorf("the harness %s needs an image with its program, and Gatehouse ships none; "+
			"build one as docs/tasks/harnesses.md shows, and name it with --harness-image IMAGE", chosen.Name)
	}
	spec.Harness = &chosen
	return nil
}
