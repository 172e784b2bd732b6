// Package cijob runs the scripts of the CI jobs in examples/events, with stand-ins for GitHub's and GitLab's servers.
package cijob

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

// Issue is what a forge knows of an issue. An empty Body is sent as null, as the forges do.
type Issue struct {
	Number             int
	Title, Body, Label string
}

// Hostile is an issue whose text would run a command or be changed, if a shell or a template engine saw it.
var Hostile = Issue{
	Number: 1234567,
	Label:  "agent",
	Title:  `It's "broken"; $(touch ran) ` + "`touch ran`" + ` {{ params.body }}`,
	Body:   "\"}}\r\n'; touch ran #\nEOF\n$KUBE_TOKEN ${HOME} $$ ${{ secrets.KUBE_TOKEN }} \\(env) \\n %s {{ .Input }}\n---\nkind: Secret\n<é> \n\n",
}

// Prompt returns the prompt that the example's template makes of the issue.
func (i Issue) Prompt() string { return fmt.Sprintf("Issue %d: %s\n\n%s", i.Number, i.Title, i.Body) }

// GitHubEvent returns the event that GitHub sends when the issue gets its label.
func (i Issue) GitHubEvent() map[string]any {
	return map[string]any{
		"action": "labeled", "label": map[string]any{"name": i.Label}, "repository": map[string]any{"full_name": "acme/app"},
		"issue": map[string]any{"number": i.Number, "title": i.Title, "body": i.bodyOrNull()},
	}
}

func (i Issue) bodyOrNull() any {
	if i.Body == "" {
		return nil
	}
	return i.Body
}

// Runner runs the jobs against one cluster.
type Runner struct {
	// Root is the repository's root, and Kubectl the path of kubectl.
	Root, Kubectl string
	// Server and Authority are the API server's address and its authority, as PEM.
	Server, Authority string
	// Namespace replaces that of the examples.
	Namespace string
	// Token is the token that the jobs are issued.
	Token string
	// StoredToken gives GitHub's job the token as a secret, and not from the OIDC endpoint.
	StoredToken bool
}

// GitHub runs the steps of the workflow. The error holds what a step that failed has printed.
func (r Runner) GitHub(issue Issue) error {
	ginkgo.GinkgoHelper()
	var workflow struct {
		Jobs map[string]struct {
			Env   map[string]string
			Steps []struct {
				Env map[string]string
				Run string
			}
		}
	}
	r.read(".github/workflows/fix-issue.yaml", &workflow)
	job, dir := workflow.Jobs["request"], ginkgo.GinkgoT().TempDir()
	gomega.Expect(job.Steps).NotTo(gomega.BeEmpty())

	env := append(assignments(job.Env), "GITHUB_EVENT_PATH="+writeFile(asJSON(issue.GitHubEvent())))
	settings := map[string]string{"${{ vars.KUBE_SERVER }}": r.Server, "${{ vars.KUBE_CA }}": r.Authority, "${{ secrets.KUBE_TOKEN }}": r.Token}
	if !r.StoredToken {
		settings["${{ secrets.KUBE_TOKEN }}"] = ""
		issuer := serve("/token?api-version=2.0&audience=gatehouse-ci", "Authorization", "Bearer of-the-job", map[string]any{"value": r.Token})
		env = append(env, "ACTIONS_ID_TOKEN_REQUEST_URL="+issuer+"/token?api-version=2.0", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=of-the-job")
	}
	for _, step := range job.Steps {
		gomega.Expect(step.Run).NotTo(gomega.ContainSubstring("${{"), "GitHub would put that expression's text in the script")
		for name, expression := range step.Env {
			gomega.Expect(settings).To(gomega.HaveKey(expression))
			step.Env[name] = settings[expression]
		}
		if err := r.run(dir, slices.Concat(env, assignments(step.Env)), "bash", "-eo", "pipefail", "-c", step.Run); err != nil {
			return err
		}
	}
	return nil
}

// GitLab runs the job's script. It leaves out before_script, which installs the programs.
func (r Runner) GitLab(issue Issue) error {
	ginkgo.GinkgoHelper()
	var jobs map[string]struct {
		Variables map[string]string
		Script    []string
	}
	r.read(".gitlab-ci.yml", &jobs)
	job := jobs["fix-issue"]
	gomega.Expect(job.Script).NotTo(gomega.BeEmpty())

	api := serve(fmt.Sprint("/projects/acme%2Fapp/issues/", issue.Number), "PRIVATE-TOKEN", "reads-issues", map[string]any{
		"iid": issue.Number, "title": issue.Title, "description": issue.bodyOrNull(), "labels": []string{issue.Label}, "state": "opened", "confidential": false,
	})
	env := append(assignments(job.Variables),
		"TRIGGER_PAYLOAD="+writeFile(fmt.Sprintf(`{"issue": "%d", "id": "7", "ref": "main", "variables": {}}`, issue.Number)),
		"CI_API_V4_URL="+api, "ISSUES_TOKEN=reads-issues", "KUBE_SERVER="+r.Server, "KUBE_CA="+writeFile(r.Authority), "KUBE_TOKEN="+r.Token)
	return r.run(ginkgo.GinkgoT().TempDir(), env, "sh", "-ec", strings.Join(job.Script, "\n"))
}

func (r Runner) read(example string, into any) {
	ginkgo.GinkgoHelper()
	content, err := os.ReadFile(filepath.Join(r.Root, "examples/events", example))
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	gomega.Expect(yaml.Unmarshal([]byte(strings.ReplaceAll(string(content), "team-web", r.Namespace)), into)).To(gomega.Succeed())
}

func (r Runner) run(dir string, env []string, shell string, args ...string) error {
	ginkgo.GinkgoHelper()
	kubectl, err := filepath.Abs(r.Kubectl)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	command := exec.Command(shell, args...)
	command.Dir, command.Env = dir, slices.Concat(env, []string{"HOME=" + dir, "PATH=" + filepath.Dir(kubectl) + ":" + os.Getenv("PATH")})
	printed, err := command.CombinedOutput()
	gomega.Expect(filepath.Join(dir, "ran")).NotTo(gomega.BeAnExistingFile(), "a shell ran the issue's text")
	gomega.Expect(string(printed)).NotTo(gomega.ContainSubstring(r.Token), "the job's log has its token")
	if err != nil {
		return fmt.Errorf("running the job: %w: %s", err, printed)
	}
	return nil
}

// serve answers one request with JSON, if that has the credential. It returns the server's address.
func serve(uri, header, credential string, answer any) string {
	body := asJSON(answer)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.RequestURI != uri || request.Header.Get(header) != credential {
			http.NotFound(w, request)
			return
		}
		_, _ = w.Write([]byte(body))
	}))
	ginkgo.DeferCleanup(server.Close)
	return server.URL
}

func assignments(variables map[string]string) (env []string) {
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return env
}

func asJSON(value any) string {
	ginkgo.GinkgoHelper()
	encoded, err := json.Marshal(value)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return string(encoded)
}

func writeFile(content string) string {
	ginkgo.GinkgoHelper()
	path := filepath.Join(ginkgo.GinkgoT().TempDir(), "file")
	gomega.Expect(os.WriteFile(path, []byte(content), 0o600)).To(gomega.Succeed())
	return path
}
