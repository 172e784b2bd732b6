// Package client is what the plugin, and any other front end, does to a cluster: it lists and watches runs and
// Approvals, decides, and reads archives and journals. A Client is built from a rest.Config and shares no state with
// other Clients. Its watches survive disconnects, it checks stored data against its digest, and its errors name the RBAC
// right that the user lacks.
package client

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Client acts as one user. It is safe for concurrent use once its fields are set.
type Client struct {
	// Namespace is used by the methods that take only a name.
	Namespace string
	S3        S3Access
	// Warn, if set, receives admission's warnings about a new run, request or batch.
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
	// The default of 5 requests a second would make interactive use noticeably slow.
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

// forResource directs a request at a resource in a namespace. An empty namespace means all namespaces.
func forResource(request *rest.Request, namespace, resource string) *rest.Request {
	return request.NamespaceIfScoped(namespace, namespace != "").Resource(resource)
}

// selection picks objects of one of Gatehouse's resources. An empty namespace means all, and fields is a field selector.
type selection struct{ resource, namespace, fields string }

// query returns the request that lists or watches a selection.
func (c *Client) query(s selection, options metav1.ListOptions) *rest.Request {
	options.FieldSelector = s.fields
	return forResource(c.gatehouse.Get(), s.namespace, s.resource).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// get reads one object. Its error names the right that the user lacks, if that is the cause.
func get[T any](ctx context.Context, group rest.Interface, namespace, resource, name string) (*T, error) {
	object := new(T)
	if err := forResource(group.Get(), namespace, resource).Name(name).Do(ctx).Into(any(object).(runtime.Object)); err != nil {
		return nil, access{"get", resource, namespace}.explain(err)
	}
	return object, nil
}

func list[T metav1.Object](ctx context.Context, c *Client, s selection) (objects []T, err error) {
	listed, err := c.query(s, metav1.ListOptions{}).Do(ctx).Get()
	if err != nil {
		return nil, access{"list", s.resource, s.namespace}.explain(err)
	}
	err = meta.EachListItem(listed, func(item runtime.Object) error {
		objects = append(objects, item.(T))
		return nil
	})
	return objects, err
}
