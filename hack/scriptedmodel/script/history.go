package script

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The marks that the agent's compaction leaves in a history.
var digestMark = regexp.MustCompile(`(?:^|\n+)\[Turns 1 to (\d+) were left out for room\.`)

const stubMark = "[Left out for room; "

// promptMark starts each prompt of a harness. A session that was killed may lack turns, which the prompt then retells.
var promptMark = regexp.MustCompile(`(?m)^\[From Gatehouse, which runs this session, before turn (\d+)\.\]`)

// turnKey identifies a turn. Runs with the same prompt share their keys.
type turnKey struct {
	prompt [sha256.Size]byte
	turn   int
}

// nextStep returns the step that comes next after a history.
func (e *entry) nextStep(history []Message) (step, Seen, error) {
	seen, told, compacted := readHistory(history)
	here := turnKey{sha256.Sum256([]byte(seen.Prompt)), seen.Turn}
	e.mu.Lock()
	defer e.mu.Unlock()

	next := 0
	if !compacted {
		for turn := e.first; turn < seen.Turn; turn++ {
			taken, err := e.choose(next, told[turn-1])
			if err != nil {
				return step{}, Seen{}, fmt.Errorf("replaying turn %d: %w", turn, err)
			}
			next = taken + 1
		}
	} else if taken, known := e.played[turnKey{here.prompt, seen.Turn - 1}]; known {
		next = taken + 1
	} else {
		next = max(0, seen.Turn-e.first) // another model had the turn before
	}
	taken, err := e.choose(next, seen.Last)
	if err != nil {
		return step{}, Seen{}, fmt.Errorf("turn %d: %w", seen.Turn, err)
	}
	e.played[here] = taken
	return e.steps[taken], seen, nil
}

// readHistory returns what the model has seen. told has the text that preceded each of the model's turns in the history.
func readHistory(history []Message) (seen Seen, told []string, compacted bool) {
	seen = Seen{Prompt: history[0].Text, Turn: 1}
	var since []string
	for i, m := range history {
		compacted = compacted || strings.Contains(m.Text, stubMark) ||
			slices.ContainsFunc(m.Calls, func(c MadeCall) bool { return strings.Contains(c.Arguments, stubMark) })
		if m.Role == RoleAssistant {
			told, since, seen.Results = append(told, strings.Join(since, "\n")), nil, nil
			seen.Turn++
			continue
		}
		since = append(since, m.Text)
		if mark := promptMark.FindStringSubmatch(m.Text); mark != nil && m.Role == RoleUser {
			if turn, _ := strconv.Atoi(mark[1]); turn > seen.Turn {
				seen.Turn, compacted = turn, true
			}
		}
		if m.Role == RoleTool {
			seen.Results, seen.All = append(seen.Results, m.Text), append(seen.All, m.Text)
		} else if at := digestMark.FindStringSubmatchIndex(m.Text); at != nil && told == nil {
			dropped, _ := strconv.Atoi(m.Text[at[2]:at[3]])
			seen.Turn, compacted = dropped+1, true
			if i == 0 { // some protocols join the digest to the prompt
				seen.Prompt = m.Text[:at[0]]
			}
		}
	}
	seen.Last = strings.Join(since, "\n")
	return seen, told, compacted
}
