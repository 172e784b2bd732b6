package manager

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/controllers/node"
	"gatehouse.dev/gatehouse/internal/manager/archivestore"
	"gatehouse.dev/gatehouse/internal/manager/nodeprofile"
	"gatehouse.dev/gatehouse/internal/manager/notify"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/manager/queue"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// Options configure a manager.
type Options struct {
	// Namespace is the namespace that the manager runs in.
	Namespace string
	// Name is the name of the manager's Service, Secret and Lease.
	Name string
	// Webhooks is the name of its webhook configurations. Defaults to Name.
	Webhooks string
	Scope    Scope
	// Host is where the API server and agents reach the manager. Defaults to the Service's name in DNS.
	Host string

	WebhookPort, GatewayPort      int
	HealthAddress, MetricsAddress string
	// ProfilingAddress is where pprof is served; "" disables it.
	ProfilingAddress string
	// Debug makes the controllers log their decisions, to DebugOutput or else to standard error.
	Debug       bool
	DebugOutput io.Writer
	// AuditOutput gets the audit log. Defaults to standard error.
	AuditOutput io.Writer
	// AuditRetention is how long a decided Approval is kept. Defaults to 30 days.
	AuditRetention time.Duration
	// ListenHost is the address that the webhooks and the gateway listen on; "" is all.
	ListenHost string

	Pods       podspec.Config
	Proofs     node.Config
	ActiveRuns queue.Limits
	Prices     money.Prices
	// DefaultStore is nil if the installation has none.
	DefaultStore *archivestore.S3
	// Notifications is the unnamed receiver, which exists only if its Dir is set. Its Transport and Console serve all receivers.
	Notifications notify.Webhook
	// Receivers are the named receivers of notifications.
	Receivers []notify.Receiver
}

// Bind declares the options as flags.
func (o *Options) Bind(flags *flag.FlagSet) {
	flags.StringVar(&o.Namespace, "namespace", "gatehouse-system", "the manager's own namespace")
	flags.StringVar(&o.Name, "name", "gatehouse", "the name of the manager's Service, Secret and Lease")
	flags.StringVar(&o.Webhooks, "webhooks-name", "", "the name of the manager's webhook configurations, if it is not -name")
	flags.Func("serve-namespace", "serve this namespace, and not all; may be repeated", func(name string) error {
		o.Scope.Namespaces = append(o.Scope.Namespaces, name)
		return nil
	})
	flags.BoolVar(&o.Scope.Secondary, "secondary", false, "leave the nodes' proofs and the status of ClusterToolPolicies to another manager")
	flags.IntVar(&o.WebhookPort, "webhook-port", 9443, "the port of the admission webhooks")
	flags.IntVar(&o.GatewayPort, "gateway-port", 8443, "the port of the gateway, on the manager and on its Service")
	flags.StringVar(&o.HealthAddress, "health-address", ":8081", "the address of /healthz and /readyz")
	flags.StringVar(&o.MetricsAddress, "metrics-address", ":8080", `the address of /metrics, or "0" for none`)
	flags.StringVar(&o.ProfilingAddress, "profiling-address", "", "the address of /debug/pprof/, which asks for no credentials, such as 127.0.0.1:6060; none unless given")
	flags.Func("log-level", "info, or debug to log each decision of the controllers too (default info)", o.setLogLevel)
	flags.StringVar(&o.Notifications.Dir, "notification-dir", "", "the directory with the files url and signingKey of a webhook to tell of pending Approvals")
	flags.StringVar((*string)(&o.Notifications.Format), "notification-format", string(notify.JSON), "the format of notifications: json or slack")
	flags.Func("notification-receiver", `a receiver of notifications, as NAME={"dir":"/etc/hook","events":["run.failed"]}; may be repeated`, o.addReceiver)
	flags.Func("console-url", "the address of the console, which notifications then link to", o.setConsole)

	flags.IntVar(&o.ActiveRuns.Total, "max-active-runs", 0, "how many runs may have a pod at a time; 0 for any number")
	flags.IntVar(&o.ActiveRuns.PerNamespace, "max-active-runs-per-namespace", 0, "the same for each namespace")
	o.ActiveRuns.Namespaces = map[string]int{}
	flags.Func("max-active-runs-in", "the same for one, as `NAMESPACE=NUMBER`; may be repeated", func(value string) (err error) {
		namespace, limit, _ := strings.Cut(value, "=")
		o.ActiveRuns.Namespaces[namespace], err = strconv.Atoi(limit)
		return err
	})

	o.ActiveRuns.ArchiveBytes = defaultArchiveBudget
	flags.Func("archive-budget", "how much the archives in ConfigMaps may take in all, or 0 for any amount (default 768Mi)", budgetInto(&o.ActiveRuns.ArchiveBytes))
	flags.Func("archive-store", "the S3 store of runs that name none, as spec.outputs.s3 in JSON; its Secret is read from "+storeKeysDir, o.setDefaultStore)

	flags.Func("audit-retention", "how long a decided Approval is kept (default 720h)", retentionInto(&o.AuditRetention))

	o.Prices = money.Prices{}
	flags.Func("price", `a model's US dollars for a million tokens, as MODEL={"input":"3","output":"15"}; may be repeated`, priceInto(o.Prices))

	flags.StringVar(&o.Pods.Image, "agent-image", "", "the image of run pods (required)")
	flags.StringVar((*string)(&o.Pods.PullPolicy), "agent-image-pull-policy", string(corev1.PullIfNotPresent), "the pull policy of run pods")
	flags.Func("run-pull-secret", "a Secret in each run's namespace with which its pods pull images; may be repeated", secretInto(&o.Pods.PullSecrets))
	flags.BoolVar(&o.Pods.LandlockOnly, "landlock-only", false, "confine every run with Landlock, and neither prove nor label nodes")
	flags.StringVar(&o.Pods.SCC, "scc", "", "on OpenShift, the SecurityContextConstraints of run pods and of the pods that prove nodes")
	flags.StringVar(&o.Pods.SeccompProfile, "seccomp-profile", nodeprofile.SeccompPath, "the Localhost seccomp profile of toolbox containers")
	flags.StringVar(&o.Pods.AppArmorProfile, "apparmor-profile", nodeprofile.AppArmorName, "the Localhost AppArmor profile of toolbox containers, on nodes that need one")
	flags.Func("agent-resources", "the resources of agent containers, as JSON", resourcesInto(&o.Pods.AgentResources))
	flags.Func("toolbox-resources", "the resources of toolbox containers, as JSON", resourcesInto(&o.Pods.ToolboxResources))

	flags.StringVar(&o.Pods.Outbound.Proxy, "outbound-proxy", "", "the URL of the proxy by which the cluster reaches the outside")
	flags.StringVar(&o.Pods.Outbound.NoProxy, "outbound-no-proxy", "", "what is reached without that proxy, as in NO_PROXY")
	flags.Func("outbound-ca-file", "a PEM file of authorities to trust beside the public ones", func(name string) error {
		bundle, err := os.ReadFile(name)
		o.Pods.Outbound.CABundle = string(bundle)
		return err
	})

	flags.StringVar(&o.Pods.Tracing.Endpoint, "tracing-endpoint", "", "the base URL of the OTLP/HTTP receiver that agents send traces to")
	flags.StringVar(&o.Pods.Tracing.HeaderDir, "tracing-header-dir", "", "a directory with a file for each header that the receiver of traces needs")
	flags.BoolVar(&o.Pods.Tracing.Content, "tracing-content", false, "put prompts, answers, arguments and results in traces")

	flags.BoolVar(&o.Proofs.InstallsSeccomp, "installs-seccomp", false, "the node installer provides the default seccomp profile")
	flags.BoolVar(&o.Proofs.InstallsAppArmor, "installs-apparmor", false, "the node installer provides the default AppArmor profile")
	flags.Func("proof-pull-secret", "a Secret with which the pods that prove nodes pull the agent image; may be repeated", secretInto(&o.Proofs.PullSecrets))
}

func secretInto(secrets *[]corev1.LocalObjectReference) func(string) error {
	return func(name string) error {
		*secrets = append(*secrets, corev1.LocalObjectReference{Name: name})
		return nil
	}
}

func resourcesInto(resources *corev1.ResourceRequirements) func(string) error {
	return func(value string) error { return yaml.UnmarshalStrict([]byte(value), resources) }
}

// complete validates the options, and sets those that derive from others.
func (o *Options) complete() error {
	if o.Pods.Image == "" {
		return errors.New("-agent-image is required: name the image of run pods")
	}
	if n := o.Notifications; n.Dir != "" && n.Format != notify.JSON && n.Format != notify.Slack {
		return fmt.Errorf("-notification-format is %q: write json or slack", n.Format)
	}
	if o.Pods.SeccompProfile == "" || o.Pods.AppArmorProfile == "" {
		return errors.New("toolbox.seccompProfile or toolbox.appArmorProfile is empty: name a Localhost profile, or keep the default")
	}
	if l := o.ActiveRuns; slices.Min(slices.AppendSeq([]int{l.Total, l.PerNamespace}, maps.Values(l.Namespaces))) < 0 {
		return errors.New("a limit in activeRuns is negative: give a number of runs, or 0 for no limit")
	}
	if err := errors.Join(checkOutbound(o.Pods.Outbound), o.Pods.Tracing.Check()); err != nil {
		return err
	}
	if err := errors.Join(o.Scope.check(o.ActiveRuns), o.Scope.checkReceivers(o.Receivers)); err != nil {
		return err
	}
	if store := o.DefaultStore; store != nil {
		store.Authorities, store.Proxy = o.Pods.Outbound.CABundle, outboundProxy(o.Pods.Outbound)
	}
	o.AuditRetention = cmp.Or(o.AuditRetention, defaultAuditRetention)
	o.Webhooks = cmp.Or(o.Webhooks, o.Name)
	o.Proofs.Namespace = o.Namespace
	// The installer provides only the default profiles, so a proof must not wait for it to provide a custom one.
	o.Proofs.InstallsSeccomp = o.Proofs.InstallsSeccomp && o.Pods.SeccompProfile == nodeprofile.SeccompPath
	o.Proofs.InstallsAppArmor = o.Proofs.InstallsAppArmor && o.Pods.AppArmorProfile == nodeprofile.AppArmorName
	if o.Host == "" {
		o.Host = fmt.Sprintf("%s.%s.svc", o.Name, o.Namespace)
	}
	o.Pods.GatewayURL = fmt.Sprintf("https://%s:%d", o.Host, o.GatewayPort)
	return nil
}
