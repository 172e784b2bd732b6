// Package manager wires up the operator: the controllers, which run on the leader, and the webhooks, the gateway and
// the certificate rotator, which run on every replica.
package manager

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/controllers/agentbatch"
	"gatehouse.dev/gatehouse/controllers/agentrequest"
	"gatehouse.dev/gatehouse/controllers/agentrun"
	"gatehouse.dev/gatehouse/controllers/agentschedule"
	"gatehouse.dev/gatehouse/controllers/approval"
	"gatehouse.dev/gatehouse/controllers/node"
	"gatehouse.dev/gatehouse/controllers/toolpolicy"
	"gatehouse.dev/gatehouse/internal/manager/access"
	"gatehouse.dev/gatehouse/internal/manager/auditlog"
	"gatehouse.dev/gatehouse/internal/manager/certs"
	"gatehouse.dev/gatehouse/internal/manager/gateway"
	"gatehouse.dev/gatehouse/internal/manager/metrics"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
	"gatehouse.dev/gatehouse/internal/manager/record"
	"gatehouse.dev/gatehouse/internal/manager/statuswriter"
	"gatehouse.dev/gatehouse/internal/manager/webhook"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// Run runs a manager until ctx ends.
func Run(ctx context.Context, cluster *rest.Config, o Options) error {
	if err := o.complete(); err != nil {
		return err
	}
	var err error
	if o.Notifications.Transport, err = outboundTransport(o.Pods.Outbound); err != nil {
		return err
	}
	if err := awaitAPIServer(ctx, cluster); errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return fmt.Errorf("reaching the API server: %w", err)
	}
	if len(o.Scope.Namespaces) > 0 {
		return runLimited(ctx, cluster, o)
	}
	return run(ctx, cluster, o)
}

func run(ctx context.Context, cluster *rest.Config, o Options) error {
	rotator := &certs.Rotator{Secret: client.ObjectKey{Namespace: o.Namespace, Name: o.Name}, Host: o.Host, Webhooks: o.Webhooks}
	mgr, err := newManager(cluster, o, rotator)
	if err != nil {
		return fmt.Errorf("creating the manager: %w", err)
	}
	if o.Debug {
		mgr = debugManager{Manager: mgr, output: cmp.Or[io.Writer](o.DebugOutput, os.Stderr)}
	}
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return fmt.Errorf("creating the client for logs: %w", err)
	}
	cached, apiReader, events := mgr.GetClient(), strictReader{mgr.GetAPIReader()}, mgr.GetEventRecorder("gatehouse")
	cached = sizeReporter{cached, events}
	audit := auditlog.New(cmp.Or[io.Writer](o.AuditOutput, os.Stderr))
	status := statuswriter.Writer{Client: cached, Events: events, Count: func(before, after *v1alpha1.AgentRun) {
		metrics.RunChanged(before, after)
		audit.RunChanged(before, after)
	}}
	rotator.Client = cached
	templates := webhook.Templates{APIReader: apiReader, Prices: o.Prices, ValidateTimes: agentschedule.ValidateTimes}
	webhook.Register(mgr.GetWebhookServer(), templates, access.Reviewer{Client: mgr.GetClient()}, fmt.Sprintf("system:serviceaccount:%s:%s", o.Namespace, o.Name))

	err = errors.Join(
		objectcache.AddIndexes(ctx, mgr.GetFieldIndexer()),
		rotator.SetupWithManager(mgr),
		(&agentrun.Reconciler{Client: cached, APIReader: apiReader, Logs: core, Status: status, Pods: o.Pods, CABundle: rotator.Bundle, Limits: o.ActiveRuns, DefaultStore: o.DefaultStore != nil}).SetupWithManager(mgr),
		(&agentbatch.Reconciler{Client: cached, APIReader: apiReader, Events: events, CheckItems: templates.CheckItems,
			Slots: func(namespace string) int { return o.ActiveRuns.Slots(namespace, o.DefaultStore != nil) }}).SetupWithManager(mgr),
		(&agentschedule.Reconciler{Client: cached, APIReader: apiReader, Events: events}).SetupWithManager(mgr),
		(&agentrequest.Reconciler{Client: cached, APIReader: apiReader, Events: events}).SetupWithManager(mgr),
		(&approval.Reconciler{Client: cached, APIReader: apiReader, Events: events, Audit: audit, Retention: o.AuditRetention}).SetupWithManager(mgr),
		(&toolpolicy.Reconciler{Client: cached, Events: events, Audit: audit, Kind: policystore.ToolPolicy}).SetupWithManager(mgr),
		addGateway(ctx, mgr, o, status, rotator),
		addMetrics(ctx, mgr, o),
		mgr.Add(auditlog.Watcher{Log: audit, Informers: mgr.GetCache(), Guardrails: !o.Scope.Secondary}),
		addNotifiers(ctx, mgr, o, events),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("certificates", rotator.Ready),
	)
	if !o.Scope.Secondary {
		err = errors.Join(err, (&toolpolicy.Reconciler{Client: cached, Events: events, Audit: audit, Kind: policystore.ClusterToolPolicy}).SetupWithManager(mgr))
	}
	if !o.Scope.Secondary && !o.Pods.LandlockOnly {
		err = errors.Join(err, addProofs(ctx, mgr, o))
	}
	if o.DefaultStore != nil {
		err = errors.Join(err, (&agentrun.LinkRenewer{Client: cached, APIReader: apiReader, Store: o.DefaultStore}).SetupWithManager(mgr))
	}
	if err != nil {
		return fmt.Errorf("setting up the manager: %w", err)
	}
	return mgr.Start(ctx)
}

func newManager(cluster *rest.Config, o Options, rotator *certs.Rotator) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, admissionv1.AddToScheme, authenticationv1.AddToScheme, authorizationv1.AddToScheme, coordinationv1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	runPods, err := labels.Parse(v1alpha1.RunLabel)
	if err != nil {
		return nil, err
	}
	ours, webhooks := fields.OneTermEqualSelector("metadata.name", o.Name), fields.OneTermEqualSelector("metadata.name", o.Webhooks)
	cached := cache.Options{
		NewInformer:      gateway.NewInformer,
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Node{}:       {Transform: nodes.Trim},
			&v1alpha1.AgentRun{}: {Transform: objectcache.TrimRun},
			&v1alpha1.Approval{}: {Transform: record.ForCache},
			&corev1.Pod{}:        {Label: runPods, Transform: objectcache.TrimPod},
			&corev1.Secret{}:     {Field: ours, Namespaces: map[string]cache.Config{o.Namespace: {}}},
			&admissionv1.MutatingWebhookConfiguration{}:   {Field: webhooks},
			&admissionv1.ValidatingWebhookConfiguration{}: {Field: webhooks},

			&v1alpha1.AgentRequest{}: {Transform: objectcache.TrimRequest},
		},
	}
	if err := o.Scope.limit(&cached); err != nil {
		return nil, err
	}

	return ctrl.NewManager(cluster, ctrl.Options{
		Scheme: scheme,
		Cache:  cached,
		Client: client.Options{Cache: &client.CacheOptions{Unstructured: true}, FieldOwner: "gatehouse"},
		// Controller names must be unique in a process, and tests run several managers in one process.
		Controller: config.Controller{SkipNameValidation: new(true)},

		LeaderElection:                true,
		LeaderElectionID:              o.Name,
		LeaderElectionNamespace:       o.Namespace,
		LeaderElectionReleaseOnCancel: true,

		HealthProbeBindAddress: o.HealthAddress,
		PprofBindAddress:       o.ProfilingAddress,
		Metrics:                metricsserver.Options{BindAddress: o.MetricsAddress},
		WebhookServer: webhookserver.NewServer(webhookserver.Options{
			Host: o.ListenHost, Port: o.WebhookPort, TLSOpts: []func(*tls.Config){rotator.ConfigureTLS},
		}),
	})
}

// addProofs adds the controller that proves nodes. Its pods run in the manager's own namespace, which the cache may not
// hold.
func addProofs(ctx context.Context, mgr ctrl.Manager, o Options) error {
	namespace := &corev1.Namespace{}
	if err := mgr.GetAPIReader().Get(ctx, client.ObjectKey{Name: o.Namespace}, namespace); err != nil {
		return fmt.Errorf("reading the manager's namespace: %w", err)
	}
	return (&node.Reconciler{Config: o.Proofs, Client: mgr.GetClient(), Pods: o.Pods.In(namespace)}).SetupWithManager(ctx, mgr)
}

// addMetrics adds the metrics watcher. Every replica watches the cache, and only the leader exports gauges.
func addMetrics(ctx context.Context, mgr ctrl.Manager, o Options) error {
	if o.MetricsAddress == "0" {
		return nil
	}
	watcher, err := metrics.Watch(ctx, mgr.GetCache(), metrics.Archives{Budget: o.ActiveRuns.ArchiveBytes, DefaultStore: o.DefaultStore != nil})
	if err != nil {
		return fmt.Errorf("watching for the metrics: %w", err)
	}
	return mgr.Add(watcher)
}
