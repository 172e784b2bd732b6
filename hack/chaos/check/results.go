package check

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/hack/chaos/schedule"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
)

// namedCall finds a call's ID in its command.
var namedCall = regexp.MustCompile(`\bcall=(\d+\.\d+)`)

// ReadRequest returns what a request to the model shows: the turn that it asks for, and the results that the model is told.
func ReadRequest(messages []script.Message) Observation {
	seen := Observation{Moment: schedule.Thinking, Turn: 1, Results: map[string]string{}}
	ids := map[string]string{}
	for _, m := range messages {
		switch m.Role {
		case script.RoleAssistant:
			for i, call := range m.Calls {
				ids[call.ID] = schedule.CallID(seen.Turn, i+1)
			}
			seen.Turn++
		case script.RoleTool:
			seen.Results[ids[m.CallID]] = m.Text
		case script.RoleUser:
			seen.readRecord(m.Text)
		}
	}
	return seen
}

// readRecord takes results from the prompt of a resumed harness, which has the last turns as one JSON message a line.
// They replace those of the harness, which does not know what became of a pending call.
func (o *Observation) readRecord(prompt string) {
	ids := map[string]string{}
	for line := range strings.Lines(prompt) {
		var m script.Message
		if json.Unmarshal([]byte(line), &m) != nil {
			continue
		}
		for _, call := range m.Calls {
			if named := namedCall.FindStringSubmatch(call.Arguments); named != nil {
				ids[call.ID] = named[1]
			}
		}
		id, known := ids[m.CallID]
		if !known || o.Results[id] == m.Text {
			continue
		}
		o.Results[id] = m.Text
		if !slices.Contains(o.Retold, id) {
			o.Retold = append(o.Retold, id)
		}
	}
}

// Retold returns the calls whose results the model got only from the prompt of a resumed harness.
func (r *Run) Retold() []string {
	if requests := r.At(schedule.Thinking); len(requests) > 0 {
		return requests[len(requests)-1].Retold
	}
	return nil
}
