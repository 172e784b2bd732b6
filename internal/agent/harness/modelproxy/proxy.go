// Package modelproxy lets a harness ask the run's model without holding its credential. The harness may be hostile. The
// proxy rebuilds each request from the fields that it knows, and releases a reply only once that has been journalled.
package modelproxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxBodyBytes fits a window of a million tokens several times.
	maxBodyBytes = 16 << 20
	// maxHeld is how many requests are in memory at once. Further requests wait unread.
	maxHeld        = 2
	maxReasonBytes = 300
	bytesPerToken  = 4

	defaultKeepAlive = 10 * time.Second
	countPath        = "/v1/messages/count_tokens"
)

// Config says which model the proxy serves, and who decides whether it may be asked.
type Config struct {
	Client *model.Client
	Model  v1alpha1.Model
	// API is provider.Messages or provider.Responses, and must be the Client's.
	API provider.API
	// Turn wraps each request that would cost a turn, one at a time. It returns an error without calling ask if the run may
	// not ask now. It journals ask's reply before it returns. It may call ask again after a failure.
	//
	// ctx ends only if the harness hangs up before the first ask. Turn must itself end ask's context when the run ends.
	Turn func(ctx context.Context, seen Request, ask func(context.Context) (model.Reply, error)) error
	// Refused, if set, is told of each request that the proxy refuses. It may be called concurrently.
	Refused func(why string)
	// KeepAlive is the time between signs of life to a waiting harness. The default is 10 seconds.
	KeepAlive time.Duration
}

// Request is what the proxy saw in a request.
type Request struct {
	// Tools are the names of the tools that it declares, each joined to its namespace by model.QualifiedName.
	Tools []string
	// Texts are the texts of its user messages, without the results of tools.
	Texts []string
}

type proxy struct {
	Config
	api api
	// held and asking are semaphores.
	held, asking chan struct{}
}

// New returns the proxy. It refuses every route but those of the API.
func New(config Config) http.Handler {
	if config.KeepAlive <= 0 {
		config.KeepAlive = defaultKeepAlive
	}
	p := &proxy{Config: config, api: responsesAPI{}, held: make(chan struct{}, maxHeld), asking: make(chan struct{}, 1)}
	if config.API == provider.Messages {
		p.api = messagesAPI{}
	}
	return p
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	out := &responder{w: w, api: p.api}
	path, _, _ := strings.Cut(r.RequestURI, "?")
	counts := p.API == provider.Messages && path == countPath
	if r.Method != http.MethodPost || path != p.api.path() && !counts {
		p.refuse(out, http.StatusNotFound, fmt.Errorf("%s %s is not served; use POST %s", r.Method, path, p.api.path()))
		return
	}
	if !acquire(r.Context(), p.held) {
		return
	}
	defer func() { <-p.held }()

	req, err := p.read(w, r)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		p.refuse(out, http.StatusRequestEntityTooLarge, fmt.Errorf("the request is over %d MiB", maxBodyBytes>>20))
	case err != nil:
		p.refuse(out, http.StatusBadRequest, err)
	case counts:
		// The provider is not asked, as nothing would limit such requests.
		out.send(http.StatusOK, fmt.Sprintf(`{"input_tokens":%d}`, req.size()/bytesPerToken+1))
	default:
		p.answer(r.Context(), out, req)
	}
}

func (p *proxy) read(w http.ResponseWriter, r *http.Request) (*request, error) {
	if r.ContentLength > maxBodyBytes {
		return nil, &http.MaxBytesError{Limit: maxBodyBytes}
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, errors.New("the request is compressed; send plain JSON")
	}
	var body strings.Builder
	if _, err := io.Copy(&body, http.MaxBytesReader(w, r.Body, maxBodyBytes)); err != nil {
		return nil, fmt.Errorf("reading the request: %w", err)
	}
	req, err := parse(body.String(), p.api.fields(), p.Client.ModelName())
	if err != nil {
		return nil, err
	}
	p.api.adjust(req, p.Model, r.Header)
	return req, nil
}

func (p *proxy) answer(ctx context.Context, out *responder, req *request) {
	out.streamed = req.streamed
	stop := out.keepAlive(p.KeepAlive)
	body, err := p.turn(ctx, req)
	stop()
	if err != nil {
		out.fail(failureOf(err))
		return
	}
	out.reply(body)
}

// turn returns the body of a reply that has been journalled.
func (p *proxy) turn(client context.Context, req *request) (string, error) {
	if !acquire(client, p.asking) {
		return "", client.Err()
	}
	defer func() { <-p.asking }()

	// Once the model has been asked, a harness that hangs up cannot stop the reply from being counted.
	ctx, cancel := context.WithCancel(context.WithoutCancel(client))
	defer cancel()
	detach := context.AfterFunc(client, cancel)
	defer detach()

	var forwarded model.Forwarded
	asked := false
	err := p.Turn(ctx, p.api.describe(req), func(askCtx context.Context) (_ model.Reply, err error) {
		asked = asked || detach()
		if !asked {
			return model.Reply{}, client.Err()
		}
		forwarded, err = p.Client.Forward(askCtx, req.fields, req.betas)
		return forwarded.Reply, err
	})
	if err == nil && forwarded.Body == nil {
		err = errors.New("the turn ended without a reply")
	}
	return string(forwarded.Body), err
}

func (p *proxy) refuse(out *responder, status int, err error) {
	why := text.Line(err.Error(), maxReasonBytes)
	if p.Refused != nil {
		p.Refused(why)
	}
	out.fail(failure{status: status, kind: invalidRequest, message: "Gatehouse refused the request: " + why})
}

func acquire(ctx context.Context, semaphore chan<- struct{}) bool {
	select {
	case semaphore <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}
