package egress

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Mask hides the credential in a text, in every encoding that the proxy hides in a response.
func (c *Credential) Mask(text string) string { return newMask(c).text(text) }

// maskResponse masks a credential wherever a response repeats it.
func maskResponse(response *http.Response, credential *Credential) error {
	if err := decompress(response); err != nil {
		return err
	}
	m := newMask(credential)
	response.Status = m.text(response.Status)
	for name, values := range response.Header {
		for i, value := range values {
			values[i] = m.text(value)
		}
		// net/http has changed the letter case of header names, so the comparison ignores case.
		if slices.ContainsFunc(m, func(s []byte) bool { return bytes.Contains(bytes.ToLower([]byte(name)), bytes.ToLower(s)) }) {
			delete(response.Header, name)
		}
	}
	response.Body = io.NopCloser(&maskedReader{mask: m, from: response.Body})
	return nil
}

// decompress unpacks a response that the server compressed although the proxy asked it not to.
func decompress(response *http.Response) error {
	encoding := strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ","))
	if encoding == "" || encoding == "identity" || response.Body == http.NoBody {
		return nil
	}
	plain, err := gzip.NewReader(response.Body)
	if encoding != "gzip" || err != nil {
		return refuse("%s sent an encoding in which its credential cannot be masked", response.Request.URL.Hostname())
	}
	response.Body, response.ContentLength = plain, -1
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	return nil
}

// mask holds the encodings of a secret. It overwrites each with as many asterisks, so that Content-Length stays correct.
type mask [][]byte

func newMask(credential *Credential) mask {
	// The text after the authentication scheme is the secret as it was sent, for example in base64.
	sent := credential.Value[strings.LastIndexByte(credential.Value, ' ')+1:]
	var spellings []string
	for _, secret := range []string{credential.Secret, sent} {
		if secret == "" {
			continue
		}
		quoted, _ := json.Marshal(secret)
		spellings = append(spellings, secret, url.QueryEscape(secret), string(quoted[1:len(quoted)-1]), strings.ReplaceAll(secret, "/", `\/`))
	}
	slices.Sort(spellings)
	var m mask
	for _, spelling := range slices.Compact(spellings) {
		m = append(m, []byte(spelling))
	}
	// Mask the longest encoding first, because it may contain a shorter one.
	slices.SortStableFunc(m, func(a, b []byte) int { return len(b) - len(a) })
	return m
}

func (m mask) text(text string) string { return string(m.apply([]byte(text))) }

func (m mask) apply(data []byte) []byte {
	for _, secret := range m {
		data = bytes.ReplaceAll(data, secret, bytes.Repeat([]byte("*"), len(secret)))
	}
	return data
}

// partialMatch returns the length of the longest suffix of data that could be the start of a secret.
func (m mask) partialMatch(data []byte) int {
	longest := 0
	for _, secret := range m {
		for n := min(len(secret)-1, len(data)); n > longest; n-- {
			if bytes.HasSuffix(data, secret[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// maskedReader masks a stream. It holds back only bytes that could start a secret, so that the stream is not delayed.
type maskedReader struct {
	mask        mask
	from        io.Reader
	ready, held []byte
	err         error
}

func (r *maskedReader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && len(p) > 0 {
		if r.err != nil {
			return 0, r.err
		}
		n, err := r.from.Read(p)
		data := r.mask.apply(slices.Concat(r.held, p[:n]))
		cut := len(data)
		if !errors.Is(err, io.EOF) {
			cut -= r.mask.partialMatch(data)
			if err != nil { // The error may quote what the server sent.
				err = io.ErrUnexpectedEOF
			}
		}
		r.ready, r.held, r.err = data[:cut], data[cut:], err
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}
