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

// serverInfo is what a self-hosted server has reported about itself. It is zero if the server reported nothing.
type serverInfo struct {
	window int64
	// source is a sentence that tells the user where the window came from.
	source string
	// truncatesSilently is set if the server drops part of an oversized request, and reports no error.
	truncatesSilently bool
	// provisional is set if the server was failing, or refused the key, during the probe. The next request probes again.
	provisional bool
}

func (c *Client) serverInfo() serverInfo {
	return *cmp.Or(c.server.Load(), &serverInfo{})
}

// Window returns the model's context window: the smaller of the server's value and the configured one. It returns zero if
// neither is known.
func (c *Client) Window() int64 {
	served, configured := c.serverInfo().window, c.target.ContextWindow
	return min(cmp.Or(served, configured), cmp.Or(configured, served))
}

// ProbeWindow asks a self-hosted server for its context window. It returns a sentence that says where the window came from,
// or "" if the server gave none or the sentence has not changed. It fails and retries as Complete does.
func (c *Client) ProbeWindow(ctx context.Context) (source string, err error) {
	if c.server.Load() == nil && len(c.target.provider.ServersAt(c.target.BaseURL)) > 0 {
		if err := c.withRetries(ctx, c.probeServers); err != nil {
			return "", err
		}
	}
	source = c.serverInfo().source
	previous := c.reportedSource.Swap(source)
	if previous == source {
		return "", nil
	}
	return source, nil
}

func (c *Client) probeServers(ctx context.Context, att *attempt) (err error) {
	var info serverInfo
	for _, server := range c.target.provider.ServersAt(c.target.BaseURL) {
		if info, err = c.probeServer(ctx, att, server); err != nil {
			return err
		}
		if info.window > 0 {
			break
		}
	}
	info.provisional = att.serverFailed
	c.server.Store(&info)
	return nil
}

func (c *Client) probeServer(ctx context.Context, att *attempt, server provider.Server) (serverInfo, error) {
	if server == provider.Ollama {
		return c.probeOllama(ctx, att)
	}
	var path, field string
	byID := "data.#(id==" + quote(c.target.model) + ")."
	switch server {
	case provider.LlamaCpp:
		path, field = "/props?model="+url.QueryEscape(c.target.model), "default_generation_settings.n_ctx"
	case provider.LMStudio:
		path, field = "/api/v0/models", byID+"loaded_context_length"
	default:
		path, field = "/v1/models", byID+"max_model_len"
	}
	answer, err := c.query(ctx, att, path, nil)
	if window := answer.Get(field).Int(); window > 0 {
		return serverInfo{window: window, source: fmt.Sprintf("The server (%s) takes %d tokens.", server, window)}, nil
	}
	return serverInfo{}, c.ignoreUnsupported(att, err)
}

// ignoreUnsupported returns nil if the server answered that it does not know or allow a query. It keeps an Unavailable
// error, so that the client waits for a server that is starting, but only if the provider names the server's program: an
// unknown program may answer a query with any status.
func (c *Client) ignoreUnsupported(att *attempt, err error) error {
	failure, answered := errors.AsType[*Error](err)
	if answered && att.status != 0 && (failure.Kind != Unavailable || c.target.provider.Server == "") {
		return nil
	}
	return err
}

// query calls the server's native API, whose paths are beside /v1. A nil body makes the request a GET.
func (c *Client) query(ctx context.Context, att *attempt, path string, body any) (gjson.Result, error) {
	method, encoded := http.MethodGet, []byte(nil)
	if body != nil {
		var err error
		if encoded, err = encode(body); err != nil {
			return gjson.Result{}, err
		}
		method = http.MethodPost
	}
	header := c.target.header(att.credentials, workarounds(c.workarounds.Load()))
	resp, err := att.do(ctx, method, strings.TrimSuffix(c.target.endpoint, "/v1")+path, header, encoded)
	if err != nil {
		return gjson.Result{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	answer, err := io.ReadAll(resp.Body)
	return gjson.ParseBytes(answer), err
}

// checkReply compares a reply's usage with the server's window. A reply that exactly fills the window was truncated,
// whatever its finish reason. A reply that exceeds the window was written without the start of the conversation.
func (s serverInfo) checkReply(reply Reply) (Reply, error) {
	used := reply.Usage.InputTokens + reply.Usage.OutputTokens
	if s.truncatesSilently && used > s.window {
		return Reply{}, ollamaOverflow(s.window)
	}
	reply.Truncated = reply.Truncated || s.window > 0 && used == s.window
	return reply, nil
}
