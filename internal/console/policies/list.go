package policies

import (
	"cmp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/index"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

const pageSize = 50

// listing is what the list shows. A person may be refused one of the two kinds.
type listing struct {
	Policies, Guardrails               []*object
	PoliciesRefused, GuardrailsRefused error
	Pages                              view.Pages
	Loading                            bool
	Only                               []string
}

func showList(r *web.Request) (web.Response, error) {
	var l listing
	snapshot, err := index.Read(r.Context(), r.Session.Index, index.Policies, r.Namespace)
	if err != nil && !client.LacksRight(err) {
		return nil, err
	}
	l.PoliciesRefused, l.Loading, l.Only = err, snapshot.Loading, snapshot.Only
	var shown []*v1alpha1.ToolPolicy
	shown, l.Pages = web.Paginate(r, sorted(snapshot.Items), pageSize)
	for _, p := range shown {
		l.Policies = append(l.Policies, &object{Kind: v1alpha1.ToolPolicyKind, Metadata: p.ObjectMeta, Spec: spec{ToolPolicySpec: p.Spec}, Status: p.Status})
	}
	l.Guardrails, l.GuardrailsRefused = listGuardrails(r.Context(), r.Client)
	switch {
	case l.GuardrailsRefused != nil && !client.LacksRight(l.GuardrailsRefused):
		return nil, l.GuardrailsRefused
	case l.GuardrailsRefused != nil && l.PoliciesRefused != nil:
		return nil, l.PoliciesRefused
	}
	return web.Page{Title: "Policies", Section: consolepath.Policies, Live: l.PoliciesRefused == nil, Body: listPage(l)}, nil
}

func sorted(policies []*v1alpha1.ToolPolicy) []*v1alpha1.ToolPolicy {
	slices.SortFunc(policies, func(a, b *v1alpha1.ToolPolicy) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return policies
}
