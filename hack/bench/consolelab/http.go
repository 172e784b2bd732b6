package consolelab

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var continueToken = regexp.MustCompile(`"metadata":\{"continue":"([^"]*)"`)

// ListPage reads 500 objects from the API server, and returns the token of the next page. It does not decode them.
func (l *Lab) ListPage(ctx context.Context, resource, fields, token string) (next string, err error) {
	query := url.Values{"limit": {"500"}, "fieldSelector": {fields}, "continue": {token}}
	body, err := read(ctx, l.api, http.MethodGet, l.host+"/apis/"+v1alpha1.GroupVersion.String()+"/"+resource+"?"+query.Encode(), nil)
	if err != nil {
		return "", err
	}
	// The list's metadata comes after its items.
	match := continueToken.FindSubmatch(body[max(len(body)-1000, 0):])
	if match == nil {
		return "", fmt.Errorf("the list of %s does not end with its metadata", resource)
	}
	return string(match[1]), nil
}

// Browser is one session of the person's. It reads pages, and does not lay them out.
type Browser struct {
	origin string
	http   *http.Client
}

// SignIn starts a session for which nothing has been read yet.
func (l *Lab) SignIn(ctx context.Context) (*Browser, error) {
	jar, err := cookiejar.New(nil)
	if err != nil {
		return nil, err
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	b := &Browser{l.console.URL, &http.Client{Jar: jar, CheckRedirect: stay}}
	_, err = read(ctx, b.http, http.MethodGet, l.signIn.Link(), nil)
	return b, err
}

// SignOut ends the session, with its watches.
func (b *Browser) SignOut(ctx context.Context) error {
	_, err := read(ctx, b.http, http.MethodPost, b.origin+"/signout", http.Header{"Origin": {b.origin}})
	return err
}

// Get returns a page, which must hold some text.
func (b *Browser) Get(ctx context.Context, path, wanted string) ([]byte, error) {
	page, err := read(ctx, b.http, http.MethodGet, b.origin+path, nil)
	if err == nil && !bytes.Contains(page, []byte(wanted)) {
		return nil, fmt.Errorf("the page %s lacks %q", path, wanted)
	}
	return page, err
}

// Follow does what a live page's script does: it reads the page after each event of its stream, until done is true.
func (b *Browser) Follow(ctx context.Context, path string, done func(page []byte) bool) error {
	stream, err := open(ctx, b.http, http.MethodGet, b.origin+path, http.Header{"Accept": {"text/event-stream"}})
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	lines := bufio.NewScanner(stream)
	for lines.Scan() {
		if !bytes.HasPrefix(lines.Bytes(), []byte("data:")) {
			continue
		}
		page, err := read(ctx, b.http, http.MethodGet, b.origin+path, http.Header{"Gatehouse-Refresh": {"1"}})
		if err != nil || done(page) {
			return err
		}
	}
	return errors.Join(fmt.Errorf("the stream of %s has ended", path), lines.Err())
}

// IsWhole reports whether a list's page was made from the whole list.
func IsWhole(page []byte) bool { return !bytes.Contains(page, []byte(`id="loading"`)) }

func read(ctx context.Context, c *http.Client, method, address string, header http.Header) ([]byte, error) {
	body, err := open(ctx, c, method, address, header)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return io.ReadAll(body)
}

func open(ctx context.Context, c *http.Client, method, address string, header http.Header) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	response, err := c.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		_ = response.Body.Close()
		return nil, fmt.Errorf("%s answered %s", request.URL.Path, response.Status)
	}
	return response.Body, nil
}
