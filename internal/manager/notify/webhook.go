package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	_ "golang.org/x/crypto/x509roots/fallback" // the manager's image holds no certificate authorities

	"gatehouse.dev/gatehouse/internal/egress"
)

// Format is the shape of a notification.
type Format string

// The formats.
const (
	JSON  Format = "json"
	Slack Format = "slack"
)

// The keys of the Secret.
const (
	urlKey     = "url"
	signingKey = "signingKey"
)

// minKeyBytes is the least that Standard Webhooks allows.
const minKeyBytes = 24

// noRedirect refuses redirects, which would send the notification to an address that nobody configured.
func noRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Webhook sends notifications to one receiver.
type Webhook struct {
	// Dir is where the Secret is mounted. It is read at each use, so a change needs no restart.
	Dir    string
	Format Format
	// Console is the scheme and host of the console that messages link to, or empty.
	Console string
	// Cleartext allows plain HTTP to a public host.
	Cleartext bool
	// Transport sends the requests. Nil means http.DefaultTransport.
	Transport http.RoundTripper
	// Resolver tells whether a host is public. Nil is the system's.
	Resolver egress.Resolver
}

// Send makes one attempt to deliver a message. Its error never quotes the URL, which may be a credential.
func (w Webhook) Send(ctx context.Context, m Message) error {
	m = w.withLink(m)
	if w.Format == Slack {
		title, blocks := m.Data.slack()
		return w.post(ctx, m.ID, slackMessage(title, slices.Insert(blocks, 1, link(m.Link)...)))
	}
	return w.post(ctx, m.ID, m)
}

// SendDigest is Send for one Slack message that lists up to MaxDigest messages of one event.
func (w Webhook) SendDigest(ctx context.Context, messages []Message) error {
	linked := make([]Message, len(messages))
	for i, m := range messages {
		linked[i] = w.withLink(m)
	}
	return w.post(ctx, "", slackDigest(linked))
}

func (w Webhook) withLink(m Message) Message {
	if w.Console != "" {
		m.Link = w.Console + m.page
	}
	return m
}

func (w Webhook) post(ctx context.Context, id string, message any) error {
	request, err := w.request(ctx, id, message)
	if err != nil {
		return err
	}
	if !w.Cleartext {
		switch err := egress.CheckCleartext(request, cmp.Or[egress.Resolver](w.Resolver, net.DefaultResolver)); {
		case errors.Is(err, egress.ErrCleartext):
			return err
		case err != nil: // The outbound proxy might resolve the name to a public host.
			return errors.New("the receiver's name could not be resolved, so it gets no plain HTTP; check the Secret's url, or use https")
		}
	}
	response, err := (&http.Client{Transport: w.Transport, CheckRedirect: noRedirect}).Do(request)
	if err != nil {
		return unreachable(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return refusal(response)
	}
	return nil
}

func (w Webhook) request(ctx context.Context, id string, message any) (*http.Request, error) {
	address, err := w.read(urlKey)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(message)
	if err != nil {
		return nil, fmt.Errorf("encoding the notification: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil || !isWeb(request.URL) {
		return nil, errors.New("the Secret's url is not valid; write one that starts with https:// or http://")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "gatehouse")
	if w.Format == Slack {
		return request, nil
	}
	return request, w.sign(request.Header, id, body)
}

func isWeb(u *url.URL) bool { return (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" }

func (w Webhook) sign(header http.Header, id string, body []byte) error {
	encoded, err := w.read(signingKey)
	if err != nil {
		return err
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(encoded, "whsec_"))
	if err != nil || len(key) < minKeyBytes {
		return fmt.Errorf("the Secret's signingKey is not base64 of at least %d bytes; make one with: openssl rand -base64 32", minKeyBytes)
	}
	signer, err := standardwebhooks.NewWebhookRaw(key)
	if err != nil {
		return fmt.Errorf("preparing to sign: %w", err)
	}
	now := time.Now()
	signature, err := signer.Sign(id, now, body)
	if err != nil {
		return fmt.Errorf("signing the notification: %w", err)
	}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return nil
}

func (w Webhook) read(key string) (string, error) {
	value, err := os.ReadFile(filepath.Join(w.Dir, key))
	if errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("the Secret that the receiver's secretName names is missing, or has no key %s; create it in the manager's namespace", key)
	}
	if err != nil {
		return "", fmt.Errorf("reading the Secret's %s: %w", key, err)
	}
	return strings.TrimSpace(string(value)), nil
}
