package program

import (
	"slices"
	"strings"
	"unicode"
)

// gradleWithin reports whether goal is the task word in some project. A bare task name runs that task in every
// project.
func gradleWithin(goal, word string) bool {
	_, task := gradleTask(goal)
	return !strings.ContainsAny(word, ":*") && task == word
}

// gradleTasks are the tasks of Gradle's own plugins. Gradle does not take them for abbreviations of other tasks.
const gradleTasks = "assemble build check classes clean dependencies help init install jar javadoc lint projects " +
	"properties publish run tasks test war wrapper"

func gradleMayRun(goal, word string) bool {
	project, task := gradleTask(goal)
	wantedProject, wanted := gradleTask(word)
	if project != "" && wantedProject != "" && !MatchesWord(wantedProject, project) && !abbreviatesName(project, wantedProject) {
		return false
	}
	return MatchesWord(wanted, task) || !listed(gradleTasks, task) && abbreviatesName(task, wanted)
}

func gradleTask(path string) (project, task string) {
	i := strings.LastIndexByte(path, ':')
	return strings.Trim(path[:i+1], ":"), path[i+1:]
}

// abbreviatesName reports whether each part of short starts the same part of name, as in pTML for
// publishToMavenLocal. A * in name stands for any further parts.
func abbreviatesName(short, name string) bool {
	name, _, open := strings.Cut(name, "*")
	if short == "" || name == "" {
		return false
	}
	if strings.HasPrefix(strings.ToLower(name), strings.ToLower(short)) {
		return true
	}
	starts, parts := nameParts(short), nameParts(name)
	if open {
		starts = starts[:min(len(starts), len(parts))]
	}
	return len(starts) <= len(parts) && slices.EqualFunc(parts[:len(starts)], starts, strings.HasPrefix)
}

// nameParts splits camelCase and kebab-case, into lower case.
func nameParts(name string) []string {
	var spaced strings.Builder
	for _, c := range name {
		if unicode.IsUpper(c) || c == '-' || c == ':' {
			spaced.WriteByte(' ')
		}
		if c != '-' && c != ':' {
			spaced.WriteRune(unicode.ToLower(c))
		}
	}
	return strings.Fields(spaced.String())
}
