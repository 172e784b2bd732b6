package model

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// Forwarded is a reply in two forms, which say the same. Neither holds a secret.
type Forwarded struct {
	Reply Reply
	// Body is the reply as its API sends it without streaming.
	Body json.RawMessage
}

// ModelName returns the model's name without its provider.
func (c *Client) ModelName() string { return c.target.model }

// QualifiedName joins a tool's name to its namespace, which may be empty.
func QualifiedName(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return strings.TrimSuffix(namespace, "__") + "__" + name
}

// Forward sends a request that another program wrote for the messages or the Responses API, given as its top-level fields.
// The caller must have checked them. Forward sets the model, and always asks for a stream, because a long silence would
// count as an outage. It retries and fails as Complete does.
func (c *Client) Forward(ctx context.Context, fields map[string]json.RawMessage, betas []string) (Forwarded, error) {
	if c.target.provider.API == provider.Chat {
		return Forwarded{}, &Error{Kind: BadRequest, Message: "a harness cannot use chat completions; set the model's api"}
	}
	body, err := c.target.forwardBody(fields)
	if err != nil {
		return Forwarded{}, &Error{Kind: BadRequest, Message: err.Error()}
	}
	limit := gjson.ParseBytes(fields["max_output_tokens"]).Int()
	var forwarded Forwarded
	err = c.withRetries(ctx, func(ctx context.Context, att *attempt) error {
		resp, err := c.post(ctx, att, body, betas)
		if err != nil {
			return err
		}
		defer func() { _ = resp.Body.Close() }()
		into := c.target.newRecorder(limit)
		reply, err := readReply(resp, into)
		if err != nil {
			return err
		}
		forwarded, err = att.credentials.redactForwarded(reply, into.body())
		return err
	})
	return forwarded, err
}

func (t target) forwardBody(fields map[string]json.RawMessage) (json.RawMessage, error) {
	body := map[string]json.RawMessage{}
	maps.Copy(body, fields)
	body["model"], body["stream"] = json.RawMessage(quote(t.model)), json.RawMessage("true")
	if t.provider.Name == provider.Vertex { // Vertex takes the model's name from the URL.
		delete(body, "model")
		body["anthropic_version"] = json.RawMessage(quote(vertexVersion))
	}
	return encode(body)
}

// post sends a finished body. Of the workarounds, only the one that leaves the body alone applies.
func (c *Client) post(ctx context.Context, att *attempt, body []byte, betas []string) (*http.Response, error) {
	try := func(applied workarounds) (*http.Response, error) {
		header := c.target.header(att.credentials, applied)
		if len(betas) > 0 {
			header.Set("Anthropic-Beta", strings.Join(append(header.Values("Anthropic-Beta"), betas...), ","))
		}
		return att.do(ctx, http.MethodPost, c.target.endpoint+c.target.provider.RequestPath(c.target.model), header, body)
	}
	applied := workarounds(c.workarounds.Load())
	resp, firstError := try(applied)
	if firstError == nil || applied.has(otherKeyHeader) || !c.target.workaroundsFor(firstError, nil, att.credentials).has(otherKeyHeader) {
		return resp, firstError
	}
	resp, err := try(applied | otherKeyHeader)
	if isKind(err, KeyRefused) {
		return nil, firstError
	}
	if err == nil {
		c.rememberWorkarounds(otherKeyHeader)
	}
	return resp, err
}

// redactForwarded works on the assembled reply, so that it also finds a secret that the stream had split.
func (c *credentials) redactForwarded(reply Reply, body string) (Forwarded, error) {
	spellings := &credentials{}
	for _, secret := range c.secrets {
		quoted := strings.TrimSuffix(quote(secret)[1:], `"`)
		spellings.secrets = append(spellings.secrets, secret, quoted, strings.ReplaceAll(secret, "/", `\/`))
	}
	reply.Text = spellings.redactReply(reply.Text)
	for i, call := range reply.Calls {
		reply.Calls[i].Arguments = spellings.redactReply(call.Arguments)
	}
	if reply.Reasoning != nil {
		reply.Reasoning = json.RawMessage(spellings.redactReply(string(reply.Reasoning)))
	}
	oneLine, err := encode(json.RawMessage(spellings.redactReply(body)))
	if err != nil {
		return Forwarded{}, &Error{Kind: BadRequest, Message: fmt.Sprintf("the reply cannot be passed on: %v", err)}
	}
	return Forwarded{Reply: reply, Body: oneLine[:len(oneLine)-1]}, nil
}
