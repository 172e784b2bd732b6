// Package client is the kubectl plugin's client of a cluster. Its watches outlive disconnects, what it
// reads in pieces is checked against its digest, and its errors name the right that a user lacks.
package client

import (
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Client acts as the user of a kubeconfig.
type Client struct {
	// Namespace is the one that the flags or the kubeconfig's context name.
	Namespace string
	S3        S3Access
	// Warn, if set, is told what admission warns of in a new run or batch.
	Warn func(warning string)

	gatehouse, core, authentication, authorization rest.Interface
}

// New returns a client that acts as the user of config, in a namespace. It sends no request.
func New(config *rest.Config, namespace string) (*Client, error) {
	c := &Client{Namespace: namespace}
	if err := c.connect(rest.CopyConfig(config)); err != nil {
		return nil, fmt.Errorf("setting up the connection to %s: %w", config.Host, err)
	}
	return c, nil
}

func (c *Client) connect(config *rest.Config) error {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(v1alpha1.AddToScheme, corev1.AddToScheme, authenticationv1.AddToScheme, authorizationv1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	// The default of 5 a second would be felt between a key and its effect.
	config.QPS, config.Burst = 50, 100
	config.WarningHandler = rest.NoWarnings{}
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	for version, client := range map[schema.GroupVersion]*rest.Interface{
		v1alpha1.GroupVersion:               &c.gatehouse,
		corev1.SchemeGroupVersion:           &c.core,
		authenticationv1.SchemeGroupVersion: &c.authentication,
		authorizationv1.SchemeGroupVersion:  &c.authorization,
	} {
		config.GroupVersion, config.APIPath = &version, "/apis"
		if version.Group == "" {
			config.APIPath = "/api"
		}
		if *client, err = rest.RESTClientForConfigAndClient(config, transport); err != nil {
			return err
		}
	}
	return nil
}

// in aims a request at a resource in a namespace, or in all of them if that is empty.
func in(request *rest.Request, namespace, resource string) *rest.Request {
	return request.NamespaceIfScoped(namespace, namespace != "").Resource(resource)
}
