package simulated

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Agent makes the requests that a run's agent would, over connections of its own.
type Agent struct {
	// Assignment is the first assignment that the gateway gave to the agent.
	Assignment gatewayrpc.Assignment

	url, token, id string
	http           *http.Client
	asked          int
}

func (k *Kubelets) newAgent(pod *corev1.Pod, token string) *Agent {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(pod.Annotations[podspec.CABundleAnnotation]))
	agent := &Agent{token: token, id: rand.Text(), http: &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS13},
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return k.Network.Dial(ctx, network, k.Gateway)
		},
	}}}
	for _, container := range pod.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == podlayout.GatewayEnv {
				agent.url = variable.Value
			}
		}
	}
	return agent
}

func (a *Agent) begin(ctx context.Context) error {
	if err := a.post(ctx, gatewayrpc.RouteStart, gatewayrpc.Start{Sandbox: v1alpha1.SandboxBubblewrap}, &struct{}{}); err != nil {
		return err
	}
	return a.post(ctx, gatewayrpc.RouteSync, gatewayrpc.Sync{}, &a.Assignment)
}

// run keeps the lease while a program runs, and then ends the run.
func (a *Agent) run(ctx context.Context, program func(context.Context, *Agent) error) error {
	defer a.http.CloseIdleConnections()
	working, done := context.WithCancel(ctx)
	go func() {
		lease := gatewayrpc.Sync{Revision: a.Assignment.Revision}
		for {
			if err := a.post(working, gatewayrpc.RouteSync, lease, &lease); err != nil {
				return
			}
		}
	}()
	err := program(working, a)
	done()
	if err != nil {
		return err
	}
	end := journal.Entry{Version: journal.Version, Time: time.Now(), Type: journal.End, Phase: string(v1alpha1.RunSucceeded)}
	packed, err := archive.Journal(gatewayrpc.MaxArchive, journal.Of(end))
	if err != nil {
		return err
	}
	return a.post(ctx, gatewayrpc.RouteFinish, gatewayrpc.Finish{
		Phase: v1alpha1.RunSucceeded, Cause: gatewayrpc.Cause{Reason: v1alpha1.ReasonCompleted, Message: "The agent has finished."},
		Output: "Done.", Usage: v1alpha1.Usage{Turns: 2, ToolCalls: 1, InputTokens: 2000, OutputTokens: 50}, Archive: packed,
	}, &struct{}{})
}

// Ask asks for an approval and waits. It returns the time at which the decision arrived.
func (a *Agent) Ask(ctx context.Context) (decided time.Time, err error) {
	a.asked++
	ask := gatewayrpc.Ask{
		Number: a.asked, Nonce: rand.Text(), CallID: rand.Text(), Reason: "the default", Timeout: time.Hour,
		Tool: tool.WriteFile, Args: tool.Args{"path": "a.txt", "content": "a"},
	}
	var answer gatewayrpc.Answer
	err = a.post(ctx, gatewayrpc.RouteAsk, ask, &answer)
	ref := gatewayrpc.ApprovalRef{Number: ask.Number, UID: answer.UID, Digest: tool.Digest(ask.Args)}
	for err == nil && answer.Phase == v1alpha1.ApprovalPending {
		err = a.post(ctx, gatewayrpc.RouteAwait, ref, &answer)
	}
	decided = time.Now()
	if err != nil {
		return decided, err
	}
	return decided, a.post(ctx, gatewayrpc.RouteClaim, ref, &answer)
}

// post retries as gatewayrpc.Client does. That client cannot be used here, as it cannot dial into another network namespace.
func (a *Agent) post(ctx context.Context, route string, request, response any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	answer, err := backoff.Retry(ctx, func() ([]byte, error) {
		answer, err := a.postOnce(ctx, route, body)
		if gatewayrpc.HasStatus(err, gatewayrpc.StatusRefused) || gatewayrpc.HasStatus(err, gatewayrpc.StatusDismissed) {
			err = backoff.Permanent(err)
		}
		return answer, err
	}, backoff.WithBackOff(&backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 1.5, MaxInterval: 3 * time.Second}))
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, response)
}

func (a *Agent) postOnce(ctx context.Context, route string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set(gatewayrpc.AgentHeader, a.id)
	response, err := a.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = gatewayrpc.Errorf(response.StatusCode, "%s", answer)
	}
	return answer, err
}
