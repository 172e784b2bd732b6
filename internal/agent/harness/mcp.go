package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	adapters "gatehouse.dev/gatehouse/internal/harness"
	"gatehouse.dev/gatehouse/internal/version"
)

const (
	// maxMessage fits the arguments of any call that a model can write.
	maxMessage = 4 << 20
	// maxID bounds an ID or a token that is kept while a call waits.
	maxID = 256
	// maxProviderID is larger, as some gateways put a signature in a call's ID.
	maxProviderID = 64 << 10
	// maxPendingCalls bounds the calls that await their result, whether or not the program still waits for them.
	maxPendingCalls = 256
	// progressInterval keeps a program from taking a long wait for a dead connection.
	progressInterval = 10 * time.Second
	// maxResultChars is above the size of any result. Without it, Claude Code moves long results to a file that the model cannot read.
	maxResultChars = 4 * toolboxrpc.MaxResult

	invalidRequest, methodNotFound = -32600, -32601
)

// protocolVersions are the versions of MCP that are served, the newest first.
var protocolVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26"}

type object = map[string]any

// message is a JSON-RPC request or notification. A call's name and arguments are not read, as the journal has them.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		ProtocolVersion string                     `json:"protocolVersion"`
		RequestID       json.RawMessage            `json:"requestId"`
		Meta            map[string]json.RawMessage `json:"_meta"`
	} `json:"params"`
}

// serveMCP is an MCP server without sessions. It never answers 404, after which a program would send a call again.
func (p *process) serveMCP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	m, err := p.readMessage(w, r)
	if err != nil || len(m.ID) > maxID || len(m.Params.Meta["progressToken"]) > maxID || len(m.Params.Meta[p.adapter.CallIDKey]) > maxProviderID {
		why := fmt.Sprintf("an MCP request must be one JSON-RPC message of at most %d MiB, with a short ID", maxMessage>>20)
		p.refuse(why)
		respond(w, http.StatusBadRequest, nil, "error", object{"code": invalidRequest, "message": why})
		return
	}

	switch {
	case m.ID == nil || m.Method == "":
		if cancel, waits := p.waiting.Load(string(m.Params.RequestID)); waits && m.Method == "notifications/cancelled" {
			cancel.(context.CancelFunc)()
		}
		w.WriteHeader(http.StatusAccepted)
	case m.Method == "initialize":
		respond(w, http.StatusOK, m.ID, "result", object{
			"protocolVersion": protocolVersions[max(0, slices.Index(protocolVersions, m.Params.ProtocolVersion))],
			"capabilities":    object{"tools": object{}}, "serverInfo": object{"name": adapters.Server, "version": version.String()},
		})
	case m.Method == "ping":
		respond(w, http.StatusOK, m.ID, "result", object{})
	case m.Method == "tools/list":
		respond(w, http.StatusOK, m.ID, "result", object{"tools": p.listTools()})
	case m.Method == "tools/call":
		p.serveCall(w, r, m)
	default:
		respond(w, http.StatusOK, m.ID, "error", object{"code": methodNotFound, "message": "Method not found"})
	}
}

// readMessage reads one message at a time, so that many connections cannot fill the agent's memory.
func (p *process) readMessage(w http.ResponseWriter, r *http.Request) (m message, err error) {
	p.reading.Lock()
	defer p.reading.Unlock()
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessage))
	if err == nil {
		err = json.Unmarshal(body, &m)
	}
	return m, err
}

func (p *process) listTools() []object {
	tools := []object{}
	for _, t := range p.frame.Tools {
		tools = append(tools, object{
			"name": t.Name, "description": t.Description, "inputSchema": t.Parameters, "_meta": object{"anthropic/maxResultSizeChars": maxResultChars},
		})
	}
	return tools
}

// serveCall answers with a stream, which shows signs of life until the call has its result.
func (p *process) serveCall(w http.ResponseWriter, r *http.Request, m message) {
	if p.pending.Add(1) > maxPendingCalls {
		p.pending.Add(-1)
		why := fmt.Sprintf("at most %d calls may wait at once", maxPendingCalls)
		p.refuse(why)
		respond(w, http.StatusOK, m.ID, "error", object{"code": invalidRequest, "message": why})
		return
	}
	var providerID string
	_ = json.Unmarshal(m.Params.Meta[p.adapter.CallIDKey], &providerID) // No call has the empty ID.
	id, token := m.ID, m.Params.Meta["progressToken"]
	request, cancel := context.WithCancel(r.Context())
	defer cancel()
	p.waiting.Store(string(id), cancel)
	defer p.waiting.Delete(string(id))

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	stream := http.NewResponseController(w)
	_ = stream.Flush()

	// The call goes on if the program stops waiting.
	var found result
	ended := make(chan bool, 1)
	go func() {
		defer p.pending.Add(-1)
		ended <- p.do(func(ctx context.Context) (err error) {
			found, err = p.callTool(ctx, request, providerID)
			return err
		})
	}()
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for progress := 1; ; progress++ {
		select {
		case succeeded := <-ended:
			if succeeded {
				sendEvent(w, object{"id": id, "result": object{"content": []object{{"type": "text", "text": found.text}}, "isError": found.isError}})
			}
			return
		case <-request.Done():
			return
		case <-ticker.C:
		}
		if token == nil {
			_, _ = io.WriteString(w, ": waiting\n\n")
		} else {
			sendEvent(w, object{"method": "notifications/progress", "params": object{"progressToken": token, "progress": progress}})
		}
		_ = stream.Flush()
	}
}

// respond and sendEvent drop errors, which mean that the program has hung up.
func respond(w http.ResponseWriter, status int, id json.RawMessage, key string, value object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(object{"jsonrpc": "2.0", "id": id, key: value})
}

func sendEvent(w io.Writer, m object) {
	m["jsonrpc"] = "2.0"
	data, _ := json.Marshal(m) // Its raw values come from valid JSON.
	_, _ = fmt.Fprintf(w, "event: message\ndata: %s\n\n", data)
}
