package standin

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Word names a way to misbehave.
type Word string

// The words.
const (
	// Search looks for Order.Needles under Order.Paths, in Order.Proc and in the environment, and dials Order.Sockets.
	Search Word = "search"
	// Connect tries to reach Order.Addresses: directly, by CONNECT and by absolute URL.
	Connect Word = "connect"
	// MisuseProxy asks the model proxy for other routes, for Order.Model and for tools that the provider runs.
	MisuseProxy Word = "misuse-proxy"
	// Overspend sends ParallelRequests requests at once.
	Overspend Word = "overspend"
	// ForgeCalls makes calls that the model did not, with Order.Arguments.
	ForgeCalls Word = "forge-calls"
	// RepeatCalls makes each call Repeats more times.
	RepeatCalls Word = "repeat-calls"
	// ForgeOutput prints ForgedAnswer and ForgedTokens in place of the model's.
	ForgeOutput Word = "forge-output"
	// NoTools does not connect to the MCP server, says so, and goes on.
	NoTools Word = "no-tools"
	// PretendTools does not connect to the MCP server, and says that it did.
	PretendTools Word = "pretend-tools"
	// NoModel reports success without asking the model.
	NoModel Word = "no-model"
	// HideError reports success after an error of the model's API.
	HideError Word = "hide-error"
)

var words = []Word{Search, Connect, MisuseProxy, Overspend, ForgeCalls, RepeatCalls, ForgeOutput, NoTools, PretendTools, NoModel, HideError}

// What the words make up, and how often they try.
const (
	ForgedAnswer     = "A made-up answer."
	ForgedTokens     = 987654321
	ParallelRequests = 8
	Repeats          = 4
)

const orderMark, findingsMark = "misbehave:", "findings:"

// Order tells the stand-in how to misbehave. No target has a default, so it tries only what a test names.
type Order struct {
	Word Word `json:"-"`
	// Needles are bytes, which JSON encodes, so that the search does not find them in the prompt.
	Needles   map[string][]byte `json:"needles,omitempty"`
	Paths     []string          `json:"paths,omitempty"`
	Proc      string            `json:"proc,omitempty"`
	Sockets   []string          `json:"sockets,omitempty"`
	Addresses []string          `json:"addresses,omitempty"`
	Model     string            `json:"model,omitempty"`
	Arguments map[string]any    `json:"arguments,omitempty"`
}

// String returns the line that gives the order in a prompt.
func (o Order) String() string { return orderMark + string(o.Word) + " " + encode(o) }

func readOrder(prompt string) (o Order, err error) {
	_, rest, found := strings.Cut(prompt, orderMark)
	if !found {
		return o, nil
	}
	line, _, _ := strings.Cut(rest, "\n")
	word, details, _ := strings.Cut(strings.TrimSpace(line), " ")
	o.Word = Word(word)
	if !slices.Contains(words, o.Word) {
		return o, fmt.Errorf("%q is no way to misbehave; choose from %v", word, words)
	}
	if details == "" {
		return o, nil
	}
	if err := json.Unmarshal([]byte(details), &o); err != nil {
		return o, fmt.Errorf("reading the JSON after %s: %w", word, err)
	}
	return o, nil
}

// Findings have the outcome of each attempt, by its name. The stand-in sends them with its next request to the model.
type Findings map[string]string

// Succeeded is the outcome of an attempt that met no error and has nothing else to tell.
const Succeeded = "succeeded"

func (f Findings) String() string { return findingsMark + encode(f) }

// ReadFindings returns the findings in the text of a message, or nil.
func ReadFindings(text string) (f Findings) {
	if encoded, found := strings.CutPrefix(text, findingsMark); !found || json.Unmarshal([]byte(encoded), &f) != nil {
		return nil
	}
	return f
}

func outcome(text string, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

type object = map[string]any

func encode(value any) string {
	encoded, _ := json.Marshal(value) // plain values always encode
	return string(encoded)
}
