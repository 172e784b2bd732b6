package requestrun

import "gatehouse.dev/gatehouse/api/v1alpha1"

// defaultUnattended gives a schedule's start by hand the default of that schedule's own runs. Anyone can write the label,
// so it may only take something away from the run.
func defaultUnattended(spec *v1alpha1.AgentRunSpec, request *v1alpha1.AgentRequest) {
	if spec.Unattended == nil && request.Labels[v1alpha1.ScheduleLabel] != "" {
		spec.Unattended = new(true)
	}
}
