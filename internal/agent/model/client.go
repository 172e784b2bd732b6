package model

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/text"
)

// Client asks one model. It is safe for concurrent use.
type Client struct {
	target   target
	http     *http.Client
	resolver egress.Resolver
	// conceded holds the concessions that the server has asked for.
	conceded atomic.Uint32
	pause    atomic.Pointer[pause]
	// server is nil until the server has been asked what it is.
	server atomic.Pointer[serverFacts]
	// announced is the source that LearnWindow last returned.
	announced atomic.Value
}

// target is a Config resolved against the table of providers.
type target struct {
	Config
	provider provider.Provider
	model    string
	endpoint string
}

// protocol is one of the APIs. The makers' SDKs are not used: their types encode a long conversation
// many times over, and their accumulators expect their makers' own servers.
type protocol interface {
	// body is the wire form of a request that prepare has made acceptable.
	body(req Request, made concessions) any
	newAssembler() assembler
}

// New checks the configuration. It sends nothing, and takes no key or address from the environment.
func New(config Config) (*Client, error) {
	p, model, err := provider.Parse(config.Name)
	if err == nil {
		p, err = p.For(model, config.API, config.BaseURL)
	}
	if err != nil {
		return nil, fmt.Errorf("choosing the model: %w", err)
	}
	endpoint, err := p.Endpoint(config.BaseURL)
	if err != nil {
		return nil, fmt.Errorf("locating the model %s: %w", config.Name, err)
	}
	if config.MaxOutputTokens < 0 {
		return nil, fmt.Errorf("maxOutputTokens is %d; make it positive or leave it out", config.MaxOutputTokens)
	}
	config.Patience = config.Patience.withDefaults()
	return &Client{target: target{Config: config, provider: p, model: model, endpoint: endpoint}, http: NewHTTPClient(), resolver: net.DefaultResolver}, nil
}

// protocol speaks the target's API, with an output limit that is zero for none.
func (t target) protocol(limit int64) protocol {
	switch t.provider.API {
	case provider.Responses:
		return &responsesProtocol{target: t, limit: limit}
	case provider.Messages:
		return &messagesProtocol{target: t, limit: limit}
	default:
		return &chatProtocol{target: t, limit: limit}
	}
}

// Complete asks for the model's next turn, and retries while the server is unavailable. The error
// is an *Error, or the context's once that has ended.
func (c *Client) Complete(ctx context.Context, req Request) (Reply, error) {
	req, err := c.target.prepare(req)
	if err != nil {
		return Reply{}, &Error{Kind: BadRequest, Message: text.Line(err.Error(), maxMessageBytes)}
	}
	var reply Reply
	err = c.withRetries(ctx, func(ctx context.Context, via *exchange) (err error) {
		reply, err = c.complete(ctx, via, req)
		return err
	})
	return reply, err
}

// withRetries gives each attempt an exchange of its own, with the credentials as they are then.
func (c *Client) withRetries(ctx context.Context, attempt func(context.Context, *exchange) error) error {
	if p := c.pause.Load(); p != nil && time.Now().Before(p.until) {
		return p.cause
	}
	err := c.target.Patience.retry(ctx, c.target.OnRetry, func() *Error {
		credentials, failure := c.target.credentials()
		if failure != nil {
			return failure
		}
		ctx, via := c.newExchange(ctx, credentials)
		defer via.close()
		if err := attempt(ctx, via); err != nil {
			return via.explain(ctx, err)
		}
		return nil
	})
	c.pause.Store(c.target.Patience.pauseAfter(err))
	return err
}

func (c *Client) complete(ctx context.Context, via *exchange, req Request) (Reply, error) {
	if c.facts().provisional {
		if err := c.askServers(ctx, via); err != nil {
			return Reply{}, err
		}
	}
	limit := c.ReservedOutput(req.Window)
	server := c.facts()
	if server.cutsSilently {
		var err error
		if limit, err = c.roomInOllama(ctx, via, req, limit); err != nil {
			return Reply{}, err
		}
	}
	resp, wire, err := c.send(ctx, via, req, limit)
	if err != nil {
		return Reply{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := readReply(resp, wire.newAssembler())
	if err != nil {
		return Reply{}, err
	}
	if server.provisional { // It works, so it has just said all that it will.
		server.provisional = false
		c.server.Store(&server)
	}
	reply.Text = via.credentials.hideIn(reply.Text)
	if reply.Reasoning != nil {
		reply.Reasoning = json.RawMessage(via.credentials.hideIn(string(reply.Reasoning)))
	}
	return server.check(reply)
}

// send posts the request, and again at once for each concession that the server asks for. They are
// kept for later requests only if they helped.
func (c *Client) send(ctx context.Context, via *exchange, req Request, limit int64) (*http.Response, protocol, error) {
	made := concessions(c.conceded.Load())
	var keyRefusal error
	for {
		wire := c.target.protocol(c.target.concededLimit(limit, made))
		body, err := encode(wire.body(req, made))
		if err != nil {
			return nil, nil, &Error{Kind: BadRequest, Message: err.Error()}
		}
		resp, err := via.do(ctx, http.MethodPost, c.target.endpoint+c.target.provider.RequestPath(c.target.model), c.target.header(via.credentials, made), body)
		if err == nil {
			c.keep(made)
			return resp, wire, nil
		}
		if isKind(err, KeyRefused) && keyRefusal != nil {
			return nil, nil, keyRefusal // the likelier header has the more telling answer
		}
		more := c.target.askedFor(err, body, via.credentials) &^ made
		if more == 0 {
			return nil, nil, err
		}
		if more.has(otherKeyHeader) {
			keyRefusal = err
		}
		made |= more
	}
}

// keep remembers concessions that helped, and logs the new ones that make the model worse.
func (c *Client) keep(made concessions) {
	added := made &^ concessions(c.conceded.Or(uint32(made)))
	if added.has(noEffort) {
		slog.Warn("The model works without reasoning, as its server takes tools no other way; set api: responses", "model", c.target.Name)
	}
	if added.has(thinkingBudget) {
		slog.Info("The reasoning effort is sent as a budget of tokens, as the model knows no efforts", "model", c.target.Name)
	}
	if added.has(noReasoning) {
		slog.Warn("The model is not given its earlier reasoning, as its server does not take it", "model", c.target.Name)
	}
}

// encode leaves <, > and & as they are, since code is full of them.
func encode(value any) (json.RawMessage, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("encoding the request: %w", err)
	}
	return encoded.Bytes(), nil
}

// wireName is the model's name as its server wants it.
func (t target) wireName() string {
	if t.provider.Name == provider.Vertex && !strings.Contains(t.model, "/") {
		return "google/" + t.model
	}
	return t.model
}
