package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// serverFacts are what a server has said of itself. They are zero for one that cannot tell.
type serverFacts struct {
	window int64
	// source says where the window is from, for people.
	source string
	// cutsSilently says that the server drops a part of a request that is too long, and answers the rest.
	cutsSilently bool
	// provisional says that the server was failing, or refused the key, when it was asked.
	provisional bool
}

func (c *Client) facts() serverFacts {
	return *cmp.Or(c.server.Load(), &serverFacts{})
}

// Window is the model's context window: the server's or the configured one, whichever is smaller.
// It is zero if neither is known.
func (c *Client) Window() int64 {
	served, configured := c.facts().window, c.target.ContextWindow
	return min(cmp.Or(served, configured), cmp.Or(configured, served))
}

// LearnWindow asks a server that people run themselves for its window. It says where Window is from, if
// the server had a say and that is news. Its errors and retries are those of Complete.
func (c *Client) LearnWindow(ctx context.Context) (source string, err error) {
	if c.server.Load() == nil && len(c.target.provider.ServersAt(c.target.BaseURL)) > 0 {
		if err := c.withRetries(ctx, c.askServers); err != nil {
			return "", err
		}
	}
	if source = c.facts().source; c.announced.Swap(source) == source {
		return "", nil
	}
	return source, nil
}

func (c *Client) askServers(ctx context.Context, via *exchange) (err error) {
	var facts serverFacts
	for _, server := range c.target.provider.ServersAt(c.target.BaseURL) {
		if facts, err = c.askServer(ctx, via, server); err != nil {
			return err
		}
		if facts.window > 0 {
			break
		}
	}
	facts.provisional = via.troubled
	c.server.Store(&facts)
	return nil
}

func (c *Client) askServer(ctx context.Context, via *exchange, server provider.Server) (serverFacts, error) {
	if server == provider.Ollama {
		return c.askOllama(ctx, via)
	}
	var path, field string
	switch byID := "data.#(id==" + quote(c.target.model) + ")."; server {
	case provider.LlamaCpp:
		path, field = "/props?model="+url.QueryEscape(c.target.model), "default_generation_settings.n_ctx"
	case provider.LMStudio:
		path, field = "/api/v0/models", byID+"loaded_context_length"
	default:
		path, field = "/v1/models", byID+"max_model_len"
	}
	answer, err := c.query(ctx, via, path, nil)
	if window := answer.Get(field).Int(); window > 0 {
		return serverFacts{window: window, source: fmt.Sprintf("The server (%s) takes %d tokens.", server, window)}, nil
	}
	return serverFacts{}, c.unlessItCannotTell(via, err)
}

// unlessItCannotTell drops the error of a question that the server does not know or allow. A server
// that is starting is waited for, but one that was only guessed at may answer anything.
func (c *Client) unlessItCannotTell(via *exchange, err error) error {
	failure, answered := errors.AsType[*Error](err)
	if answered && via.status != 0 && (failure.Kind != Unavailable || c.target.provider.Server == "") {
		return nil
	}
	return err
}

// query asks a server's own API, which is beside its /v1. A nil body makes it a GET.
func (c *Client) query(ctx context.Context, via *exchange, path string, body any) (gjson.Result, error) {
	method, encoded := http.MethodGet, []byte(nil)
	if body != nil {
		var err error
		if encoded, err = encode(body); err != nil {
			return gjson.Result{}, err
		}
		method = http.MethodPost
	}
	header := c.target.header(via.credentials, concessions(c.conceded.Load()))
	resp, err := via.do(ctx, method, strings.TrimSuffix(c.target.endpoint, "/v1")+path, header, encoded)
	if err != nil {
		return gjson.Result{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	answer, err := io.ReadAll(resp.Body)
	return gjson.ParseBytes(answer), err
}

// check holds a reply to the server's window. One that filled the window was cut there, whatever the
// server says, and one that needed more was written without the start of the conversation.
func (f serverFacts) check(reply Reply) (Reply, error) {
	used := reply.Usage.InputTokens + reply.Usage.OutputTokens
	if f.cutsSilently && used > f.window {
		return Reply{}, ollamaOverflow(f.window)
	}
	reply.Truncated = reply.Truncated || f.window > 0 && used == f.window
	return reply, nil
}
