package shell

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// variableEffect is the effect that setting a variable can have on later commands.
type variableEffect int

const (
	harmless variableEffect = iota
	// changesPrograms changes which program a name resolves to, or makes a program run another program.
	changesPrograms
	// runsValue makes bash itself run the value.
	runsValue
	// evaluated makes bash evaluate the value as arithmetic.
	evaluated
	// library changes where an interpreter looks for code.
	library
	// changesCd changes where cd goes.
	changesCd
)

// variableEffects lists the variables that affect later commands. A name may begin or end with *. The first match counts.
var variableEffects = []struct {
	effect variableEffect
	names  []string
}{
	{harmless, strings.Fields("GIT_AUTHOR_* GIT_COMMITTER_* GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GIT_MERGE_AUTOEDIT")},
	{harmless, strings.Fields("GIT_CONFIG_NOSYSTEM GIT_LFS_SKIP_SMUDGE GIT_SHA GIT_COMMIT GIT_BRANCH GIT_TAG GIT_ROOT")},
	{runsValue, strings.Fields("PS0 PS4 PROMPT_COMMAND BASH_FUNC_* BASH_ALIASES BASH_CMDS")},
	{evaluated, strings.Fields("RANDOM SRANDOM OPTIND SECONDS HISTCMD")},
	{changesCd, strings.Fields("CDPATH PWD DIRSTACK")},
	{library, strings.Fields("PYTHONPATH PYTHONHOME PYTHONUSERBASE PYTHONWARNINGS PYTHONPYCACHEPREFIX PYTHONPLATLIBDIR")},
	{library, strings.Fields("NODE_PATH PERL5LIB PERLLIB RUBYLIB GEM_HOME GEM_PATH CLASSPATH LUA_PATH GOFLAGS GOROOT GOTOOLCHAIN")},
	// The shell and the loader.
	{changesPrograms, strings.Fields("PATH EXECIGNORE FPATH BASH_* BASHOPTS SHELLOPTS SHELL ZDOTDIR POSIXLY_CORRECT TEXTDOMAIN*")},
	{changesPrograms, strings.Fields("LD_* DYLD_* GCONV_PATH LOCPATH NLSPATH GLIBC_TUNABLES OPENSSL_CONF OPENSSL_ENGINES OPENSSL_MODULES")},
	// Where programs find their settings.
	{changesPrograms, strings.Fields("HOME XDG_CONFIG_* *_CONFIG_PATH *_CONFIG_DIR KUBECONFIG DOCKER_CONFIG GNUPGHOME CURL_HOME WGETRC ACKRC")},
	// Programs that other programs start.
	{changesPrograms, strings.Fields("GIT_* *PAGER *EDITOR VISUAL *BROWSER *ASKPASS LESS* MORE MANOPT MANROFFOPT RSYNC_RSH *_EXTERNAL_DIFF")},
	// Options and code that programs take from the environment.
	{changesPrograms, strings.Fields("TAR_OPTIONS TAPE GREP_OPTIONS ACK_OPTIONS GZIP BZIP BZIP2 XZ_OPT XZ_DEFAULTS ZIPOPT UNZIP UNZIPOPT")},
	{changesPrograms, strings.Fields("AWKPATH AWKLIBPATH GAWK_PERSIST_FILE PARALLEL* BAT_OPTS MAKEFILES")},
	{changesPrograms, strings.Fields("NODE_OPTIONS PERL5OPT PERL5DB RUBYOPT PYTHONSTARTUP PYTHONINSPECT JAVA_TOOL_OPTIONS _JAVA_OPTIONS")},
}

// interpreted lists the name prefixes of the programs that a library variable can make run other code.
var interpreted = strings.Fields("python pip node npm npx yarn pnpm perl ruby gem bundle java lua go yq shasum ack cloc json_pp aws az")

func effectOfSetting(name string, value program.Arg) variableEffect {
	// Every name that matters begins with a capital or an underscore.
	if name == "" || name[0] >= 'a' {
		return harmless
	}
	if name == "BASH_ENV" && (value.Computed || strings.ContainsAny(value.Text, "$`")) {
		return runsValue
	}
	for _, row := range variableEffects {
		if slices.ContainsFunc(row.names, func(pattern string) bool { return matchesName(pattern, name) }) {
			if !value.Computed && isHarmlessValue(name, value.Text) {
				return harmless
			}
			return row.effect
		}
	}
	return harmless
}

func matchesName(pattern, name string) bool {
	if suffix, found := strings.CutPrefix(pattern, "*"); found {
		return strings.HasSuffix(name, suffix)
	}
	if prefix, found := strings.CutSuffix(pattern, "*"); found {
		return strings.HasPrefix(name, prefix)
	}
	return pattern == name
}

// isHarmlessValue recognizes the usual values that turn off a pager or an editor, or that only tune a program.
func isHarmlessValue(name, value string) bool {
	switch {
	case strings.HasSuffix(name, "PAGER"):
		return value == "" || value == "cat"
	case strings.HasSuffix(name, "EDITOR"):
		return value == "true" || value == ":"
	case name == "PS4":
		return !strings.ContainsAny(value, "$`\\")
	case name == "NODE_OPTIONS":
		return !slices.ContainsFunc(strings.Fields(value), func(option string) bool {
			option, _, _ = strings.Cut(option, "=")
			return !slices.Contains(nodeTuning, option)
		})
	}
	return false
}

var nodeTuning = strings.Fields("--max-old-space-size --max_old_space_size --no-warnings --enable-source-maps " +
	"--experimental-vm-modules --openssl-legacy-provider")

// holdsShellText reports whether bash itself fills a variable with text that the script can choose.
func holdsShellText(name string) bool {
	if name == "" || !isLetter(rune(name[0])) {
		return !slices.Contains([]string{"?", "#", "$", "!"}, name)
	}
	return strings.HasPrefix(name, "BASH_") ||
		slices.Contains([]string{"_", "REPLY", "OPTARG", "MAPFILE", "PWD", "OLDPWD", "DIRSTACK", "FUNCNAME"}, name)
}
