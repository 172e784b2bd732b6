package notify

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

// Receiver is a webhook, and the messages that it gets.
type Receiver struct {
	// Name is the receiver's key in notifications.receivers. It is empty for the receiver of notifications.secretName.
	Name string
	Route
	// Details adds text from the task, the model and the approver to the messages.
	Details bool
	Webhook Webhook
}

// Route selects messages. A message must match each field that is set.
type Route struct {
	Events     []Event  `json:"events"`
	Namespaces []string `json:"namespaces,omitempty"`
	// Selector is a label selector, as for kubectl -l.
	Selector string `json:"selector,omitempty"`
}

// Unnamed returns the receiver of notifications.secretName. It gets only questions, because it may take any message for
// one. Release 0.1.0 sent it signed JSON over plain HTTP to any host, so that still works.
func Unnamed(webhook Webhook) Receiver {
	webhook.Cleartext = webhook.Format == JSON
	return Receiver{Route: Route{Events: []Event{ApprovalPending}}, Webhook: webhook}
}

// ParseReceiver returns a receiver from its chart values as JSON, in which dir stands for secretName.
func ParseReceiver(name string, values []byte) (Receiver, error) {
	var config struct {
		Route
		Dir     string `json:"dir"`
		Format  Format `json:"format"`
		Details bool   `json:"details"`
	}
	at := field.NewPath("notifications", "receivers", text.Line(name, 80))
	errs := strict.Decode(values, &config, at)
	if len(errs) > 0 {
		return Receiver{}, errs.ToAggregate()
	}
	if len(validation.IsDNS1123Label(name)) > 0 {
		errs = append(errs, strict.Problem(at, `is no valid name; use at most 63 lower-case letters, digits and "-"`))
	}
	if config.Dir == "" {
		errs = append(errs, strict.Problem(at.Child("dir"), "is missing; name the directory with the files url and signingKey"))
	}
	format := cmp.Or(config.Format, JSON)
	if format != JSON && format != Slack {
		errs = append(errs, field.Invalid(at.Child("format"), format, "write json or slack"))
	}
	receiver := Receiver{Name: name, Route: config.Route, Details: config.Details, Webhook: Webhook{Dir: config.Dir, Format: format}}
	return receiver, append(errs, config.check(at)...).ToAggregate()
}

func (r Route) check(at *field.Path) (errs field.ErrorList) {
	if len(r.Events) == 0 {
		errs = append(errs, strict.Problem(at.Child("events"), "is missing; list some of %v", events))
	}
	for i, event := range r.Events {
		if !slices.Contains(events, event) {
			errs = append(errs, field.Invalid(at.Child("events").Index(i), event, "unknown event; "+text.Suggest(event, events)))
		}
	}
	if r.Namespaces != nil && len(r.Namespaces) == 0 {
		errs = append(errs, strict.Problem(at.Child("namespaces"), "is empty; list namespaces, or remove it for all"))
	}
	for i, namespace := range r.Namespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			errs = append(errs, field.Invalid(at.Child("namespaces").Index(i), namespace, "write one namespace's name, not a pattern or a list"))
		}
	}
	if _, err := labels.Parse(r.Selector); err != nil {
		errs = append(errs, field.Invalid(at.Child("selector"), r.Selector, err.Error()+`; write it as for kubectl -l, such as "team=web,env in (prod,staging)"`))
	}
	return errs
}

// Covers reports whether the route has an event and a namespace. Its selector may still leave the message out.
func (r Route) Covers(event Event, namespace string) bool {
	return slices.Contains(r.Events, event) && (len(r.Namespaces) == 0 || slices.Contains(r.Namespaces, namespace))
}

// Selects reports whether the route's selector matches a set of labels.
func (r Route) Selects(set labels.Set) bool {
	selector, err := labels.Parse(r.Selector)
	return err == nil && selector.Matches(set)
}
