package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

const renewalCheck = time.Hour

// Rotator renews the Secret, injects the CA bundle into the webhook configurations, and provides this replica's serving
// certificate. It runs on every replica, and optimistic locking resolves the races. It is not cert-controller, which
// replaces its CA with no overlap and waits for a mounted Secret, nor library-go's rotator, which needs the right to
// watch ConfigMaps.
type Rotator struct {
	Client client.Client
	Secret client.ObjectKey
	// Host is the name under which clients reach the manager.
	Host string
	// Webhooks is the name of the mutating and of the validating webhook configuration.
	Webhooks string

	serving  atomic.Pointer[tls.Certificate]
	injected atomic.Bool
}

// SetupWithManager watches the Secret and the webhook configurations.
func (r *Rotator) SetupWithManager(mgr ctrl.Manager) error {
	single := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: r.Secret}}
	})
	return ctrl.NewControllerManagedBy(mgr).Named("certificates").
		Watches(&corev1.Secret{}, single).
		Watches(&admissionv1.MutatingWebhookConfiguration{}, single).
		Watches(&admissionv1.ValidatingWebhookConfiguration{}, single).
		WithOptions(controller.Options{NeedLeaderElection: new(false)}).
		Complete(r)
}

// Reconcile renews, serves and injects the certificates.
func (r *Rotator) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	switch err := r.sync(ctx); {
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return ctrl.Result{}, nil // another replica wrote first, and the watch event of that write requeues the Secret
	case err != nil:
		return ctrl.Result{}, err
	}
	r.injected.Store(true)
	return ctrl.Result{RequeueAfter: renewalCheck}, nil
}

func (r *Rotator) sync(ctx context.Context) error {
	ring, err := r.renew(ctx)
	if err != nil {
		return err
	}
	serving := ring.serving(time.Now())
	r.serving.Store(serving)
	if log := logr.FromContextOrDiscard(ctx).V(1); log.Enabled() {
		log.Info("Chose the serving certificate", "expires", serving.Leaf.NotAfter, "trustedCertificates", len(ring))
	}
	bundle, err := ring.bundle()
	if err != nil {
		return err
	}
	return r.inject(ctx, bundle)
}

func (r *Rotator) renew(ctx context.Context) (keyring, error) {
	secret := &corev1.Secret{}
	if err := r.Client.Get(ctx, r.Secret, secret); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the certificates: %w", err)
	}
	ring, err := keyring(secret.Data).renewed(r.Host, time.Now())
	if err != nil || maps.EqualFunc(ring, secret.Data, bytes.Equal) {
		return ring, err
	}
	secret.Namespace, secret.Name, secret.Data = r.Secret.Namespace, r.Secret.Name, ring
	if secret.ResourceVersion == "" {
		err = r.Client.Create(ctx, secret)
	} else {
		err = r.Client.Update(ctx, secret)
	}
	if err != nil {
		return nil, fmt.Errorf("storing the certificates: %w", err)
	}
	ctrl.LoggerFrom(ctx).Info("Updated the certificates", "trustedCertificates", len(ring))
	return ring, nil
}

func (r *Rotator) inject(ctx context.Context, bundle []byte) error {
	mutating, validating := &admissionv1.MutatingWebhookConfiguration{}, &admissionv1.ValidatingWebhookConfiguration{}
	for _, config := range []client.Object{mutating, validating} {
		if err := r.Client.Get(ctx, client.ObjectKey{Name: r.Webhooks}, config); err != nil {
			return fmt.Errorf("reading the webhook configuration: %w", err)
		}
	}
	stale := map[client.Object]bool{}
	trust := func(config client.Object, webhook *admissionv1.WebhookClientConfig) {
		if !bytes.Equal(webhook.CABundle, bundle) {
			webhook.CABundle, stale[config] = bundle, true
		}
	}
	for i := range mutating.Webhooks {
		trust(mutating, &mutating.Webhooks[i].ClientConfig)
	}
	for i := range validating.Webhooks {
		trust(validating, &validating.Webhooks[i].ClientConfig)
	}
	for config := range stale {
		if err := r.Client.Update(ctx, config); err != nil {
			return fmt.Errorf("putting the certificates into the webhook configuration: %w", err)
		}
	}
	return nil
}

// Bundle returns the certificates that clients must trust, as PEM.
func (r *Rotator) Bundle(ctx context.Context) ([]byte, error) {
	secret := &corev1.Secret{}
	if err := r.Client.Get(ctx, r.Secret, secret); err != nil {
		return nil, fmt.Errorf("reading the certificates: %w", err)
	}
	return keyring(secret.Data).bundle()
}

// ConfigureTLS makes a TLS server use the current serving certificate.
func (r *Rotator) ConfigureTLS(config *tls.Config) {
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if cert := r.serving.Load(); cert != nil {
			return cert, nil
		}
		return nil, errors.New("there is no certificate yet")
	}
}

// Ready fails until the API server trusts this replica's certificate.
func (r *Rotator) Ready(*http.Request) error {
	if !r.injected.Load() {
		return errors.New("the webhook configurations do not hold the certificates yet")
	}
	return nil
}
