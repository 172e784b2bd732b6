package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

const (
	clonedRuns = 7
	// clonedFiles is the size of the repository. Its bundle must fit in a Secret.
	clonedFiles = 3000
	gitPassword = "bench"

	codingAgentFile = "config/samples/coding-agent.yaml"
	gitServerFile   = "test/e2e/testdata/git/server.yaml"
)

// gitServer is the pod of the end-to-end tests that serves a repository over HTTPS.
type gitServer struct {
	url, commit string
	// secret is in the benchmark's namespace, and has what a client needs.
	secret *corev1.Secret
}

// clonedStarts alternates between a run with a git workspace, and a pod with the same spec that only clones.
func (c cluster) clonedStarts(ctx context.Context) (_ []row, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	// The server has a namespace of its own, as deleteAndWait expects no pod but the model's.
	home := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "bench-git-"}}
	if err := c.Create(ctx, home); err != nil {
		return nil, err
	}
	created := []client.Object{home}
	defer func() {
		for _, object := range created {
			err = errors.Join(err, c.Delete(context.WithoutCancel(ctx), object))
		}
	}()
	server, err := c.startGitServer(ctx, home.Name)
	if err != nil {
		return nil, fmt.Errorf("starting the git server: %w", err)
	}
	policy := &v1alpha1.ToolPolicy{}
	if err := readManifests(codingAgentFile, policy); err != nil {
		return nil, err
	}
	policy.ObjectMeta = named(home.Name)
	for _, object := range []client.Object{server.secret, policy} {
		if err := c.Create(ctx, object); err != nil {
			return nil, err
		}
		created = append(created, object)
	}

	spec := scriptedSpec("short")
	spec.PolicyRef.Name = policy.Name
	spec.Workspace = &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: server.url, SecretRef: &v1alpha1.SecretReference{Name: server.secret.Name}}}
	template, err := c.podTemplateOf(ctx, spec)
	if err != nil {
		return nil, err
	}
	var runs, pods []time.Duration
	for i := range clonedRuns {
		name := fmt.Sprint(home.Name, "-", i)
		run, err := c.clonedStart(ctx, name, spec, server.commit)
		if err != nil {
			return nil, err
		}
		pod, err := c.lastPrintedTime(ctx, name, server.cloningPod(template))
		if err != nil {
			return nil, err
		}
		runs, pods = append(runs, run), append(pods, pod)
	}
	r := medianRow("apply to the first model request, with git / a bare pod that clones", runs, pods, 1.2)
	r.Note = fmt.Sprintf("%d files", clonedFiles)
	return []row{r}, nil
}

func (c cluster) clonedStart(ctx context.Context, name string, spec v1alpha1.AgentRunSpec, commit string) (time.Duration, error) {
	spec.Prompt = name
	run, sent, err := createAndWait(ctx, c, &v1alpha1.AgentRunList{}, &v1alpha1.AgentRun{ObjectMeta: named(name), Spec: spec}, finished)
	if err != nil {
		return 0, fmt.Errorf("waiting for the run %s: %w", name, err)
	}
	if status := run.Status; status.Phase != v1alpha1.RunSucceeded || status.Commit != commit {
		return 0, fmt.Errorf("the run %s ended as %s at the commit %q: %v", name, status.Phase, status.Commit, status.Conditions)
	}
	asked, err := c.firstRequest(ctx, "short", name)
	if err != nil {
		return 0, err
	}
	return asked.Sub(sent), c.deleteAndWait(ctx, run)
}

// cloningPod makes each container print the time. The git container first clones, as a person would.
func (s gitServer) cloningPod(template corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	template = withCommand(template, "sh", "-c", printTime)
	template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{
		Name: "authority", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: s.secret.Name}},
	})
	containers := template.Spec.Containers
	git := &containers[slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == podspec.GitContainer })]
	git.VolumeMounts = append(git.VolumeMounts, corev1.VolumeMount{Name: "authority", MountPath: "/authority"})
	git.Command = []string{
		"sh", "-c", `git -c http.sslCAInfo=/authority/ca.crt -c "http.extraHeader=$1" clone --quiet "$2" "$3" && ` + printTime, "sh",
		"Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("ci:"+gitPassword)), s.url, path.Join(workspace.Root, podlayout.GitTree, "app"),
	}
	git.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	return template
}

func (c cluster) startGitServer(ctx context.Context, home string) (gitServer, error) {
	bundle, commit, err := makeBundle(ctx)
	if err != nil {
		return gitServer{}, err
	}
	host := "git." + home + ".svc.cluster.local"
	chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	pod, service := &corev1.Pod{}, &corev1.Service{}
	if err := errors.Join(err, readManifests(gitServerFile, pod, service)); err != nil {
		return gitServer{}, err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "git-server"},
		Data:       map[string][]byte{"tls.crt": chain, "tls.key": key, "password": []byte(gitPassword), "bundle": bundle},
	}
	server := gitServer{url: "https://" + host + "/calendar.git", commit: commit, secret: &corev1.Secret{
		ObjectMeta: named(home), Data: map[string][]byte{"username": []byte("ci"), "password": []byte(gitPassword), "ca.crt": chain},
	}}
	// A pod is refused until its namespace has the default ServiceAccount.
	err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, client.ObjectKey{Namespace: home, Name: "default"}, &corev1.ServiceAccount{})
		return err == nil, client.IgnoreNotFound(err)
	})
	for _, object := range []client.Object{secret, service, pod} {
		object.SetNamespace(home)
		err = errors.Join(err, c.Create(ctx, object))
	}
	if err != nil {
		return server, err
	}
	return server, wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, client.ObjectKeyFromObject(pod), pod)
		return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready, err
	})
}

func makeBundle(ctx context.Context) (bundle []byte, commit string, err error) {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := makeRepository(ctx, dir, clonedFiles); err != nil {
		return nil, "", err
	}
	head, err := gitOutput(ctx, dir, "rev-parse", "HEAD")
	if err != nil {
		return nil, "", err
	}
	bundle, err = gitOutput(ctx, dir, "bundle", "create", "-", "HEAD", "main")
	return bundle, strings.TrimSpace(string(head)), err
}

// gitOutput runs git without this machine's configuration.
func gitOutput(ctx context.Context, dir string, args ...string) ([]byte, error) {
	var complaints strings.Builder
	git := exec.CommandContext(ctx, "git", args...)
	git.Dir, git.Stderr = dir, &complaints
	git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	printed, err := git.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, complaints.String())
	}
	return printed, nil
}

// readManifests decodes each YAML document of a file into the next object.
func readManifests(file string, objects ...any) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	documents := strings.Split(string(content), "\n---\n")
	if len(documents) != len(objects) {
		return fmt.Errorf("%s has %d documents, and not %d", file, len(documents), len(objects))
	}
	for i, document := range documents {
		err = errors.Join(err, yaml.Unmarshal([]byte(document), objects[i]))
	}
	return err
}
