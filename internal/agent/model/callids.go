package model

import (
	"fmt"
	"slices"
)

// callIDs swaps the caller's ids for ones that every server accepts, and pairs calls with results.
type callIDs struct {
	used       map[string]bool
	unanswered []idPair
}

type idPair struct{ callers, wire string }

// issue numbers a call, unless it has to keep the id that the server gave it.
func (c *callIDs) issue(callers, servers string) string {
	wire := servers
	for n := len(c.used) + 1; wire == "" || c.used[wire]; n++ {
		// The strictest server takes exactly nine letters and digits.
		wire = fmt.Sprintf("c%08d", n)
	}
	c.used[wire] = true
	c.unanswered = append(c.unanswered, idPair{callers: callers, wire: wire})
	return wire
}

func (c *callIDs) answer(callers string) (string, error) {
	i := slices.IndexFunc(c.unanswered, func(p idPair) bool { return p.callers == callers })
	if i < 0 {
		return "", fmt.Errorf("the result for %q answers no call of the turn before it", callers)
	}
	wire := c.unanswered[i].wire
	c.unanswered = slices.Delete(c.unanswered, i, i+1)
	return wire, nil
}

func (c *callIDs) allAnswered() error {
	if len(c.unanswered) > 0 {
		return fmt.Errorf("the call %q has no result", c.unanswered[0].callers)
	}
	return nil
}
