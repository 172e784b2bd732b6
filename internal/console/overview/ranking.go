package overview

import "gatehouse.dev/gatehouse/internal/console/view"

// A ranking shows this many rows at once, and at most maxRanked in all.
const topRanked, maxRanked = 6, 200

// ranked is a row of a ranking. If it has a link, the detail leads there.
type ranked struct{ name, detail, href, value, share string }

func rankGroups(groups []group) (rows []ranked) {
	for _, g := range groups {
		detail := view.Count(g.runs(), "run")
		if n := g.unpriced + g.partial; n > 0 {
			detail += ", " + view.Number(n) + " not fully priced"
		}
		rows = append(rows, ranked{name: g.name, detail: detail, value: g.spent(), share: share(g.cost.Known.InexactFloat64(), groups[0].cost.Known.InexactFloat64())})
	}
	return rows
}

func rankRules(counts ruleCounts) (rows []ranked) {
	rules := counts.mostFirst()
	for _, r := range rules {
		row := ranked{name: r.name, detail: r.namespace + "/" + r.policy, href: r.path(), value: view.Number(r.calls), share: share(float64(r.calls), float64(rules[0].calls))}
		if r.name == "" {
			row.name = "Defaults and unnamed rules"
		}
		if r.namespace == "" {
			row.detail = r.policy + " (cluster)"
		}
		rows = append(rows, row)
	}
	return rows
}

// share returns the length of a bar in a ranking.
func share(value, highest float64) string {
	if highest <= 0 {
		return "0"
	}
	return percent(100 * value / highest)
}
