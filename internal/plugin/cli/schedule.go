package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
)

// ScheduleKinds are the accepted spellings of KIND in KIND/NAME for a schedule: the plugin's own, and kubectl's.
var ScheduleKinds = []string{"schedule", "schedules", "asched", "agentschedule", "agentschedules"}

// ParseScheduleName parses NAME or KIND/NAME, and reports whether KIND was given and is one of ScheduleKinds.
func ParseScheduleName(word string) (name string, isSchedule bool) {
	return parseName(word, ScheduleKinds)
}

// UseSchedule is Use for a command whose argument names a schedule. It fetches the schedule first.
func (c *Cluster) UseSchedule(ctx context.Context, word string, work func(context.Context, *client.Client, *v1alpha1.AgentSchedule) error) error {
	name, _ := ParseScheduleName(word)
	if name == "" || strings.Contains(name, "/") {
		return fmt.Errorf("%q names no schedule; write schedule/NAME", word)
	}
	return c.Use(ctx, func(ctx context.Context, kube *client.Client) error {
		s, err := kube.Schedule(ctx, name)
		if err != nil {
			return err
		}
		return work(ctx, kube, s)
	})
}

// ScheduleNames lists the schedules of the client's namespace, each after a prefix such as "schedule/".
func ScheduleNames(prefix string) Candidates {
	return func(ctx context.Context, kube *client.Client) (names []cobra.Completion, err error) {
		schedules, err := kube.Schedules(ctx)
		for _, s := range schedules {
			names = append(names, prefix+s.Name)
		}
		return names, err
	}
}

// CompleteSuspendable completes a first argument that is RUN, batch/NAME or schedule/NAME.
func (c *Cluster) CompleteSuspendable(cmd *cobra.Command, words []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if name, isSchedule := ParseScheduleName(typed); isSchedule {
		return c.CompleteName(ScheduleNames(strings.TrimSuffix(typed, name)))(cmd, words, typed)
	}
	return c.CompleteRunOrBatch(cmd, words, typed)
}
