package runcmd

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// gitURL matches an HTTP address with no credentials, or one that starts with a batch's placeholder.
var gitURL = regexp.MustCompile(`^(https?://[^/@?#]+(/[^?#]*)?|\{\{.*)$`)

// projectFlags say which repository a run works on, with which tools, and how its work is checked.
type projectFlags struct{ url, ref, secret, image, verify string }

func (f *projectFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.url, "git", "", "the HTTPS `URL` of a repository to clone into the workspace")
	flags.StringVar(&f.ref, "git-ref", "", "the branch, tag or commit to check out (default: the repository's)")
	flags.StringVar(&f.secret, "git-secret", "", "the `NAME` of the Secret with the repository's credentials")
	flags.StringVar(&f.image, "image", "", "the image in which the tools run (default: the installation's)")
	flags.StringVar(&f.verify, "verify", "", "a `COMMAND` that must succeed before the run does")
}

func (f *projectFlags) set(given func(flag string) bool, spec *v1alpha1.AgentRunSpec) error {
	for _, flag := range [][2]string{{"git", f.url}, {"git-ref", f.ref}, {"git-secret", f.secret}, {"image", f.image}, {"verify", f.verify}} {
		if given(flag[0]) && strings.TrimSpace(flag[1]) == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", flag[0])
		}
	}
	if f.image != "" {
		spec.Toolbox = cmp.Or(spec.Toolbox, &v1alpha1.Toolbox{})
		spec.Toolbox.Image = f.image
	}
	if f.verify != "" {
		spec.Verify = cmp.Or(spec.Verify, &v1alpha1.Verify{})
		spec.Verify.Command = f.verify
	}
	return f.setGit(spec)
}

// setGit never quotes a value, which may hold a token.
func (f *projectFlags) setGit(spec *v1alpha1.AgentRunSpec) error {
	switch {
	case f.url+f.ref+f.secret == "":
		return nil
	case f.url == "" && spec.Git() == nil:
		return errors.New("--git-ref and --git-secret are for a repository; add --git URL")
	case f.url != "" && !gitURL.MatchString(f.url):
		return errors.New("--git takes an address such as https://git.example.com/team/app.git, and not SSH or a local path; " +
			"give credentials with --git-secret, and a branch with --git-ref")
	case f.secret != "" && len(validation.IsDNS1123Subdomain(f.secret)) > 0:
		return errors.New("--git-secret takes the name of a Secret in the run's namespace, and not the token itself")
	}
	spec.Workspace = cmp.Or(spec.Workspace, &v1alpha1.Workspace{})
	if f.url != "" {
		// The manifest's Secret and ref are for its own repository, and its credentials must not go to another host.
		spec.Workspace.Git = &v1alpha1.GitSource{URL: f.url}
	}
	git := spec.Workspace.Git
	git.Ref = cmp.Or(f.ref, git.Ref)
	if f.secret != "" {
		git.SecretRef = &v1alpha1.SecretReference{Name: f.secret}
	}
	return nil
}
