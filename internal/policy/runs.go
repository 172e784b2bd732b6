package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// runRules restrict which runs may be created. A nil list or a zero ceiling restricts nothing.
type runRules struct {
	models, baseURLs, headers, images allowlist
	mcpURLs, gitURLs, outputEndpoints allowlist
	forges, harnesses, harnessImages  allowlist
	turns, tokens                     int64
	activeTime                        time.Duration
	cost                              string
}

func (c *compiler) runRules(path *field.Path, spec *v1alpha1.RunRules) runRules {
	r := runRules{
		models:   strict.Each(&c.Checker, path.Child("models"), spec.Models, c.textPattern),
		baseURLs: strict.Each(&c.Checker, path.Child("baseURLs"), spec.BaseURLs, c.urlPattern),
		headers:  strict.Each(&c.Checker, path.Child("headers"), spec.Headers, c.headerPattern),
		images:   strict.Each(&c.Checker, path.Child("images"), spec.Images, c.imagePattern),

		harnesses:     strict.Each(&c.Checker, path.Child("harnesses"), spec.Harnesses, c.textPattern),
		harnessImages: strict.Each(&c.Checker, path.Child("harnessImages"), spec.HarnessImages, c.imagePattern),

		mcpURLs:         strict.Each(&c.Checker, path.Child("mcpURLs"), spec.MCPURLs, c.urlPattern),
		gitURLs:         strict.Each(&c.Checker, path.Child("gitURLs"), spec.GitURLs, c.urlPattern),
		forges:          strict.Each(&c.Checker, path.Child("forges"), spec.Forges, c.urlPattern),
		outputEndpoints: strict.Each(&c.Checker, path.Child("outputEndpoints"), spec.OutputEndpoints, c.urlPattern),
	}
	if r.headers == nil && (r.models != nil || r.baseURLs != nil) {
		r.headers = allowlist{}
	}
	ceiling := func(key string, value *int64) int64 {
		if value != nil && *value < 1 {
			c.Problem(path.Child("limits", key), "must be at least 1")
		}
		return *cmp.Or(value, new(int64))
	}
	if limits := spec.Limits; limits != nil {
		r.turns, r.tokens = ceiling("turns", limits.Turns), ceiling("tokens", limits.Tokens)
		r.activeTime = c.duration(path.Child("limits", "activeTime"), limits.ActiveTime)
		if limits.Cost != nil {
			r.cost = *limits.Cost
			if _, err := money.ParseLimit(r.cost); err != nil {
				c.Invalid(path.Child("limits", "cost"), r.cost, err.Error())
			}
		}
	}
	return r
}

// CheckRun returns what the guardrails refuse about a new run, and what the guardrails in Audit would refuse.
func (g *Gate) CheckRun(spec *v1alpha1.AgentRunSpec, at *field.Path) (refused field.ErrorList, audited []string) {
	return g.check(func(p *Policy) field.ErrorList {
		errs := append(p.checkModel(spec.Model, at.Child("model")), p.checkLimits(spec.Limits, at.Child("limits"))...)
		for i, model := range spec.FallbackModels {
			errs = append(errs, p.checkModel(model, at.Child("fallbackModels").Index(i))...)
		}
		check := func(at *field.Path, value, key string, list allowlist) {
			if !list.allows(value) {
				errs = append(errs, p.notListed(at, value, key, list))
			}
		}
		if box := spec.Toolbox; box != nil && box.Image != "" {
			check(at.Child("toolbox", "image"), box.Image, "images", p.runs.images)
		}
		if harness := spec.Harness; harness != nil {
			check(at.Child("harness", "name"), harness.Name, "harnesses", p.runs.harnesses)
			if p.runs.harnessImages != nil {
				check(at.Child("harness", "image"), harness.Image, "harnessImages", p.runs.harnessImages)
			} else {
				check(at.Child("harness", "image"), harness.Image, "images", p.runs.images)
			}
		}
		if from := spec.Workspace; from != nil && from.Git != nil {
			check(at.Child("workspace", "git", "url"), from.Git.URL, "gitURLs", p.runs.gitURLs)
		}
		if to := spec.Outputs; to != nil && to.S3 != nil {
			check(at.Child("outputs", "s3", "endpoint"), to.S3.Endpoint, "outputEndpoints", p.runs.outputEndpoints)
		}
		if request := spec.PullRequest(); request != nil && spec.Git() != nil {
			check(at.Child("workspace", "git", "url"), spec.Git().URL, "forges", p.runs.forges)
			if request.APIURL != "" {
				check(at.Child("outputs", "pullRequest", "apiURL"), request.APIURL, "forges", p.runs.forges)
			}
		}
		if spec.Verify != nil {
			errs = append(errs, p.checkVerify(spec.Verify.Command, spec.IsUnattended(), at.Child("verify", "command"))...)
		}
		for _, s := range g.own().servers {
			if s.URL != "" {
				check(at.Child("policyRef"), s.URL, "mcpURLs", p.runs.mcpURLs)
			}
		}
		return errs
	})
}

// AllowsGitURL reports whether every guardrail's runs.gitURLs allows an address.
func (g *Gate) AllowsGitURL(address string) bool {
	return !slices.ContainsFunc(g.enforced, func(p *Policy) bool { return !p.runs.gitURLs.allows(address) })
}

// CheckLimits is CheckRun for an update of a run's limits.
func (g *Gate) CheckLimits(limits v1alpha1.Limits, at *field.Path) (refused field.ErrorList, audited []string) {
	return g.check(func(p *Policy) field.ErrorList { return p.checkLimits(limits, at) })
}

func (g *Gate) check(checkOne func(*Policy) field.ErrorList) (refused field.ErrorList, audited []string) {
	for _, p := range g.enforced {
		refused = append(refused, checkOne(p)...)
	}
	for _, p := range g.audited {
		for _, err := range checkOne(p) {
			audited = append(audited, "in Audit, so not enforced: "+err.Error())
		}
	}
	return refused, audited
}

func (p *Policy) checkModel(model v1alpha1.Model, at *field.Path) (errs field.ErrorList) {
	if !p.runs.models.allows(model.Name) {
		errs = append(errs, p.notListed(at.Child("name"), model.Name, "models", p.runs.models))
	}
	host, _, _ := provider.Parse(model.Name)
	if address := cmp.Or(model.BaseURL, host.BaseURL); !p.runs.baseURLs.allows(address) {
		errs = append(errs, p.notListed(at.Child("baseURL"), address, "baseURLs", p.runs.baseURLs))
	}
	for i, header := range model.Headers {
		if !p.runs.headers.allows(header.Name) {
			errs = append(errs, p.notListed(at.Child("headers").Index(i).Child("name"), header.Name, "headers", p.runs.headers))
		}
	}
	return errs
}

func (p *Policy) notListed(at *field.Path, value, key string, list allowlist) *field.Error {
	var sources []string
	for _, entry := range list {
		sources = append(sources, entry.source)
	}
	return field.Forbidden(at, fmt.Sprintf("%q is not allowed by %s runs.%s; use one of [%.500s]", value, p.Name, key, strings.Join(sources, ", ")))
}

func (p *Policy) checkLimits(limits v1alpha1.Limits, at *field.Path) field.ErrorList {
	return slices.Concat(
		checkCeiling(p, at, "turns", int64(limits.Turns), p.runs.turns),
		checkCeiling(p, at, "tokens", limits.Tokens, p.runs.tokens),
		p.checkCostCeiling(limits.Cost, at.Child("cost")),
		checkCeiling(p, at, "activeTime", cmp.Or(limits.ActiveTime, &metav1.Duration{}).Duration, p.runs.activeTime),
	)
}

func checkCeiling[N ~int64](p *Policy, at *field.Path, key string, value, ceiling N) field.ErrorList {
	if ceiling == 0 || value <= ceiling {
		return nil
	}
	return aboveCeiling(p, at.Child(key), ceiling)
}

func aboveCeiling(p *Policy, at *field.Path, ceiling any) field.ErrorList {
	return field.ErrorList{field.Forbidden(at, fmt.Sprintf("is above the ceiling in %s runs.limits; lower it to %v", p.Name, ceiling))}
}

// Limits returns a run's effective limits: its own limits or the defaults, lowered to every guardrail's ceiling.
func (g *Gate) Limits(limits v1alpha1.Limits) v1alpha1.Limits {
	limits = limits.WithDefaults()
	for _, p := range g.enforced {
		limits.Turns = int32(within(int64(limits.Turns), p.runs.turns))
		limits.Tokens = within(limits.Tokens, p.runs.tokens)
		limits.Cost = costWithin(limits.Cost, p.runs.cost)
		limits.ActiveTime = &metav1.Duration{Duration: within(limits.ActiveTime.Duration, p.runs.activeTime)}
	}
	return limits
}

func within[N ~int64](value, ceiling N) N { return min(value, cmp.Or(ceiling, value)) }
