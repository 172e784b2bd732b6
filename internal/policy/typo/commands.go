package typo

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// fixedSubcommands are the programs whose subcommands are a fixed set of lower-case words. For other programs, such as
// rake and yarn, the project names the subcommands, so db:migrate or Build may be correct.
var fixedSubcommands = strings.Fields(`apt apt-get aws az brew cargo docker gcloud gh git go helm kubectl npm pip pip3
	podman poetry systemctl terraform tofu uv`)

// takeNames are the subcommands that are followed by a name that may hold a colon, such as a script's or an image's.
var takeNames = strings.Fields("run run-script exec pull push rm rmi tag clusterrole clusterrolebinding use-context")

// networkClients are often listed as "curl/wget". Other pairs, such as "go/make", may be a path.
var networkClients = strings.Fields("curl wget ssh scp sftp rsync nc ncat netcat telnet ftp")

const exceptByRule = "give the exception a rule of its own, before this one"

var (
	windowsPath  = replace(`holds a backslash, but directories are separated by "/"`, `([\w.])\\([\w.])`, "$1/$2")
	trailingStar = replace(`ends in " *", but a rule already covers all arguments`, `\s+\*+$`, "")
	module       = replace("names the interpreter, but a rule for the module covers python -m", `^python[\d.]* -m ([\w.]+)`, "$1")
	capitals     = rewrite("has capitals, but names are compared in exact case", func(name string) string {
		if lower := strings.ToLower(name); len(name) > 1 && !program.Known(name) && program.Known(lower) {
			return lower
		}
		return name
	})
	windowsName = rewrite("is a program's name on Windows", func(name string) string {
		if stem := strings.TrimSuffix(name, ".exe"); program.Known(stem) {
			return stem
		}
		return name
	})
	// Programs such as mkfs.ext4 and python3.12 do have a dot after a known name.
	dotted    = regexp.MustCompile(`^(mkfs|fsck|u?mount|ld|.*\d)$`)
	anyEnding = rewrite(isRegexp, func(name string) string {
		if stem, found := strings.CutSuffix(name, ".*"); found && (stem == "" || program.Known(stem) && !dotted.MatchString(stem)) {
			return stem + "*"
		}
		return name
	})
	programRegexp = rewrite(isRegexp, func(name string) string {
		if strings.Contains(name, "/.*") {
			return name // the hidden files of a directory
		}
		return regexpWildcards.correct(name)[0]
	})

	repeatedClass  = replace(isRegexp, `\]\+`, "]*")
	closeComment   = replace(comment.cause, `^([\w-]+)#.+`, "$1")
	verbAfterColon = rewrite(isOtherAgentSyntax, func(name string) string {
		if first, verb, _ := strings.Cut(name, ":"); verb != "" && slices.Contains(fixedSubcommands, first) {
			return first + " " + verb
		}
		return name
	})

	punctuation = rewrite("ends in punctuation that is part of the text", func(name string) string {
		if stem := strings.TrimRight(strings.TrimSuffix(name, "()"), ".:!"); program.Known(stem) {
			return stem
		}
		return name
	})
	slashedPrograms = mistake{holdsSeveral, func(entry string) []string {
		if first, second, _ := strings.Cut(entry, "/"); slices.Contains(networkClients, first) && slices.Contains(networkClients, second) {
			return []string{first, second}
		}
		return []string{entry}
	}}
	regexpLiteral = replace(isRegexp, `^/(\^.*)/$`, "$1")
	regexpSpace   = replace(isRegexp, `\\s[+*]`, " ")

	programMistakes = withCommon(fullWidth, prompt, closeComment, brackets, parenthesized, folded, regexpLiteral, regexpSpace, alternatives, several, conjunction,
		slashedPrograms, punctuation, otherAgentSyntax, colonStar, trailingStar,
		verbAfterColon, programRegexp, anyEnding, repeatedClass,
		windowsPath, leadingDash, dash, module, capitals, windowsName)
)

// Program checks an entry of a command rule's commands.
func Program(entry string) Finding {
	if len(entry) > 1 && entry[0] == '!' {
		return negated(exceptByRule)
	}
	if rule := otherAgentRule.FindStringSubmatch(entry); rule != nil && cmp.Or(otherAgentTools[rule[1]], tool.RunCommand) != tool.RunCommand {
		return Finding{Cause: isOtherAgentSyntax + ", and names no program", Fix: equivalentOf(rule[1], rule[2])}
	}
	if isFlag(entry) && !strings.Contains(entry, " ") {
		return Finding{Cause: "is a flag, but only a program belongs here", Fix: "write flagsAny: [" + quote(entry) + "]"}
	}
	if strings.HasPrefix(entry, "$") && !strings.HasPrefix(entry, "$ ") {
		return Finding{Cause: "starts with a variable, which is not expanded here", Fix: "write " + quote(path.Base(entry))}
	}
	cause, meant := correct(entry, programMistakes...)
	if !strings.Contains(strings.Join(meant, ""), " ") {
		return finding(cause, meant)
	}
	return Finding{Cause: cmp.Or(cause, "holds a space, but only the program belongs here"), Fix: "write " + rulesFor(meant)}
}

// rulesFor suggests the conditions of a rule for each command line.
func rulesFor(lines []string) string {
	rules := make([]string, len(lines))
	for i, line := range lines {
		name, rest, _ := strings.Cut(line, " ")
		rules[i] = "a rule with " + strings.Join(append([]string{"commands: [" + quote(name) + "]"}, conditions(rest)...), ", ")
	}
	return strings.Join(rules, " and ")
}

// conditions suggests the keys of a rule that match arguments: subcommands for the operands up to the first flag,
// and flagsAny.
func conditions(arguments string) (keys []string) {
	var operands, flags []string
	for word := range strings.FieldsSeq(arguments) {
		if isFlag(word) {
			flags = append(flags, word)
		} else if len(flags) == 0 && strings.Trim(word, "-") != "" {
			operands = append(operands, word)
		}
	}
	if len(operands) > 0 {
		keys = append(keys, "subcommands: ["+quote(strings.Join(operands, " "))+"]")
	}
	if len(flags) > 0 {
		keys = append(keys, "flagsAny: ["+quote(flags...)+"]")
	}
	return keys
}

func isFlag(word string) bool { return strings.HasPrefix(word, "-") && strings.Trim(word, "-") != "" }

var (
	// A comma within a later word may be meant, as in "get pods,services".
	severalSubcommands = split(holdsSeveral, `\s*(,\s|[;|\n]+)\s*`)
	commaInFirstWord   = mistake{holdsSeveral, func(entry string) []string {
		if first, _, _ := strings.Cut(entry, " "); strings.Contains(first, ",") && !strings.ContainsAny(first, "+=") { // as in chmod u+x,g+x
			return several.correct(entry)
		}
		return []string{entry}
	}}
	lastWordChoices = replace(holdsSeveral, `^([^|]+ )([\w-]+(?:\|[\w-]+)+)$`, "$1($2)")
	quotedWord      = replace(quotes.cause, `(^|\s)[`+allQuotes+`]+|[`+allQuotes+`]+(\s|$)`, "$1$2")
	anySuffix       = replace(isRegexp, `^([\w-]*|.* )\.[*+]$`, "$1*")
	// usage matches the placeholders of a manual page, as in "push [options] <remote>".
	usage           = replace("holds a placeholder, but a rule already covers all further arguments", `( (<[\w -]+>|\[<?[a-z][a-z ]{3,}>?\]))+$`, "")
	verbPunctuation = replace(punctuation.cause, `^\[([a-z]{3,})\]$|^([a-z-]+)(?:[.:]|\(\*?\))$`, "$1$2")
)

// Subcommand checks an entry of subcommands, in a rule for these programs.
func Subcommand(entry string, programs []string) Finding {
	if strings.HasPrefix(entry, "!") {
		return negated(exceptByRule)
	}
	// Any white space separates words, and so does no harm.
	entry = strings.TrimSpace(entry)
	if !strings.Contains(entry, "\n") {
		entry = strings.Join(strings.Fields(entry), " ")
	}
	if len(programs) == 1 && entry == programs[0] && slices.Contains(fixedSubcommands, entry) {
		return Finding{Cause: "repeats the program's name", Fix: "remove subcommands to cover all of " + entry}
	}
	mistakes := withCommon(prompt, brackets, parenthesized, usage, folded, lastWordChoices, alternatives, severalSubcommands, commaInFirstWord, quotedWord,
		otherAgentSyntax, anchors, leadingDash, dash, repeatedProgram(programs))
	if len(programs) > 0 && !slices.ContainsFunc(programs, func(name string) bool { return !slices.Contains(fixedSubcommands, name) }) {
		mistakes = append(mistakes, fullWidth, conjunction, severalVerbs, verbPunctuation, onSubcommand(colonStar, programs), verbInCapitals, onSubcommand(anySuffix, programs))
	}
	cause, meant := correct(entry, mistakes...)
	if len(meant) == 1 {
		switch words := strings.Fields(meant[0]); {
		case len(programs) == 0 && len(words) > 1 && slices.Contains(fixedSubcommands, words[0]):
			return Finding{Cause: "starts with a program, which belongs in commands", Fix: "write " + rulesFor(meant)}
		case len(words) > 1 && words[0] == "-m":
			return Finding{Cause: "names a module, which belongs in commands", Fix: "write " + rulesFor([]string{strings.Join(words[1:], " ")})}
		case slices.IndexFunc(words, isFlag) > 0:
			return Finding{Cause: "holds a flag, but subcommands are operands", Fix: "write " + strings.Join(conditions(meant[0]), ", ")}
		}
	}
	return finding(cause, meant)
}

func repeatedProgram(programs []string) mistake {
	return rewrite("repeats the program's name", func(entry string) string {
		first, rest, found := strings.Cut(entry, " ")
		// One program's name can be another's subcommand, as in "uv pip install" and "yarn npm publish".
		isSubcommand := first == "pip" || first == "npm" && slices.Contains(programs, "yarn")
		if found && slices.Contains(programs, first) && (len(programs) == 1 || !isSubcommand && slices.Contains(fixedSubcommands, first)) {
			return rest
		}
		return entry
	})
}

// onSubcommand limits a mistake to entries that end in a subcommand, and not in the name of a script or an image.
func onSubcommand(s mistake, programs []string) mistake {
	return mistake{s.cause, func(entry string) []string {
		words := strings.Split(entry, " ")
		named := slices.ContainsFunc(words[:len(words)-1], func(word string) bool { return slices.Contains(takeNames, word) })
		if named && !slices.Equal(programs, []string{"git"}) {
			return []string{entry}
		}
		return s.correct(entry)
	}}
}

var (
	severalVerbs   = replace(holdsSeveral, `^([\w-]+)/([\w-]+)$`, "$1|$2")
	verbInCapitals = rewrite(capitals.cause, func(entry string) string {
		first, _, _ := strings.Cut(entry, " ")
		return strings.ToLower(first) + entry[len(first):]
	})
)

var (
	// Word processors turn "--", and sometimes "-", into one long dash.
	typographicFlag = regexp.MustCompile(`(^|\s)-?[\x{2010}-\x{2015}\x{2212}]+-?[\w-]+`)
	leadingDash     = rewrite(dash.cause, func(entry string) string {
		return typographicFlag.ReplaceAllStringFunc(entry, func(flag string) string {
			name := strings.TrimLeft(dash.correct(strings.TrimSpace(flag))[0], "-")
			space := flag[:len(flag)-len(strings.TrimLeft(flag, " \t\n"))]
			if len(name) <= len("rf") {
				return space + "-" + name
			}
			return space + "--" + name
		})
	})
	nextFlag     = regexp.MustCompile(`(?:\s*[,;|/]\s*|\s+)(-)`)
	severalFlags = mistake{holdsSeveral, func(entry string) []string {
		if strings.HasPrefix(entry, "-W") && !strings.Contains(entry, " ") {
			return []string{entry} // a compiler's -Wl,-z
		}
		return strings.Split(nextFlag.ReplaceAllString(entry, "\n$1"), "\n")
	}}
	anyValue    = replace("holds *, but a flag already matches with any value", `^(-[^=:*]+)[=: ]\*$`, "$1")
	spacedValue = replace("holds a space", `^(-\S+) +([^\s-]\S*)$`, "$1=$2")

	thirdDash      = replace("starts with too many dashes", `^---+(\w)`, "--$1")
	flagInCapitals = rewrite(capitals.cause, func(flag string) string {
		if len(flag) > len("--HEAD") && strings.HasPrefix(flag, "--") && flag == strings.ToUpper(flag) {
			return strings.ToLower(flag)
		}
		return flag
	})
	curlyQuotes = replace(quotes.cause, `[“”‘’]`, "")

	flagUsage  = replace("is written as in a manual page", `^\[(-[\w-]+)\]$|^\*\*(-.*)\*\*$|^(-[\w-]+)(?:\.|[= ]<[\w -]+>)$`, "$1$2$3")
	shortForm  = replace(holdsSeveral, `^(-\S+) \((-\S+)\)$`, "$1 $2")
	optionalNo = replace(alternatives.cause, `^--\[no-\](.+)`, "--$1 --no-$1")

	flagMistakes = withCommon(fullWidth, escapedDashes, flagUsage, shortForm, optionalNo, conjunction, brackets, folded, alternatives,
		leadingDash, dash, thirdDash, flagInCapitals, severalFlags, anchors, anyValue, spacedValue)
)

// Flag checks an entry of flagsAny.
func Flag(entry string) Finding {
	if strings.HasPrefix(entry, "!") {
		return negated(exceptByRule)
	}
	// A value may be any text, so only the name before it is checked.
	if name, value, valued := strings.Cut(entry, "="); valued && value != "*" && !strings.ContainsAny(value, " \u00a0") && find(name, flagMistakes...).Cause == "" {
		return find(entry, invisible, outerSpace, flagUsage, curlyQuotes, severalFlags)
	}
	return find(entry, flagMistakes...)
}
