package manager

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/controllers/notifier"
	"gatehouse.dev/gatehouse/internal/manager/notify"
)

// addReceiver parses the -notification-receiver flag.
func (o *Options) addReceiver(value string) error {
	name, values, found := strings.Cut(value, "=")
	if !found {
		return errors.New(`write it as NAME={"dir":"/etc/hook","events":["run.failed"]}`)
	}
	if slices.ContainsFunc(o.Receivers, func(r notify.Receiver) bool { return r.Name == name }) {
		return fmt.Errorf("two receivers are named %q: give each its own name", name)
	}
	receiver, err := notify.ParseReceiver(name, []byte(values))
	if err != nil {
		return err
	}
	o.Receivers = append(o.Receivers, receiver)
	return nil
}

// consoleURL allows no character that means something in Slack's markup.
var consoleURL = regexp.MustCompile(`^https?://([-.A-Za-z0-9]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?/?$`)

// setConsole parses the -console-url flag.
func (o *Options) setConsole(value string) error {
	if !consoleURL.MatchString(value) {
		return errors.New("write only the scheme and the host, such as https://gatehouse.example.com")
	}
	o.Notifications.Console = strings.TrimSuffix(value, "/")
	return nil
}

// checkReceivers refuses a route for a namespace that the manager does not serve.
func (s Scope) checkReceivers(receivers []notify.Receiver) error {
	for _, r := range receivers {
		for _, name := range r.Namespaces {
			if len(s.Namespaces) > 0 && !slices.Contains(s.Namespaces, name) {
				return fmt.Errorf("notifications.receivers.%s lists the namespace %q, which this manager does not serve: give the receiver to the one that does", r.Name, name)
			}
		}
	}
	return nil
}

func addNotifiers(ctx context.Context, mgr ctrl.Manager, o Options, recorder events.EventRecorder) error {
	receivers := slices.Clone(o.Receivers)
	for i := range receivers {
		receivers[i].Webhook.Transport = o.Notifications.Transport
		receivers[i].Webhook.Console = o.Notifications.Console
	}
	if o.Notifications.Dir != "" {
		receivers = append(receivers, notify.Unnamed(o.Notifications))
	}
	return (&notifier.Notifiers{
		Client: mgr.GetClient(), APIReader: strictReader{mgr.GetAPIReader()}, Events: recorder, Receivers: receivers,
		Lease: client.ObjectKey{Namespace: o.Namespace, Name: o.Name + "-notifications"},
	}).SetupWithManager(ctx, mgr)
}
