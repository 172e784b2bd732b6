package model

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/version"
)

// credentials authenticate the requests of one attempt.
type credentials struct {
	key    string
	extra  http.Header
	signer Signer
	// secrets are redacted from the server's replies and errors.
	secrets []string
}

// credentials reads the key and the headers. It trims them, because a value stored from a file usually ends in a newline.
func (t target) credentials() (*credentials, *Error) {
	c := &credentials{extra: http.Header{}, signer: t.Signer}
	if t.APIKey != nil {
		c.key = strings.TrimSpace(t.APIKey())
		c.secrets = append(c.secrets, c.key)
	}
	if strings.ContainsFunc(c.key, unicode.IsControl) {
		return nil, &Error{Kind: KeyRefused, Message: "the API key holds a line break or another control character; store the key alone"}
	}
	for _, header := range t.Headers {
		value := strings.TrimSpace(header.Value())
		if value == "" || strings.ContainsFunc(value, unicode.IsControl) {
			return nil, &Error{Kind: KeyRefused, Message: fmt.Sprintf(
				"the value of the header %s is empty, or holds a line break or another control character; store the value alone", header.Name)}
		}
		c.extra.Set(header.Name, value)
		if header.Secret {
			c.secrets = append(c.secrets, value)
		}
	}
	return c, nil
}

// header returns the HTTP headers of a request to the target.
func (t target) header(c *credentials, applied workarounds) http.Header {
	header := http.Header{"User-Agent": {"gatehouse/" + version.String()}}
	for name, values := range c.extra {
		header[name] = values
	}
	if t.provider.API == provider.Messages && t.provider.Name != provider.Vertex {
		header.Set("Anthropic-Version", messagesVersion)
	}
	names := t.provider.KeyHeaders(t.BaseURL)
	name := names[0]
	if applied.has(otherKeyHeader) {
		name = names[len(names)-1]
	}
	switch {
	case c.key == "":
	case name == provider.BearerHeader:
		header.Set(name, "Bearer "+c.key)
	default:
		header.Set(name, c.key)
	}
	return header
}

// sign passes the request to the signer, if there is one.
func (c *credentials) sign(req *http.Request, body []byte) error {
	if c.signer == nil {
		return nil
	}
	used, err := c.signer.Sign(req, body)
	c.secrets = append(c.secrets, used...)
	return err
}

func (c *credentials) hasSecret() bool {
	return slices.ContainsFunc(c.secrets, func(secret string) bool { return secret != "" })
}

// redactReply replaces whole secrets in a reply. It skips short secrets, which may be ordinary words.
func (c *credentials) redactReply(reply string) string {
	for _, secret := range c.secrets {
		if len(secret) >= minSecretLength {
			reply = strings.ReplaceAll(reply, secret, redactedKey)
		}
	}
	return reply
}

// redact removes every trace of the secrets from an error's message.
func (c *credentials) redact(message string) string {
	for _, secret := range c.secrets {
		message = redact(message, secret)
	}
	return message
}
