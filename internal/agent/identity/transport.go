package identity

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxResponseBytes = 1 << 20
	// maxCauseBytes leaves room for the fix in a model.Error.
	maxCauseBytes = 200
)

var (
	// neededHeaders leave out those in which the SDKs report on themselves and on where they run.
	neededHeaders = []string{"Accept", "Authorization", "Content-Type"}
	// transientCodes are the errors that AWS reports with a status of 400, and that pass by themselves.
	transientCodes = []string{"IDPCommunicationError", "RequestLimitExceeded", "Throttling", "ThrottlingException"}
	// jwt matches a ServiceAccount's token, also one that is cut short.
	jwt = regexp.MustCompile(`eyJ[\w.-]+`)
)

// tokenTransport carries the requests of one exchange, and follows no redirect. It keeps the failure, since
// the SDKs' own errors lose its status and type.
type tokenTransport struct {
	next    http.RoundTripper
	secrets []string
	// fix says what to do when a server refuses.
	fix     func(server string) string
	failure error
}

func (t *tokenTransport) RoundTrip(original *http.Request) (*http.Response, error) {
	req := original.Clone(original.Context())
	for name := range req.Header {
		if !slices.Contains(neededHeaders, name) {
			delete(req.Header, name)
		}
	}
	if token, isBearer := strings.CutPrefix(req.Header.Get("Authorization"), "Bearer "); isBearer {
		t.secrets = append(t.secrets, token)
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		t.failure = fmt.Errorf("signing in at %s: %w", req.URL.Host, err)
		return nil, t.failure
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, maxResponseBytes)
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp, nil
	}
	defer func() { _ = resp.Body.Close() }()
	body, _ := io.ReadAll(resp.Body) // the status is enough to go by if the body breaks off
	t.failure = t.refusal(req.URL.Host, resp.StatusCode, body)
	return nil, t.failure
}

func (t *tokenTransport) refusal(host string, status int, body []byte) *model.Error {
	code, message := parseError(body)
	cause := text.Line(t.redact(cmp.Or(code, fmt.Sprint("HTTP ", status))+": "+message), maxCauseBytes)
	refused := slices.Contains([]int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, status)
	if refused && !slices.Contains(transientCodes, code) {
		return &model.Error{Kind: model.KeyRefused, Message: fmt.Sprintf("%s refused the sign-in (%s); %s", host, cause, t.fix(host))}
	}
	return &model.Error{Kind: model.Unavailable, Message: fmt.Sprintf("signing in at %s: %s", host, cause)}
}

// explain returns the error of an exchange that the SDK has ended with err.
func (t *tokenTransport) explain(err error) error {
	if t.failure != nil {
		return t.failure
	}
	// Some SDKs quote an answer that they cannot read, which may hold credentials.
	summary, _, _ := strings.Cut(strings.ReplaceAll(err.Error(), "{", "\n"), "\n")
	return errors.New("signing in: " + text.Line(t.redact(summary), maxCauseBytes))
}

func (t *tokenTransport) redact(message string) string {
	for _, secret := range t.secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "[token]")
		}
	}
	return jwt.ReplaceAllString(message, "[token]")
}

// parseError reads an error in the form of OAuth 2.0, of Google's APIs or of AWS.
func parseError(body []byte) (code, message string) {
	var aws struct {
		Error struct{ Code, Message string }
	}
	switch failure := gjson.GetBytes(body, "error"); {
	case xml.Unmarshal(body, &aws) == nil && aws.Error.Code != "":
		return aws.Error.Code, aws.Error.Message
	case failure.IsObject():
		return failure.Get("status").String(), failure.Get("message").String()
	default:
		return failure.String(), cmp.Or(gjson.GetBytes(body, "error_description").String(), string(body))
	}
}
