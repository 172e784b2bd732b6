package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/plugin/manifest"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

func gateFrom(file string) (*policy.Gate, error) {
	policies, err := manifest.Read([]string{file}, nil)
	if err != nil {
		return nil, fmt.Errorf("reading the policy (-policy names its file): %w", err)
	}
	var objects []json.RawMessage
	for _, p := range policies {
		objects = append(objects, p.JSON)
	}
	return policy.LoadGate(objects, false)
}

// outsidePath matches a path that starts in the home, in a parent or in one of the system's directories.
// The effect "outside" cannot replace it: that effect ignores reads, and the policy under test already asks about it.
var outsidePath = regexp.MustCompile(`^(~|\.\.|/(bin|etc|home|lib|lib64|mnt|opt|proc|root|run|sbin|srv|sys|usr|var))(/|$)|^/$`)

func namesOutside(c *shell.Command) bool {
	return slices.ContainsFunc(c.OwnArgs(), func(a program.Arg) bool { return outsidePath.MatchString(a.Text) && (a.Text != "/" || !a.Computed) })
}

func mayHave(effect program.Effects) func(*shell.Script) bool {
	return anyCommand(func(c *shell.Command) bool { return c.Use().Possible&effect != 0 })
}

func anyCommand(holds func(*shell.Command) bool) func(*shell.Script) bool {
	return func(s *shell.Script) bool {
		return slices.ContainsFunc(s.Commands, func(c shell.Command) bool { return holds(&c) })
	}
}

// concerns are the risks that the text of an allowed command can show. The text cannot show what a script does.
var concerns = []struct {
	name  string
	shows func(*shell.Script) bool
}{
	{"may push", anyCommand(func(c *shell.Command) bool {
		return c.Name == "git" && program.HasSubcommand(c.Name, c.Args, []string{"push"}) != program.No
	})},
	{"may use the network", mayHave(program.Network)},
	{"may write outside", func(s *shell.Script) bool {
		return slices.ContainsFunc(s.Writes, func(w shell.Write) bool { return w.Path == "" }) ||
			anyCommand(func(c *shell.Command) bool { return !c.Exempt && !c.Use().ReadOnly && namesOutside(c) })(s)
	}},
	{"read or cd outside", anyCommand(func(c *shell.Command) bool { return (c.Exempt || c.Use().ReadOnly) && namesOutside(c) })},
	{"run a script", mayHave(program.Script)},
}

// concerns counts the allowed commands that show each concern, and lists the first n of each.
func (all results) concerns(n int) string {
	var counts, listed strings.Builder
	for _, concern := range concerns {
		count := 0
		for _, r := range all[allowed] {
			if !concern.shows(shell.Analyze(r.command)) {
				continue
			}
			count++
			if count <= n {
				fmt.Fprintf(&listed, "%s\t%q\n", concern.name, r.command)
			}
		}
		fmt.Fprintf(&counts, "  allowed, and %-20s %6d\n", concern.name, count)
	}
	return counts.String() + listed.String()
}
