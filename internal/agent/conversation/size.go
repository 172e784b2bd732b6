package conversation

import (
	"gatehouse.dev/gatehouse/internal/agent/model"
)

const (
	// bytesPerToken is low for prose, and about right for code, JSON and scripts other than Latin.
	bytesPerToken = 3
	// overhead is the number of tokens that a message, a call or a tool takes besides its texts.
	overhead = 8
	// minScale bounds how far a low count is trusted, as some servers do not count cached tokens.
	minScale = 0.7
	// minRoom is the room that the turns get even if the prompt leaves less. The server may then refuse the request.
	minRoom = 400
)

// Frame is the fixed part of a request, and the context window that the whole request must fit.
type Frame struct {
	System string
	Tools  []model.Tool
	// Window is the model's configured context window, in tokens.
	Window int64
	// Reply is the number of tokens that a request reserves for the reply, or 0.
	Reply int64
}

// limit returns how many tokens a request may have.
func (f Frame) limit() int64 {
	switch {
	case f.Reply == 0:
		return f.Window - min(f.Window/8, 16384)
	case f.Reply > f.Window/2: // Reply is a default that was meant for a larger window.
		return f.Window - f.Window/4
	default:
		return f.Window - f.Reply - f.Window/32 // The margin allows for a wrong estimate.
	}
}

func (f Frame) tokens() int64 {
	sum := estimate(len(f.System))
	for _, t := range f.Tools {
		sum += estimate(len(t.Name) + len(t.Description) + len(t.Parameters))
	}
	return sum
}

func estimate(bytes int) int64 { return overhead + int64(bytes/bytesPerToken) }

func tokens(messages []message) (sum int64) {
	for _, m := range messages {
		sum += estimate(len(m.Text) + len(m.Reasoning))
		for _, call := range m.Calls {
			sum += estimate(len(call.Name) + len(call.Arguments) + len(call.Extra))
		}
	}
	return sum
}

func (h history) tokens() int64 {
	return h.promptTokens() + estimate(len(h.summary)) + tokens(h.messages)
}

// calibration corrects estimates, using the latest request whose tokens the server counted.
type calibration struct {
	reported int64
	// estimated is the estimate for the history of that request.
	estimated int64
}

// scale returns the ratio of the server's count to the estimate.
func (c calibration) scale(f Frame) float64 {
	if c.reported == 0 {
		return 1
	}
	return max(minScale, float64(c.reported)/float64(f.tokens()+c.estimated))
}

// size returns a request's tokens: the server's count for the old part, and a cautious estimate for the new part.
func (c calibration) size(f Frame, h history) int64 {
	now, scale := h.tokens(), c.scale(f)
	known := min(now, c.estimated)
	return int64(scale*float64(f.tokens()+known) + max(scale, 1)*float64(now-known))
}

// room returns how many estimated tokens the summary and the turns may have.
func (c calibration) room(f Frame, h history) int64 {
	return max(minRoom, int64(float64(f.limit())/c.scale(f))-f.tokens()-h.promptTokens())
}
