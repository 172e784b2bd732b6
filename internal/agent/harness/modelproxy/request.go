package modelproxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// api is what differs between the messages and the Responses API.
type api interface {
	path() string
	// fields lists the top-level fields that a request may have.
	fields() fields
	// adjust applies the run's settings to a checked request, and takes from the headers what may pass.
	adjust(req *request, settings v1alpha1.Model, header http.Header)
	describe(req *request) Request
	// events turns a whole reply into a stream.
	events(reply gjson.Result) []event
	ping() event
	errorBody(f failure) object
	errorEvents(f failure) []event
}

// request is a request as the provider will get it.
type request struct {
	fields   map[string]json.RawMessage
	betas    []string
	streamed bool
}

// parse rebuilds a request. A top-level field that is not listed is refused, because dropping it could change the meaning.
func parse(body string, allowed fields, modelName string) (*request, error) {
	// encoding/json also bounds the depth.
	if !utf8.ValidString(body) || !json.Valid([]byte(body)) || !gjson.Parse(body).IsObject() {
		return nil, errors.New("the request is not a JSON object in UTF-8")
	}
	req := &request{fields: map[string]json.RawMessage{}}
	for key, value := range gjson.Parse(body).ForEach {
		name := key.Str
		copyValue, listed := allowed[name]
		switch {
		case value.Type == gjson.Null || listed && copyValue == nil:
			continue
		case !listed:
			return nil, fmt.Errorf("the field %.64q is not allowed", name)
		case req.fields[name] != nil:
			return nil, fmt.Errorf("%s: %w", name, errRepeated)
		}
		var out bytes.Buffer
		if err := copyValue(&out, value); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		req.fields[name] = out.Bytes()
	}
	if asked := req.get("model").Str; asked != modelName {
		return nil, fmt.Errorf("the model %.64q is not the run's, which is %q", asked, modelName)
	}
	req.streamed = req.get("stream").Type == gjson.True
	return req, nil
}

func (r *request) get(name string) gjson.Result { return gjson.ParseBytes(r.fields[name]) }

func (r *request) size() (bytes int) {
	for _, value := range r.fields {
		bytes += len(value)
	}
	return bytes
}

// applySettings sets the run's temperature, and lowers the output limit, which is in the field limitName, to the run's.
func (r *request) applySettings(settings v1alpha1.Model, limitName string) {
	if settings.Temperature != nil {
		r.fields["temperature"] = strconv.AppendFloat(nil, *settings.Temperature, 'f', -1, 64)
	}
	if limit := settings.MaxOutputTokens; limit > 0 {
		if asked := r.get(limitName).Num; asked >= 1 && asked < float64(limit) {
			limit = int64(asked)
		}
		r.fields[limitName] = strconv.AppendInt(nil, limit, 10)
	}
}

// userTexts returns the texts of the user's messages, whose content is a string or a list of parts.
func userTexts(messages gjson.Result) (texts []string) {
	for _, message := range messages.ForEach {
		if message.Get("role").Str != "user" {
			continue
		}
		content := message.Get("content")
		if content.Type == gjson.String {
			texts = append(texts, content.Str)
			continue
		}
		for _, part := range content.ForEach {
			if said := part.Get("text").Str; said != "" {
				texts = append(texts, said)
			}
		}
	}
	return texts
}
