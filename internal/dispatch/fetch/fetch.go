// Package fetch gets a URL and turns what it finds into text for a model.
package fetch

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

const (
	maxDownload  = 2 << 20 // before and after decompression
	maxText      = 2 << 20 // of the text of an HTML page, which grows when its links are made absolute
	maxURL       = 8 << 10
	maxRedirects = 5
	timeout      = 30 * time.Second

	cutNote = "\n\n[Cut: the rest is not shown.]"
)

// URL gets rawURL through transport, which must check the host of each request, including redirects. The text has the
// status, the final URL and then the content. It is valid UTF-8, made from at most 2 MiB of the body. An HTTP error status
// is reported in the text, not as an error.
func URL(ctx context.Context, transport http.RoundTripper, rawURL string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it took more than %s", timeout))
	defer cancel()
	response, err := get(ctx, transport, rawURL)
	if err != nil {
		return "", fmt.Errorf("fetching the URL: %w", withoutURL(ctx, err))
	}
	defer func() { _ = response.Body.Close() }()
	data, cut, err := download(response)
	if err != nil {
		return "", fmt.Errorf("reading the response: %w", withoutURL(ctx, err))
	}
	final := response.Request.URL
	text := fmt.Sprintf("Status: %d %s\nURL: %s\n\n%s", response.StatusCode, http.StatusText(response.StatusCode), final,
		bodyText(ctx, data, cut, response.Header.Get("Content-Type"), final))
	if ctx.Err() != nil {
		return "", fmt.Errorf("reading the page: %w", withoutURL(ctx, ctx.Err()))
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD"), nil
}

// withoutURL strips the URL from an error, because the URL may hold a password.
func withoutURL(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

func get(ctx context.Context, transport http.RoundTripper, rawURL string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, rawURL, nil)
	if err != nil {
		return nil, err
	}
	if err := checkURL(request.URL); err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "Gatehouse")
	request.Header.Set("Accept", "text/*, application/json, */*;q=0.5")
	request.Header.Set("Accept-Encoding", "gzip")
	client := http.Client{Transport: transport, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) > maxRedirects {
			return fmt.Errorf("it redirects more than %d times", maxRedirects)
		}
		next.Header.Del("Referer")
		if err := checkURL(next.URL); err != nil {
			return fmt.Errorf("following a redirect: %w", err)
		}
		return nil
	}}
	return client.Do(request)
}

func checkURL(u *url.URL) error {
	switch {
	case u.Scheme != "http" && u.Scheme != "https", u.Host == "":
		return errors.New("a URL must start with http:// or https:// and a host")
	case u.User != nil:
		return errors.New("a URL must not hold a user name or password")
	case len(u.String()) > maxURL:
		return fmt.Errorf("a URL has at most %d characters", maxURL)
	}
	return nil
}

func download(response *http.Response) (data []byte, cut bool, err error) {
	raw := &io.LimitedReader{R: response.Body, N: maxDownload + 1}
	var body io.Reader = raw
	switch encoding := strings.ToLower(response.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		body, err = gzip.NewReader(raw)
		if errors.Is(err, io.EOF) {
			return nil, false, nil
		}
		if err != nil {
			return nil, false, err
		}
	default:
		return nil, false, fmt.Errorf("it is encoded as %.40q, which was not asked for", encoding)
	}
	data, err = io.ReadAll(io.LimitReader(body, maxDownload+1))
	if raw.N == 0 || len(data) > maxDownload {
		return data[:min(len(data), maxDownload)], true, nil
	}
	return data, false, err
}

func bodyText(ctx context.Context, data []byte, cut bool, contentType string, base *url.URL) string {
	sniffed := http.DetectContentType(data)
	mediaType, _, _ := mime.ParseMediaType(contentType)
	if mediaType == "" {
		mediaType, _, _ = mime.ParseMediaType(sniffed)
	}
	if isBinary(data, contentType, sniffed) {
		size := fmt.Sprint(len(data))
		if cut {
			size = "more than " + size
		}
		return fmt.Sprintf("[Binary content is not shown: %.100s, %s bytes.]", mediaType, size)
	}
	text := decode(data, cut, contentType)
	if mediaType == "text/html" || mediaType == "application/xhtml+xml" {
		text = htmlToText(ctx, text, base)
		cut = cut || len(text) > maxText
	}
	if cut {
		text += cutNote
	}
	return text
}

// isBinary inspects the bytes, because servers label all kinds of content application/octet-stream.
func isBinary(data []byte, contentType, sniffed string) bool {
	if strings.HasPrefix(sniffed, "text/") || strings.Contains(strings.ToLower(contentType), "charset=utf-16") {
		return false
	}
	// Text may begin like a file format ("BM"), or hold a control character.
	return !strings.HasPrefix(contentType, "text/") || bytes.IndexByte(data, 0) >= 0
}

// decode converts a body to UTF-8.
func decode(data []byte, cut bool, contentType string) string {
	encoding, _, certain := charset.DetermineEncoding(data, contentType)
	complete := data
	if cut { // The cut may have split the last character.
		complete = bytes.TrimRightFunc(data, func(r rune) bool { return r == utf8.RuneError })
	}
	// DetermineEncoding guesses from the first KiB only, so a body that is valid UTF-8 overrides a guess.
	if certain || !utf8.Valid(complete) {
		if decoded, err := encoding.NewDecoder().Bytes(data); err == nil {
			data = decoded
		}
	}
	return strings.TrimPrefix(string(data), "\uFEFF")
}
