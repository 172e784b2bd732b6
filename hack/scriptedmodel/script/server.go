package script

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

const maxBodyBytes = 32 << 20

// Server is the scripted model, as an http.Handler.
type Server struct {
	// Intercept, if set, sees each valid request for a script before it is answered. It may hold the request,
	// and have the reply broken off.
	Intercept func(*http.Request, Request) (breakOff bool)

	apiKey string
	mux    *http.ServeMux

	mu      sync.Mutex
	scripts map[string]*entry
}

// NewServer returns a server with no scripts. If apiKey is empty, any key or none will do.
func NewServer(apiKey string) *Server {
	s := &Server{apiKey: apiKey, mux: http.NewServeMux(), scripts: map[string]*entry{}}
	s.mux.HandleFunc("POST /v1/chat/completions", s.serveModel(chatProtocol{}))
	s.mux.HandleFunc("POST /chat/completions", s.serveModel(chatProtocol{}))
	s.mux.HandleFunc("POST /v1/responses", s.serveModel(responsesProtocol{}))
	s.mux.HandleFunc("POST /responses", s.serveModel(responsesProtocol{}))
	s.mux.HandleFunc("POST /v1/messages", s.serveModel(messagesProtocol{}))
	s.mux.HandleFunc("PUT /scripts/{id...}", s.servePut)
	s.mux.HandleFunc("GET /requests/{id...}", s.serveRequests)
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	s.mux.ServeHTTP(w, r)
}

// Put checks a script and stores it as the model id. It forgets the requests of a script that it replaces.
func (s *Server) Put(id string, script Script) error {
	if id == "" {
		return errors.New("the script has no id; name it after the model that it plays")
	}
	p, err := compile(script)
	if err != nil {
		return fmt.Errorf("checking the script %s: %w", id, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[id] = newEntry(p)
	return nil
}

// LoadDir stores each ID.yaml in a directory as the model ID.
func (s *Server) LoadDir(dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("listing the scripts: %w", err)
	}
	for _, file := range files {
		id, isScript := strings.CutSuffix(file.Name(), ".yaml")
		if !isScript {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return fmt.Errorf("loading %s: %w", file.Name(), err)
		}
		if err := s.putText(id, data); err != nil {
			return fmt.Errorf("loading %s: %w", file.Name(), err)
		}
	}
	return nil
}

// Requests returns the requests for a script, refused ones included, oldest first.
func (s *Server) Requests(id string) []Request {
	if e := s.find(id); e != nil {
		return e.recorded()
	}
	return nil
}

func (s *Server) find(id string) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scripts[id]
}

func (s *Server) putText(id string, data []byte) error {
	script, err := Parse(data)
	if err != nil {
		return err
	}
	return s.Put(id, script)
}

func (s *Server) servePut(w http.ResponseWriter, r *http.Request) {
	data, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := s.putText(r.PathValue("id"), data); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) serveRequests(w http.ResponseWriter, r *http.Request) {
	e := s.find(r.PathValue("id"))
	if e == nil {
		http.Error(w, "there is no such script; store it with PUT /scripts/ID", http.StatusNotFound)
		return
	}
	writeJSON(w, http.StatusOK, e.recorded())
}

func (s *Server) serveModel(api protocol) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		req, a, failure := s.decide(api, r)
		switch {
		case failure != nil:
			if failure.RetryAfter > 0 {
				w.Header().Set("Retry-After", strconv.Itoa(failure.RetryAfter))
			}
			message := cmp.Or(failure.Message, http.StatusText(failure.Status), "Overloaded")
			writeJSON(w, failure.Status, api.errorBody(failure.Status, failure.Code, message))
		case a.brokenOff:
			whole := httptest.NewRecorder()
			reply(whole, api, req, a)
			maps.Copy(w.Header(), whole.Header())
			_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		default:
			reply(w, api, req, a)
		}
	}
}

func reply(w http.ResponseWriter, api protocol, req Request, a answer) {
	if !req.Stream {
		writeJSON(w, http.StatusOK, api.body(req, a))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	api.stream(eventWriter{w}, req, a)
}

// decide finds the answer to a request, or the failure to send in its place.
func (s *Server) decide(api protocol, r *http.Request) (Request, answer, *Failure) {
	req, err := api.parse(r)
	if err != nil {
		return req, answer{}, invalid(err)
	}
	e := s.find(req.Model)
	wantedKey := s.apiKey
	if e != nil {
		e.record(req)
		wantedKey = cmp.Or(e.apiKey, s.apiKey)
	}
	if wantedKey != "" && keyOf(r) != wantedKey {
		return req, answer{}, &Failure{Status: http.StatusUnauthorized, Code: "invalid_api_key", Message: api.wrongKey(keyOf(r))}
	}
	if e == nil {
		return req, answer{}, &Failure{Status: http.StatusNotFound, Code: "model_not_found",
			Message: fmt.Sprintf("The model %q does not exist: no script has that id.", req.Model)}
	}
	if err := req.check(); err != nil {
		return req, answer{}, invalid(err)
	}
	if tokens := estimate(req, Message{}).input + int(req.MaxTokens); e.contextWindow > 0 && tokens > e.contextWindow {
		return req, answer{}, api.tooLong(tokens, e.contextWindow)
	}
	next, seen, err := e.nextStep(req.Messages)
	if err != nil {
		return req, answer{}, invalid(err)
	}
	breakOff := false
	if s.Intercept != nil {
		breakOff = s.Intercept(r, req)
	}
	select {
	case <-time.After(next.delay):
	case <-r.Context().Done():
		return req, answer{}, &Failure{Status: http.StatusRequestTimeout}
	}
	if next.Fail != nil {
		if due := e.countFailure(req, next.Fail.Times); due {
			return req, answer{}, next.Fail
		}
	}
	a, err := next.answer(req, seen)
	if err != nil {
		return req, answer{}, invalid(err)
	}
	a.brokenOff = breakOff
	if !breakOff && next.BreakOff > 0 {
		a.brokenOff = e.countFailure(req, next.BreakOff)
	}
	return req, a, nil
}

func invalid(err error) *Failure {
	return &Failure{Status: http.StatusBadRequest, Message: err.Error()}
}

func keyOf(r *http.Request) string {
	return cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}
