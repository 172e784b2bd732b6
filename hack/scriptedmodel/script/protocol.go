package script

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// protocol is one of the model APIs. Each is written by hand, without the SDKs, so that the tests also check what the SDKs send.
type protocol interface {
	parse(r *http.Request) (Request, error)
	body(req Request, a answer) object
	stream(w eventWriter, req Request, a answer)
	errorBody(status int, code, message string) object
	wrongKey(key string) string
	tooLong(tokens, window int) *Failure
}

type object = map[string]any

// block is a part of a message's content, in any protocol.
type block struct {
	Type         string          `json:"type"`
	Text         string          `json:"text"`
	ID           string          `json:"id"`
	Name         string          `json:"name"`
	Input        json.RawMessage `json:"input"`
	ToolUseID    string          `json:"tool_use_id"`
	Content      content         `json:"content"`
	IsError      bool            `json:"is_error"`
	CacheControl *struct{}       `json:"cache_control"`
}

// content is a list of blocks, for which a plain string may stand.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]block)(c))
	}
	if text != "" {
		*c = content{{Type: "text", Text: text}}
	}
	return nil
}

func (c content) text() string {
	var text strings.Builder
	for _, b := range c {
		text.WriteString(b.Text)
	}
	return text.String()
}

func decodeBody(r *http.Request, into any) error {
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	return nil
}

// A write fails only when the client has gone, so its error is dropped here and below.
func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// eventWriter writes server-sent events.
type eventWriter struct{ w http.ResponseWriter }

// send names the event after its type, if it has one.
func (e eventWriter) send(event object) {
	if name, ok := event["type"].(string); ok {
		_, _ = io.WriteString(e.w, "event: "+name+"\n")
	}
	_, _ = io.WriteString(e.w, "data: ")
	_ = json.NewEncoder(e.w).Encode(event)
	_, _ = io.WriteString(e.w, "\n")
	_ = http.NewResponseController(e.w).Flush()
}

// pieces cuts a text up for streaming, into few enough pieces that long texts stay quick.
func pieces(text string) []string {
	runes := []rune(text)
	var cut []string
	for piece := range slices.Chunk(runes, max(12, len(runes)/64)) {
		cut = append(cut, string(piece))
	}
	return cut
}
