package model

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"gatehouse.dev/gatehouse/internal/provider"
	"gatehouse.dev/gatehouse/internal/text"
)

// Client asks one model. It is safe for concurrent use.
type Client struct {
	target   target
	protocol protocol
	http     *http.Client
	// conceded holds the concessions that the server has asked for.
	conceded atomic.Uint32
	pause    atomic.Pointer[pause]
}

// target is a Config resolved against the table of providers.
type target struct {
	Config
	provider provider.Provider
	model    string
	endpoint string
}

// protocol is one of the ways to talk to a server. The SDKs only send requests: their types encode
// a long conversation many times over, and their accumulators expect their makers' own servers.
type protocol interface {
	// body is the wire form of a request that prepare has made acceptable.
	body(req Request, without concessions) any
	post(ctx context.Context, via *exchange, body json.RawMessage) (*http.Response, error)
	newAssembler() assembler
}

// New checks the configuration. It sends nothing, and takes no setting of the SDKs from the environment.
func New(config Config) (*Client, error) {
	p, model, err := provider.Parse(config.Name)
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
	if config.MaxOutputTokens == 0 && p.Protocol == provider.Messages {
		config.MaxOutputTokens = defaultMaxTokens
	}
	if !strings.Contains(model, p.RefusedOnlyFor) {
		p.RefusedKeywords = nil
	}
	config.Patience = config.Patience.withDefaults()

	c := &Client{target: target{Config: config, provider: p, model: model, endpoint: endpoint}, http: NewHTTPClient()}
	switch p.Protocol {
	case provider.ChatCompletions:
		c.protocol = &chatProtocol{target: c.target}
	case provider.Messages:
		c.protocol = &messagesProtocol{target: c.target}
	}
	return c, nil
}

// Complete asks for the model's next turn, and retries while the server is unavailable. The error
// is an *Error, or the context's once that has ended.
func (c *Client) Complete(ctx context.Context, req Request) (Reply, error) {
	req, err := c.target.prepare(req)
	if err != nil {
		return Reply{}, &Error{Kind: BadRequest, Message: text.Line(err.Error(), maxMessageBytes)}
	}
	if p := c.pause.Load(); p != nil && time.Now().Before(p.until) {
		return Reply{}, p.cause
	}
	reply, err := c.target.Patience.retry(ctx, c.target.OnRetry, func() (Reply, *Error) { return c.attempt(ctx, req) })
	c.pause.Store(c.target.Patience.pauseAfter(err))
	return reply, err
}

// ReservedOutput is the output limit that each request carries, or zero if it carries none. Most
// servers count it against the context window.
func (c *Client) ReservedOutput() int64 { return c.target.MaxOutputTokens }

func (c *Client) attempt(ctx context.Context, req Request) (Reply, *Error) {
	key := c.key()
	if strings.ContainsFunc(key, unicode.IsControl) {
		return Reply{}, &Error{Kind: KeyRefused, Message: "the API key holds a line break or another control character; store the key alone"}
	}
	ctx, via := newExchange(ctx, c.http, key, c.target.Patience.IdleTimeout)
	defer via.close()

	resp, err := c.send(ctx, via, req)
	if err != nil {
		return Reply{}, via.explain(ctx, err)
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := readReply(resp, c.protocol.newAssembler())
	if err != nil {
		return Reply{}, via.explain(ctx, err)
	}
	if len(key) >= shortestSecret {
		reply.Text = strings.ReplaceAll(reply.Text, key, keyMark)
	}
	return reply, nil
}

// send posts the request, and again at once for each concession that the server asks for. They are
// kept for later requests only if they helped.
func (c *Client) send(ctx context.Context, via *exchange, req Request) (*http.Response, error) {
	made := concessions(c.conceded.Load())
	for {
		body, err := encode(c.protocol.body(req, made))
		if err != nil {
			return nil, &Error{Kind: BadRequest, Message: err.Error()}
		}
		resp, err := c.protocol.post(ctx, via, body)
		if err == nil {
			if before := concessions(c.conceded.Or(uint32(made))); (made &^ before).has(noEffort) {
				slog.Warn("The model works without reasoning, as its server takes tools no other way", "model", c.target.Name)
			}
			return resp, nil
		}
		more := askedFor(err, body) &^ made
		if more == 0 {
			return nil, err
		}
		made |= more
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

// key drops the newline that ends most keys stored from a file.
func (c *Client) key() string {
	if c.target.APIKey == nil {
		return ""
	}
	return strings.TrimSpace(c.target.APIKey())
}
