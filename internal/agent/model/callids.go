package model

import (
	"fmt"
	"slices"
)

// callIDs replaces the caller's ids with ids that every server accepts, and pairs calls with results.
type callIDs struct {
	used       map[string]bool
	unanswered []idPair
}

type idPair struct{ callerID, wireID string }

// issue returns the id to send for a call: serverID if it is set and unused, and otherwise a new id.
func (c *callIDs) issue(callerID, serverID string) string {
	wireID := serverID
	for n := len(c.used) + 1; wireID == "" || c.used[wireID]; n++ {
		// The strictest server takes exactly nine letters and digits.
		wireID = fmt.Sprintf("c%08d", n)
	}
	c.used[wireID] = true
	c.unanswered = append(c.unanswered, idPair{callerID: callerID, wireID: wireID})
	return wireID
}

func (c *callIDs) answer(callerID string) (string, error) {
	i := slices.IndexFunc(c.unanswered, func(p idPair) bool { return p.callerID == callerID })
	if i < 0 {
		return "", fmt.Errorf("the result for %q answers no call of the turn before it", callerID)
	}
	wireID := c.unanswered[i].wireID
	c.unanswered = slices.Delete(c.unanswered, i, i+1)
	return wireID, nil
}

func (c *callIDs) allAnswered() error {
	if len(c.unanswered) > 0 {
		return fmt.Errorf("the call %q has no result", c.unanswered[0].callerID)
	}
	return nil
}
