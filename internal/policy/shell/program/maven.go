package program

import "strings"

// mavenMayRun compares phases and goals of plugins: deploy, deploy:deploy-file and
// GROUP:maven-deploy-plugin:VERSION:deploy@ID.
func mavenMayRun(goal, word string) bool {
	plugin, name := mavenGoal(goal)
	wantedPlugin, wanted := mavenGoal(word)
	switch {
	case wantedPlugin == "":
		return plugin != "" && (MatchesWord(wanted, plugin) || MatchesWord(wanted, name))
	case plugin == "":
		return wantedPlugin == name && MatchesWord(wanted, name)
	}
	return MatchesWord(wantedPlugin, plugin) && MatchesWord(wanted, name)
}

func mavenGoal(goal string) (plugin, name string) {
	goal, _, _ = strings.Cut(goal, "@")
	parts := strings.Split(goal, ":")
	switch {
	case len(parts) == 1:
		return "", goal
	case len(parts) == 2, len(parts) == 3 && parts[1] != "" && isDigit(parts[1][0]):
		plugin = parts[0]
	default:
		plugin = strings.TrimSuffix(strings.TrimPrefix(parts[1], "maven-"), "-plugin")
	}
	return strings.TrimSuffix(plugin, "-maven"), parts[len(parts)-1]
}

// mavenPhases maps each phase to the later ones of its lifecycle, which run it first.
func mavenPhases(lifecycles ...string) map[string]string {
	later := map[string]string{}
	for _, lifecycle := range lifecycles {
		for phase, rest, ok := strings.Cut(lifecycle, " "); ok; phase, rest, ok = strings.Cut(rest, " ") {
			later[phase] = rest
		}
	}
	return later
}
