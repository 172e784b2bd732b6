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
	// workarounds holds the workarounds that this server has needed so far.
	workarounds atomic.Uint32
	cooldown    atomic.Pointer[cooldown]
	// server is nil until the server has been probed.
	server atomic.Pointer[serverInfo]
	// reportedSource is the source that ProbeWindow last returned.
	reportedSource atomic.Value
}

// target is a Config resolved against the table of providers.
type target struct {
	Config
	provider provider.Provider
	model    string
	endpoint string
}

// protocol is one of the three APIs. The vendors' SDKs are not used: their types encode a long conversation many times over,
// and their stream accumulators work only with the vendors' own servers.
type protocol interface {
	// body returns the wire form of a request that has been through prepare.
	body(req Request, applied workarounds) any
	newAssembler() assembler
}

// New checks the configuration. It sends nothing, and takes no key or address from the environment.
func New(config Config) (*Client, error) {
	p, model, err := provider.Parse(config.Name)
	if err != nil {
		return nil, fmt.Errorf("choosing the model: %w", err)
	}
	p, err = p.For(model, config.API, config.BaseURL)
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
	config.Retry = config.Retry.withDefaults()
	return &Client{target: target{Config: config, provider: p, model: model, endpoint: endpoint}, http: NewHTTPClient(), resolver: net.DefaultResolver}, nil
}

// protocol returns the implementation of the target's API. A limit of zero means no output limit.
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

// Complete asks for the model's next turn, and retries while the server is unavailable. It returns an *Error, or the
// context's error once the context has ended.
func (c *Client) Complete(ctx context.Context, req Request) (Reply, error) {
	req, err := c.target.prepare(req)
	if err != nil {
		return Reply{}, &Error{Kind: BadRequest, Message: text.Line(err.Error(), maxMessageBytes)}
	}
	var reply Reply
	err = c.withRetries(ctx, func(ctx context.Context, att *attempt) (err error) {
		reply, err = c.complete(ctx, att, req)
		return err
	})
	return reply, err
}

// withRetries calls try until it succeeds or fails for good. Each attempt reads the credentials again.
func (c *Client) withRetries(ctx context.Context, try func(context.Context, *attempt) error) error {
	if p := c.cooldown.Load(); p != nil && time.Now().Before(p.until) {
		return p.cause
	}
	err := c.target.Retry.do(ctx, c.target.OnRetry, func() *Error {
		credentials, failure := c.target.credentials()
		if failure != nil {
			return failure
		}
		ctx, att := c.newAttempt(ctx, credentials)
		defer att.close()
		if err := try(ctx, att); err != nil {
			return att.toError(ctx, err)
		}
		return nil
	})
	c.cooldown.Store(c.target.Retry.cooldownAfter(err))
	return err
}

func (c *Client) complete(ctx context.Context, att *attempt, req Request) (Reply, error) {
	if c.serverInfo().provisional {
		if err := c.probeServers(ctx, att); err != nil {
			return Reply{}, err
		}
	}
	limit := c.ReservedOutput(req.Window)
	server := c.serverInfo()
	if server.truncatesSilently {
		var err error
		if limit, err = c.ollamaOutputLimit(ctx, att, req, limit); err != nil {
			return Reply{}, err
		}
	}
	resp, wire, err := c.send(ctx, att, req, limit)
	if err != nil {
		return Reply{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := readReply(resp, wire.newAssembler())
	if err != nil {
		return Reply{}, err
	}
	if server.provisional {
		// The server works, so its answers to the queries above are final.
		server.provisional = false
		c.server.Store(&server)
	}
	reply.Text = att.credentials.redactReply(reply.Text)
	if reply.Reasoning != nil {
		reply.Reasoning = json.RawMessage(att.credentials.redactReply(string(reply.Reasoning)))
	}
	return server.checkReply(reply)
}

// send posts the request. If a workaround fits the server's error, send applies the workaround and posts again at once.
// Later requests keep the workarounds only if this one succeeds.
func (c *Client) send(ctx context.Context, att *attempt, req Request, limit int64) (*http.Response, protocol, error) {
	applied := workarounds(c.workarounds.Load())
	var firstKeyError error
	for {
		wire := c.target.protocol(c.target.outputLimit(limit, applied))
		body, err := encode(wire.body(req, applied))
		if err != nil {
			return nil, nil, &Error{Kind: BadRequest, Message: err.Error()}
		}
		resp, err := att.do(ctx, http.MethodPost, c.target.endpoint+c.target.provider.RequestPath(c.target.model), c.target.header(att.credentials, applied), body)
		if err == nil {
			c.rememberWorkarounds(applied)
			return resp, wire, nil
		}
		if isKind(err, KeyRefused) && firstKeyError != nil {
			// The first error is more useful, because it is about the header that the server most likely reads.
			return nil, nil, firstKeyError
		}
		more := c.target.workaroundsFor(err, body, att.credentials) &^ applied
		if more == 0 {
			return nil, nil, err
		}
		if more.has(otherKeyHeader) {
			firstKeyError = err
		}
		applied |= more
	}
}

// rememberWorkarounds saves workarounds for later requests, and logs the new ones that change how the model reasons.
func (c *Client) rememberWorkarounds(applied workarounds) {
	added := applied &^ workarounds(c.workarounds.Or(uint32(applied)))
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

// encode returns JSON in which <, > and & are not escaped, because source code is full of them.
func encode(value any) (json.RawMessage, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("encoding the request: %w", err)
	}
	return encoded.Bytes(), nil
}

// wireName returns the model's name in the form that the server expects.
func (t target) wireName() string {
	if t.provider.Name == provider.Vertex && !strings.Contains(t.model, "/") {
		return "google/" + t.model
	}
	return t.model
}
