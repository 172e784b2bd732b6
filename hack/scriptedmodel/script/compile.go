package script

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/template"
	"time"
)

// compiledScript is a checked script, ready to be followed.
type compiledScript struct {
	apiKey string
	loop   bool
	steps  []step
	// first is the turn of the conversation that the first step answers.
	first         int
	contextWindow int
}

type step struct {
	Turn
	when      *regexp.Regexp
	say       *template.Template
	delay     time.Duration
	arguments []string
}

// answer is a turn as any protocol will send it.
type answer struct {
	text      string
	calls     []MadeCall
	truncated bool
	usage     usage
	// brokenOff says that only half of it is sent.
	brokenOff bool
}

var templateFuncs = template.FuncMap{"join": strings.Join, "trim": strings.TrimSpace, "json": encode}

func compile(s Script) (compiledScript, error) {
	if len(s.Turns) == 0 {
		return compiledScript{}, errors.New("it has no turns; list at least one under turns")
	}
	if s.FirstTurn < 0 || s.ContextWindow < 0 {
		return compiledScript{}, errors.New("firstTurn and contextWindow must not be negative")
	}
	p := compiledScript{apiKey: s.APIKey, loop: s.Loop, first: max(1, s.FirstTurn), contextWindow: s.ContextWindow}
	for i, turn := range s.Turns {
		compiled, err := compileTurn(turn)
		if err != nil {
			return compiledScript{}, fmt.Errorf("turn %d: %w", i+1, err)
		}
		p.steps = append(p.steps, compiled)
	}
	return p, nil
}

func compileTurn(turn Turn) (s step, err error) {
	s.Turn = turn
	if s.when, err = regexp.Compile(turn.When); err != nil {
		return step{}, fmt.Errorf("when: %w", err)
	}
	if s.say, err = template.New("say").Funcs(templateFuncs).Parse(turn.Say); err != nil {
		return step{}, fmt.Errorf("say: %w", err)
	}
	if turn.Delay != "" {
		s.delay, err = time.ParseDuration(turn.Delay)
		if err != nil || s.delay < 0 {
			return step{}, fmt.Errorf("delay: %q is not a length of time; write it like 2s", turn.Delay)
		}
	}
	if f := turn.Fail; f != nil && (f.Status < 400 || f.Status > 599 || f.Times < 0 || f.RetryAfter < 0) {
		return step{}, errors.New("fail: status must be from 400 to 599, and times and retryAfter must not be negative")
	}
	if turn.BreakOff < 0 || turn.BreakOff > 0 && turn.Fail != nil {
		return step{}, errors.New("breakOff must not be negative, nor stand beside fail")
	}
	for i, call := range turn.Calls {
		arguments, err := call.arguments()
		if err != nil {
			return step{}, fmt.Errorf("call %d: %w", i+1, err)
		}
		s.arguments = append(s.arguments, arguments)
	}
	return s, nil
}

func (c Call) arguments() (string, error) {
	switch {
	case c.Tool == "":
		return "", errors.New("it names no tool; set tool")
	case c.Args != nil && c.RawArgs != "":
		return "", errors.New("it has both args and rawArgs; keep one")
	case c.RawArgs != "":
		return c.RawArgs, nil
	case c.Args == nil:
		return "{}", nil
	default:
		return encode(c.Args)
	}
}

// encode writes JSON as a model would, with && and > as they are.
func encode(value any) (string, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", fmt.Errorf("encoding JSON: %w", err)
	}
	return strings.TrimSpace(buffer.String()), nil
}

// choose finds the first step from a position on whose condition holds.
func (p compiledScript) choose(from int, last string) (int, error) {
	end := len(p.steps)
	if p.loop {
		end += from
	}
	for i := from; i < end; i++ {
		if at := i % len(p.steps); p.steps[at].when.MatchString(last) {
			return at, nil
		}
	}
	return 0, fmt.Errorf("the script has no turn left that follows %.200q", last)
}

func (s step) answer(req Request, seen Seen) (answer, error) {
	var text strings.Builder
	if err := s.say.Execute(&text, seen); err != nil {
		return answer{}, fmt.Errorf("turn %d: %w", seen.Turn, err)
	}
	a := answer{text: text.String(), truncated: s.Truncated}
	for i, call := range s.Calls {
		a.calls = append(a.calls, MadeCall{ID: fmt.Sprintf("call_%d_%d", seen.Turn, i+1), Tool: req.offeredName(call.Tool), Arguments: s.arguments[i]})
	}
	a.usage = estimate(req, Message{Text: a.text, Calls: a.calls})
	return a, nil
}
