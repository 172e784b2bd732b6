package script

const (
	bytesPerToken    = 4
	tokensPerMessage = 4
	// Real servers cache no prefix that is shorter.
	leastCachedTokens = 1024
)

// usage counts tokens. The input includes the cached.
type usage struct{ input, cached, output int }

// estimate counts as cached all that precedes the model's latest turn, since the previous request held exactly that.
func estimate(req Request, reply Message) usage {
	u := usage{input: (len(req.System) + req.toolBytes) / bytesPerToken, output: reply.tokens()}
	for _, m := range req.Messages {
		if m.Role == RoleAssistant && req.cacheable && u.input >= leastCachedTokens {
			u.cached = u.input
		}
		u.input += m.tokens()
	}
	return u
}

func (m Message) tokens() int {
	size := len(m.Text)
	for _, call := range m.Calls {
		size += len(call.Tool) + len(call.Arguments)
	}
	return tokensPerMessage + size/bytesPerToken
}
