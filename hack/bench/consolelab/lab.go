// Package consolelab serves the console against an API server of its own, which holds many runs and Approvals. That
// server has only the CRDs, so it needs no cluster.
package consolelab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	gatehouse "gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console"
	"gatehouse.dev/gatehouse/internal/console/signin"
)

const (
	namespaces = 10
	person     = "alice"
)

// Lab is an API server, a console, and one person who uses both.
type Lab struct {
	// Client is the person's.
	Client *gatehouse.Client

	env   *envtest.Environment
	admin client.Client
	// api sends the person's requests to the API server at host.
	api  *http.Client
	host string

	console     *httptest.Server
	stopConsole context.CancelFunc
	signIn      *signin.Token
}

// Start returns a lab that has no runs yet. The caller must stop it.
func Start(ctx context.Context) (*Lab, error) {
	assets := os.Getenv("KUBEBUILDER_ASSETS")
	if assets == "" {
		printed, err := exec.CommandContext(ctx, "hack/tool.sh", "--envtest").Output()
		if err != nil {
			return nil, fmt.Errorf("finding the API server with hack/tool.sh: %w", err)
		}
		assets = strings.TrimSpace(string(printed))
	}
	l := &Lab{env: &envtest.Environment{
		BinaryAssetsDirectory: assets, UseExistingCluster: new(false), CRDDirectoryPaths: []string{"config/crd"}, ErrorIfCRDPathMissing: true,
		CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: time.Minute}, ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute,
	}}
	l.env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	config, err := l.env.Start()
	if err == nil {
		err = l.prepare(ctx, config)
	}
	if err == nil {
		err = l.serveConsole(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, l.env.Stop())
	}
	return l, nil
}

// Stop ends the console and the API server.
func (l *Lab) Stop() error {
	l.stopConsole()
	l.console.Close()
	return l.env.Stop()
}

// prepare creates the namespaces, and gives the person rights in all of them.
func (l *Lab) prepare(ctx context.Context, config *rest.Config) (err error) {
	kinds := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds)); err != nil {
		return err
	}
	if l.admin, err = client.New(config, client.Options{Scheme: kinds}); err != nil {
		return err
	}
	name, verbs := metav1.ObjectMeta{Name: "bench"}, []string{"get", "list", "watch", "patch"}
	objects := []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{APIGroups: []string{"", v1alpha1.GroupVersion.Group}, Resources: []string{"*"}, Verbs: verbs}}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: person}},
		},
	}
	for i := range namespaces {
		objects = append(objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaceOf(i)}})
	}
	for _, object := range objects {
		if err := l.admin.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) serveConsole(ctx context.Context) error {
	user, err := l.env.AddUser(envtest.User{Name: person}, nil)
	if err != nil {
		return err
	}
	config := user.Config()
	if l.Client, err = gatehouse.New(config, ""); err != nil {
		return err
	}
	if l.api, err = rest.HTTPClientFor(config); err != nil {
		return err
	}
	l.host, l.console = strings.TrimSuffix(config.Host, "/"), httptest.NewUnstartedServer(nil)
	origin := &url.URL{Scheme: "http", Host: l.console.Listener.Addr().String()}
	l.signIn = signin.NewToken(origin, l.Client, func(string) {})
	ctx, l.stopConsole = context.WithCancel(ctx)
	l.console.Config.Handler = console.New(ctx, console.Options{Origin: origin, SignIn: l.signIn})
	l.console.Start()
	return nil
}

func namespaceOf(i int) string { return fmt.Sprint("team-", i%namespaces) }
