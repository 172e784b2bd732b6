package rundetail

import (
	"fmt"

	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// meter is an amount that was used. It has a bar if both the amount and its limit are known.
type meter struct {
	term, used, limit string
	share             float64
	hasBar            bool
}

func (p page) meters() []meter {
	used, cost := p.status.Usage, money.OfRun(p.status.Usage)
	turns := meter{term: "Turns", used: view.Number(used.Turns)}
	tokens := meter{term: "Tokens", used: view.Number(used.InputTokens + used.OutputTokens)}
	dollars := meter{term: "Cost", used: cost.Rounded().String()}
	if p.Run != nil {
		limits := p.Run.Spec.Limits.WithDefaults()
		turns.limit, turns.share, turns.hasBar = view.Number(limits.Turns), float64(used.Turns)/float64(limits.Turns), true
		tokens.limit, tokens.share, tokens.hasBar = view.Number(limits.Tokens), float64(used.InputTokens+used.OutputTokens)/float64(limits.Tokens), true
		if limit := money.Limit(limits.Cost); limit.IsPositive() {
			dollars.limit, dollars.share, dollars.hasBar = money.Format(limit), cost.Known.Div(limit).InexactFloat64(), cost.Exact() != nil
		}
	}
	return []meter{turns, tokens, dollars}
}

func (p page) calls() string {
	used := p.status.Usage
	calls := view.Number(used.ToolCalls)
	if v := used.Verdicts; v.Approve+v.Block > 0 {
		calls += fmt.Sprintf(" (%s asked, %s blocked)", view.Number(v.Approve), view.Number(v.Block))
	}
	return calls
}
