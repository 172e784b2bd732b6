package agent

import (
	"fmt"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/journal"
	"gatehouse.dev/gatehouse/internal/model"
)

func turnEntry(number int, m v1alpha1.Model, reply model.Reply) journal.Entry {
	turn := journal.Entry{
		Type: journal.Turn, Turn: number, Model: m.Name, Text: reply.Text, Reasoning: reply.Reasoning,
		Truncated: reply.Truncated, Refused: reply.Refused, Usage: journal.Usage(reply.Usage),
	}
	for i, call := range reply.Calls {
		call.ID = fmt.Sprintf("%d.%d", number, i+1) // providers repeat or omit their own ids
		turn.Calls = append(turn.Calls, journal.Call(call))
	}
	return turn
}

func withinLimits(used v1alpha1.Usage, limits v1alpha1.Limits) error {
	if used.Turns >= limits.Turns {
		return failure(v1alpha1.ReasonTurnLimit, "The model gave no answer in %d turns; raise spec.limits.turns.", used.Turns)
	}
	if tokens := used.InputTokens + used.OutputTokens; tokens >= limits.Tokens {
		return failure(v1alpha1.ReasonTokenLimit, "The run used %d tokens of its %d; raise spec.limits.tokens.", tokens, limits.Tokens)
	}
	return nil
}
