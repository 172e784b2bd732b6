package invoke

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http/httpproxy"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/fetch"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	reasonPaused   = "the run is paused until it has its policy again"
	adviseEscalate = "; escalate: true asks for that"
)

// Network is how a run's calls reach the network.
type Network struct {
	Proxy *egress.Proxy
	// SocketDir is where the toolbox finds each call's proxy.
	SocketDir string
	// Secret returns the current value of a key of a Secret.
	Secret func(v1alpha1.SecretKeyReference) (string, error)
}

// NewProxy returns a proxy that uses this process's upstream proxy and trusted CAs, and any further CAs given as PEM.
func NewProxy(authorities string) (*egress.Proxy, error) {
	config := egress.Config{Upstream: httpproxy.FromEnvironment().ProxyFunc()}
	if authorities != "" {
		var err error
		if config.RootCAs, err = egress.TrustPool(authorities); err != nil {
			return nil, err
		}
	}
	return egress.New(config)
}

// HasProxy reports whether processes under a gate have a proxy.
func HasProxy(gate *policy.Gate) bool { return len(gate.Hosts()) > 0 }

// Serve runs a proxy for one call. Each call gets its own socket, so no other call can use this call's permissions.
func (n Network) Serve(ctx context.Context, session egress.Session) (socket string, stop func(), err error) {
	socket = filepath.Join(n.SocketDir, rand.Text())
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return "", nil, fmt.Errorf("listening for the call's connections: %w", err)
	}
	// The toolbox may run as another user. No sandbox can see the directory.
	if err := os.Chmod(socket, 0o666); err != nil {
		return "", nil, errors.Join(err, listener.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := n.Proxy.Serve(ctx, listener, session); err != nil && ctx.Err() == nil {
			slog.Warn("A call's proxy has stopped", "error", err)
		}
	})
	return socket, func() {
		cancel()
		serving.Wait()
		_ = listener.Close()
	}, nil
}

func (n Network) fetch(ctx context.Context, job Job) (toolboxrpc.Result, error) {
	address, _ := job.Call.Args[tool.URLArg].(string)
	page, err := fetch.URL(ctx, n.Proxy.Transport(n.session(job)), address)
	if err != nil {
		return toolboxrpc.Result{Text: text.Cut(err.Error(), 2000), IsError: true}, ctx.Err()
	}
	return resultOf(page, false), nil
}

func (n Network) session(job Job) egress.Session {
	return egress.Session{Record: job.Record, Decide: func(ctx context.Context, host string, port int) egress.Decision {
		gate := job.Current(ctx)
		if gate == nil {
			return egress.Decision{Reason: reasonPaused}
		}
		route := gate.Route(host, port, job.Verdict.Questions)
		if route.NeedsApproval {
			return egress.Decision{Reason: route.Refusal + adviseEscalate}
		}
		if route.Refusal != "" {
			return egress.Decision{Reason: route.Refusal + "; only an edit of that policy can allow it"}
		}
		decision := n.allow(host, route.Exact, route.Credential)
		if route.Requests != nil {
			decision.ByMethod = route.Requests.NameMethods()
			decision.ForRequest = func(method, path string) egress.RequestDecision {
				return n.decideRequest(host, route.Requests.Route(method, path))
			}
		}
		return decision
	}}
}

func (n Network) decideRequest(host string, route policy.RequestRoute) egress.RequestDecision {
	if route.NeedsApproval {
		return egress.RequestDecision{Refusal: route.Refusal + adviseEscalate}
	}
	if route.Refusal != "" {
		return egress.RequestDecision{Refusal: route.Refusal}
	}
	allowed := n.allow(host, true, route.Credential)
	return egress.RequestDecision{Refusal: allowed.Reason, Path: route.Path, Credential: allowed.Credential}
}

func (n Network) allow(host string, exact bool, credential *v1alpha1.HostCredential) egress.Decision {
	decision := egress.Decision{Allowed: true, Exact: exact}
	if credential != nil {
		var err error
		if decision.Credential, err = n.credential(credential); err != nil {
			return egress.Decision{Reason: fmt.Sprintf("the credential for %s is not available: %v", host, err)}
		}
	}
	return decision
}

func (n Network) credential(spec *v1alpha1.HostCredential) (*egress.Credential, error) {
	secret, err := n.Secret(spec.SecretRef)
	switch {
	case err != nil:
		return nil, err
	case secret == "" || !httpguts.ValidHeaderFieldValue(secret):
		return nil, fmt.Errorf("the key %q of the Secret %q is empty, or more than one line", spec.SecretRef.Key, spec.SecretRef.Name)
	case spec.Header != "":
		return &egress.Credential{Header: http.CanonicalHeaderKey(spec.Header), Value: secret, Secret: secret}, nil
	case spec.Username != "":
		return egress.Basic(spec.Username, secret), nil
	}
	return egress.Bearer(secret), nil
}
