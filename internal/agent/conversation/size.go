package conversation

import (
	"gatehouse.dev/gatehouse/internal/agent/model"
)

const (
	// bytesPerToken is low for prose, and about right for code, JSON and scripts other than Latin.
	bytesPerToken = 3
	// framing is the tokens that a message, a call or a tool takes besides its texts.
	framing = 8
	// leastScale distrusts a low count: some servers leave out what they had cached.
	leastScale = 0.7
	// leastRoom is given to the turns however little the prompt leaves, and the server has the last word.
	leastRoom = 400
)

// Frame is what the messages of a request must fit into, and beside.
type Frame struct {
	System string
	Tools  []model.Tool
	// Window is the model's configured context window, in tokens.
	Window int64
	// Reply is the tokens that a request reserves for the reply, or 0.
	Reply int64
}

// limit is the tokens that a request may have.
func (f Frame) limit() int64 {
	switch {
	case f.Reply == 0:
		return f.Window - min(f.Window/8, 16384)
	case f.Reply > f.Window/2: // a default that was not meant for so small a window
		return f.Window - f.Window/4
	default:
		return f.Window - f.Reply - f.Window/32 // an estimate can be off
	}
}

func (f Frame) tokens() int64 {
	sum := estimate(len(f.System))
	for _, t := range f.Tools {
		sum += estimate(len(t.Name) + len(t.Description) + len(t.Parameters))
	}
	return sum
}

func estimate(bytes int) int64 { return framing + int64(bytes/bytesPerToken) }

func tokens(messages []message) (sum int64) {
	for _, m := range messages {
		sum += estimate(len(m.Text) + len(m.Reasoning))
		for _, call := range m.Calls {
			sum += estimate(len(call.Name) + len(call.Arguments) + len(call.Extra))
		}
	}
	return sum
}

func (w window) tokens() int64 {
	return estimate(len(w.opening())) + estimate(len(w.digest)) + tokens(w.messages)
}

// gauge corrects estimates by the latest request whose tokens the server reported.
type gauge struct {
	reported int64
	// estimated is what the window was then taken to have.
	estimated int64
}

// scale is the server's tokens for each estimated one.
func (g gauge) scale(f Frame) float64 {
	if g.reported == 0 {
		return 1
	}
	return max(leastScale, float64(g.reported)/float64(f.tokens()+g.estimated))
}

// size is the tokens of a request: what the server has counted, and a cautious guess at what is new.
func (g gauge) size(f Frame, w window) int64 {
	now, scale := w.tokens(), g.scale(f)
	known := min(now, g.estimated)
	return int64(scale*float64(f.tokens()+known) + max(scale, 1)*float64(now-known))
}

// room is the estimated tokens that the digest and the turns may have.
func (g gauge) room(f Frame, w window) int64 {
	return max(leastRoom, int64(float64(f.limit())/g.scale(f))-f.tokens()-estimate(len(w.opening())))
}
