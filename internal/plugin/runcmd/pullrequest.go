package runcmd

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
)

var (
	// publicForges has the only hosts whose kind is known. A guess from another name could send the token to the wrong API.
	publicForges = map[string]v1alpha1.Forge{"github.com": v1alpha1.ForgeGitHub, "gitlab.com": v1alpha1.ForgeGitLab, "codeberg.org": v1alpha1.ForgeGitea}
	forges       = []string{string(v1alpha1.ForgeGitHub), string(v1alpha1.ForgeGitLab), string(v1alpha1.ForgeGitea)}
	// urlHost is used in place of net/url, which refuses some of a batch's placeholders.
	urlHost = regexp.MustCompile(`^https?://([^/{]+)/`)
)

// pullRequestFlags ask for a pull request with a run's changes.
type pullRequestFlags struct {
	wanted, draft               bool
	forge, secret, base, branch string
	labels                      []string
}

func (f *pullRequestFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.wanted, "pr", false, "open a pull request with the changes; each --pr-* and --forge* flag implies it")
	flags.StringVar(&f.forge, "forge", "", "github, gitlab, or gitea for Gitea and Forgejo (default: known for github.com, gitlab.com and codeberg.org)")
	cli.CompleteChoices(cmd, "forge", forges...)
	flags.StringVar(&f.secret, "forge-secret", "", "the `NAME` of the Secret that may push and open pull requests (default: that of --git-secret)")
	flags.StringVar(&f.base, "pr-base", "", "the `BRANCH` to merge into (default: the one that is cloned)")
	flags.StringVar(&f.branch, "pr-branch", "", "the `BRANCH` to push (default: one below gatehouse/)")
	flags.BoolVar(&f.draft, "pr-draft", false, "open the pull request as a draft")
	flags.StringArrayVar(&f.labels, "pr-label", nil, "a `LABEL` for the pull request; may be repeated")
}

// set must follow projectFlags.set. manifestHost is the host of the repository before that.
func (f *pullRequestFlags) set(given func(flag string) bool, spec *v1alpha1.AgentRunSpec, manifestHost string) error {
	detailed := slices.ContainsFunc([]string{"forge", "forge-secret", "pr-base", "pr-branch", "pr-draft", "pr-label"}, given)
	pr := spec.PullRequest()
	switch off := given("pr") && !f.wanted; {
	case off && detailed:
		return errors.New("--pr=false asks for no pull request; remove it, or the other flags about one")
	case off && pr != nil:
		spec.Outputs.PullRequest = nil
		return nil
	case !f.wanted && !detailed && (pr == nil || !given("git")):
		return nil
	case spec.Git() == nil:
		return errors.New("a pull request is for a repository; add --git URL")
	}
	if err := f.check(given); err != nil {
		return err
	}
	pr = cmp.Or(pr, &v1alpha1.PullRequest{})
	host := gitHost(spec)
	if given("git") && (host == "" || host != manifestHost) {
		// The manifest's credential must not go to another host.
		pr.Forge, pr.SecretRef, pr.APIURL = "", v1alpha1.SecretReference{}, ""
	}
	pr.Forge = cmp.Or(v1alpha1.Forge(f.forge), pr.Forge, publicForges[host])
	pr.SecretRef.Name = cmp.Or(f.secret, pr.SecretRef.Name, cmp.Or(spec.Git().SecretRef, &v1alpha1.SecretReference{}).Name)
	pr.Base, pr.Branch = cmp.Or(f.base, pr.Base), cmp.Or(f.branch, pr.Branch)
	if given("pr-draft") {
		pr.Draft = f.draft
	}
	if given("pr-label") {
		pr.Labels = f.labels
	}
	switch {
	case pr.Forge == "":
		return errors.New("the pull request needs --forge github, gitlab or gitea, which is known only for github.com, gitlab.com and codeberg.org")
	case pr.SecretRef.Name == "":
		return errors.New("the pull request needs a credential; name its Secret with --forge-secret")
	}
	spec.Outputs = cmp.Or(spec.Outputs, &v1alpha1.Outputs{})
	spec.Outputs.PullRequest = pr
	return nil
}

// check never quotes a value, which may hold a token.
func (f *pullRequestFlags) check(given func(flag string) bool) error {
	values := [][2]string{{"forge", f.forge}, {"forge-secret", f.secret}, {"pr-base", f.base}, {"pr-branch", f.branch}}
	for _, label := range f.labels {
		values = append(values, [2]string{"pr-label", label})
	}
	for _, flag := range values {
		if given(flag[0]) && strings.TrimSpace(flag[1]) == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", flag[0])
		}
	}
	switch {
	case f.forge != "" && !slices.Contains(forges, f.forge):
		return errors.New("--forge takes github, gitlab or gitea, which also stands for Forgejo")
	case f.secret != "" && len(validation.IsDNS1123Subdomain(f.secret)) > 0:
		return errors.New("--forge-secret takes the name of a Secret in the run's namespace, and not the token itself")
	}
	return nil
}

// gitHost returns the host of a run's repository, with any port. It is empty if there is none, or if an item chooses it.
func gitHost(spec *v1alpha1.AgentRunSpec) string {
	match := urlHost.FindStringSubmatch(strings.ToLower(cmp.Or(spec.Git(), &v1alpha1.GitSource{}).URL))
	if match == nil {
		return ""
	}
	return match[1]
}
