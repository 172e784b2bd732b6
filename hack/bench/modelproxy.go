package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/agent/harness/modelproxy"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

const (
	proxySamples  = 5
	replyTokens   = 200
	tokenInterval = time.Second / 100
	// requestBlocks of 2 kB are about 100,000 tokens.
	requestBlocks = 200
)

// proxiedReply compares the time to the end of a streamed reply through the model proxy, and directly. It needs no cluster.
func proxiedReply(ctx context.Context) (row, error) {
	direct := httptest.NewServer(http.HandlerFunc(streamTokens))
	defer direct.Close()
	client, err := model.New(model.Config{Name: "anthropic:m", BaseURL: direct.URL})
	if err != nil {
		return row{}, err
	}
	proxy := httptest.NewServer(modelproxy.New(modelproxy.Config{
		Client: client, API: provider.Messages,
		Turn: func(ctx context.Context, _ modelproxy.Request, ask func(context.Context) (model.Reply, error)) error {
			_, err := ask(ctx)
			return err
		},
	}))
	defer proxy.Close()

	block := `{"type":"text","text":"` + strings.Repeat(`a line of some code\n`, 100) + `"}`
	body := `{"model":"m","stream":true,"max_tokens":1000,"messages":[{"role":"user","content":[` +
		strings.Repeat(block+",", requestBlocks-1) + block + `]}]}`
	times := map[*httptest.Server][]time.Duration{}
	for range proxySamples {
		for _, server := range []*httptest.Server{proxy, direct} {
			started := time.Now()
			if err := readTokens(ctx, server, body); err != nil {
				return row{}, err
			}
			times[server] = append(times[server], time.Since(started))
		}
	}
	return medianRow("a reply through the model proxy / directly", times[proxy], times[direct], 1.05), nil
}

func streamTokens(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	send := func(kind, fields string) {
		_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fields)
		_ = http.NewResponseController(w).Flush()
	}
	send("message_start", `,"message":{"type":"message","role":"assistant","content":[]}`)
	send("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	started := time.Now()
	for i := range replyTokens {
		time.Sleep(time.Until(started.Add(time.Duration(i+1) * tokenInterval)))
		send("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"word "}`)
	}
	send("message_delta", `,"delta":{"stop_reason":"end_turn"}`)
	send("message_stop", "")
}

func readTokens(ctx context.Context, server *httptest.Server, body string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+"/v1/messages", strings.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := server.Client().Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	if strings.Count(string(reply), "word ") != replyTokens {
		return fmt.Errorf("the reply is incomplete: %.200s", reply)
	}
	return nil
}
