package model

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"
)

var (
	errIncompleteReply = errors.New("the reply stopped before its end")
	errNoTurn          = errors.New("the answer holds no turn of the model; check that the provider and api fit the server")
)

// assembler builds one Reply from a server's events.
type assembler interface {
	// add takes one event of a stream, or a whole reply, and reports whether it was the last event.
	add(event gjson.Result) (last bool)
	// reply fails if the turn is incomplete. ended is true if the server marked the end of its response.
	reply(ended bool) (Reply, error)
}

// readReply reads a stream, or the plain JSON of a server that ignores the request to stream.
func readReply(resp *http.Response, into assembler) (Reply, error) {
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		return Reply{}, &Error{Kind: BadRequest, Message: "the server answered with a web page; check baseURL"}
	}
	body := bufio.NewReader(resp.Body)
	whole, err := startsWithJSON(body)
	if err != nil {
		return Reply{}, fmt.Errorf("waiting for the reply: %w", err)
	}
	if whole {
		return readWhole(body, into)
	}
	return readStream(body, into)
}

// startsWithJSON inspects the body, because servers send the wrong Content-Type. Some send blank lines while they work.
func startsWithJSON(body *bufio.Reader) (bool, error) {
	for {
		r, _, err := body.ReadRune()
		if err != nil {
			return false, err
		}
		if !strings.ContainsRune(" \t\r\n\ufeff", r) {
			return r == '{' || r == '[', body.UnreadRune()
		}
	}
}

func readWhole(body io.Reader, into assembler) (Reply, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return Reply{}, fmt.Errorf("reading the reply: %w", err)
	}
	event, err := parseEvent("", data)
	if err != nil {
		return Reply{}, err
	}
	into.add(event)
	return into.reply(true)
}

func readStream(body io.Reader, into assembler) (Reply, error) {
	// The added blank line ends a last event that the server did not terminate.
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(io.MultiReader(body, strings.NewReader("\n\n")))})
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if len(data) == 0 {
			continue
		}
		if string(data) == "[DONE]" {
			return into.reply(true)
		}
		event, err := parseEvent(events.Event().Type, data)
		if err != nil {
			return Reply{}, err
		}
		if last := into.add(event); last {
			return into.reply(true)
		}
	}
	// If the connection breaks after the model has finished, only the usage is lost.
	reply, err := into.reply(false)
	if err != nil && events.Err() != nil {
		return Reply{}, fmt.Errorf("reading the reply: %w", events.Err())
	}
	return reply, err
}

// parseEvent fails for an event that is not JSON, or that reports an error.
func parseEvent(name string, data []byte) (gjson.Result, error) {
	event := gjson.ParseBytes(data)
	if name == "error" || event.Get("type").Str == "error" {
		return event, classify(http.StatusOK, string(data))
	}
	if !gjson.ValidBytes(data) {
		return event, errors.New("the reply is cut short or is not JSON")
	}
	for _, holder := range []gjson.Result{event, event.Get("0"), event.Get("choices.0"), event.Get("response")} {
		if failure := holder.Get("error"); failure.IsObject() || failure.Str != "" || holder.Get("object").Str == "error" {
			return event, classify(http.StatusOK, holder.Raw)
		}
	}
	return event, nil
}

// fillEmptyArguments gives calls without arguments an empty object, except for a last call that
// was cut off before its arguments began.
func fillEmptyArguments(calls []Call, lastIsCut bool) {
	for i, call := range calls {
		if lastIsCut && i == len(calls)-1 {
			return
		}
		if text := strings.TrimSpace(call.Arguments); text == "" || text == "null" {
			calls[i].Arguments = "{}"
		}
	}
}
