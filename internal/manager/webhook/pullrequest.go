package webhook

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/egress/host"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/pullrequest"
	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

// checkPullRequest validates outputs.pullRequest. at is the path of the spec. Each error is on the field that causes it,
// as a batch checks a field with a placeholder only for its items.
func checkPullRequest(spec *v1alpha1.AgentRunSpec, at *field.Path) field.ErrorList {
	request, git := spec.PullRequest(), spec.Git()
	if request == nil {
		return nil
	}
	gitAt, at := at.Child("workspace", "git"), at.Child("outputs", "pullRequest")
	c := strict.Checker{Errors: checkName(request.SecretRef.Name, at.Child("secretRef", "name"), "Secret")}
	if git == nil {
		c.Required(gitAt, "outputs.pullRequest needs the repository to open the pull request in")
		return c.Errors
	}
	checkForgeRepository(&c, git.URL, gitAt.Child("url"))
	if request.APIURL != "" {
		checkAPIURL(&c, request.APIURL, at.Child("apiURL"))
	}
	checkBranches(&c, request, git.Ref, at)
	for i, label := range request.Labels {
		switch at := at.Child("labels").Index(i); {
		case strings.TrimSpace(label) == "" || strings.ContainsFunc(label, unicode.IsControl):
			c.Invalid(at, label, "must be the name of a label, on one line")
		case request.Forge == v1alpha1.ForgeGitLab && strings.Contains(label, ","):
			c.Invalid(at, label, "holds a comma, at which GitLab would split it; give each label its own entry")
		}
	}
	return c.Errors
}

// checkForgeRepository never quotes the URL, which may hold a secret. checkGit reports one that is no web address.
func checkForgeRepository(c *strict.Checker, repository string, at *field.Path) {
	address, err := url.Parse(repository)
	if err != nil || address.Host == "" {
		return
	}
	names := strings.Split(repositoryPath(address), "/")
	switch {
	case address.Scheme == "http":
		c.Problem(at, "would carry the credential of outputs.pullRequest unencrypted; use https")
	case len(names) < 2 || slices.ContainsFunc(names, func(name string) bool { return strings.Trim(name, ".") == "" }):
		c.Problem(at, "must name an owner and a repository for outputs.pullRequest, as in https://git.example.com/team/app.git")
	}
}

func repositoryPath(address *url.URL) string {
	return strings.TrimSuffix(strings.Trim(address.Path, "/"), ".git")
}

func checkAPIURL(c *strict.Checker, api string, at *field.Path) {
	name, _, isHTTP := policy.Destination(api)
	switch address, err := url.Parse(api); {
	case err != nil || !isHTTP || !strings.HasPrefix(api, "https://"):
		c.Problem(at, "must be an HTTPS address, such as https://git.example.com/api/v3, as it is sent the credential")
	case address.User != nil, strings.ContainsAny(api, "?#"):
		c.Problem(at, "holds a user, a query or a fragment; remove it, and put the credential in secretRef")
	case host.IsMetadata(name):
		c.Problem(at, "is a cloud's metadata service, which is never reached")
	}
}

func checkBranches(c *strict.Checker, request *v1alpha1.PullRequest, cloned string, at *field.Path) {
	const advice = `must be the short name of a git branch, such as %s: not HEAD, and with no "refs/" or "-" in front`
	if request.Base != "" && !pullrequest.IsBranch(request.Base) {
		c.Invalid(at.Child("base"), request.Base, fmt.Sprintf(advice, "main"))
	}
	cloned = strings.TrimPrefix(strings.TrimPrefix(cloned, "refs/"), "heads/")
	switch at, branch := at.Child("branch"), request.Branch; {
	case branch == "":
	case !pullrequest.IsBranch(branch):
		c.Invalid(at, branch, fmt.Sprintf(advice, "deps/bump"))
	case strings.EqualFold(branch, request.Base):
		c.Invalid(at, branch, "is the base, to which nothing is ever pushed; choose another branch, or remove it")
	case strings.EqualFold(branch, cloned):
		c.Invalid(at, branch, "is workspace.git.ref, to which nothing is ever pushed; choose another branch, or use continueFrom to add to a run's pull request")
	case request.Base != "" && pullrequest.Clash(branch, request.Base):
		c.Invalid(at, branch, "cannot exist beside the base, as git keeps one as a directory of the other; choose another branch")
	}
}

// pullRequestWarnings points out a pull request that will not be what its author expects.
func pullRequestWarnings(gate *policy.Gate, spec *v1alpha1.AgentRunSpec, at *field.Path) (warnings []string) {
	if spec.PullRequest() == nil {
		return nil
	}
	if why := gate.WhyNeverPublishes(spec); why != "" {
		warnings = append(warnings, fmt.Sprintf("%s can never be opened under the present policies: %s", at.Child("outputs", "pullRequest"), why))
	}
	if w := spec.Workspace; w != nil && len(w.Files)+len(w.BinaryFiles)+len(w.ConfigMaps) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s: files and configMaps are not the run's changes, so the pull request lacks them; "+
			"but one that the run changes is published whole", at.Child("workspace")))
	}
	return warnings
}

// itemBranches maps each repository and branch of a batch to the first item that pushes there.
type itemBranches map[[3]string]int

// claim refuses a valid item that would push the branch of an earlier item. Default branches always differ.
func (b itemBranches) claim(spec *v1alpha1.AgentRunSpec, item int, at *field.Path) field.ErrorList {
	request := spec.PullRequest()
	if request == nil || request.Branch == "" {
		return nil
	}
	address, err := url.Parse(strings.ToLower(spec.Git().URL))
	if err != nil {
		return field.ErrorList{field.InternalError(at, err)}
	}
	key := [3]string{strings.TrimSuffix(address.Host, ":443"), repositoryPath(address), strings.ToLower(request.Branch)}
	if first, taken := b[key]; taken {
		return field.ErrorList{strict.Problem(at, "would push the branch %q of the same repository as item %d, and replace its work; "+
			"remove outputs.pullRequest.branch, or put a placeholder in it", request.Branch, first)}
	}
	b[key] = item
	return nil
}

// checkPublicationEdit refuses an edit that changes more of a publication than its title and its description.
func checkPublicationEdit(approval *v1alpha1.Approval) field.ErrorList {
	if err := tool.CheckPublishEdit(approval.Spec.Request.Arguments.Raw, approval.Spec.EditedArguments.Raw); err != nil {
		return field.ErrorList{strict.Problem(field.NewPath("spec", "editedArguments"),
			"%s. They replace the arguments whole; the Approval is still pending", text.Line(err.Error(), 1000))}
	}
	return nil
}
