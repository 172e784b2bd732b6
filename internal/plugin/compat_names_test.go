package plugin

import (
	"github.com/onsi/ginkgo/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/test/compat"
)

// spellings returns each way to write a command and those below it, alone and with each flag.
func spellings(parent string, cmd *cobra.Command) (all []string) {
	for _, name := range append([]string{cmd.Name()}, cmd.Aliases...) {
		path := parent + name
		all = append(all, path)
		for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
			flags.VisitAll(func(flag *pflag.Flag) {
				all = append(all, path+" --"+flag.Name+" "+flag.Value.Type())
				if flag.Shorthand != "" {
					all = append(all, path+" -"+flag.Shorthand+" for --"+flag.Name)
				}
			})
		}
		for _, below := range cmd.Commands() {
			all = append(all, spellings(path+" ", below)...)
		}
	}
	return all
}

var _ = ginkgo.It("Compatibility: the plugin keeps its released commands and flags", func() {
	compat.KeepNames("plugin.txt", spellings("", newRoot(terminal.Streams{})))
})
