package shell

import "strings"

// wrappers holds the programs that run another. To add one, give its traits and every option that it
// has, and add an example to the tests. An option that is not listed makes the command unknown.
//
// An option is written -x if it stands alone, -x= if it takes a value, and -x? if it takes one only in
// the same word. After that may come its role, as in -C=dir or -v:inert.
var wrappers = map[string]*wrapper{
	"builtin":     wraps(inShell, ""),
	"command":     wraps(inShell, "-p -v:inert -V:inert"),
	"exec":        wraps(needsNoCommand, "-c -l -a=hides"),
	"env":         wraps(assigns, "- -i --ignore-environment -0 --null -v --debug -u= --unset= -C=dir --chdir=dir -S=split --split-string=split -a=hides --argv0=hides --block-signal? --default-signal? --ignore-signal? --list-signal-handling"),
	"time":        wraps(assigns, "-p --portability -v --verbose -q --quiet -a --append -f= --format= -o=file --output=file"),
	"timeout":     wraps(afterNumber, "-s= --signal= -k= --kill-after= -v --verbose -f --foreground -p --preserve-status"),
	"nice":        wraps(0, "-n= --adjustment= -0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
	"ionice":      wraps(0, "-c= --class= -n= --classdata= -t --ignore -p:inert --pid:inert -P:inert --pgid:inert -u:inert --uid:inert"),
	"chrt":        wraps(afterNumber, "-b --batch -f --fifo -i --idle -o --other -r --rr -R -v -a -m:inert -p:inert --pid:inert"),
	"taskset":     wraps(afterOperand, "-a --all-tasks -c --cpu-list -p:inert --pid:inert"),
	"prlimit":     wraps(0, "--as? --core? --cpu? --data? --fsize? --memlock? --nofile? --nproc? --rss? --stack? -c? -d? -f? -l? -m? -n? -s? -t? -u? -v? -p:inert --pid:inert"),
	"nohup":       wraps(0, ""),
	"setsid":      wraps(0, "-c --ctty -f --fork -w --wait"),
	"stdbuf":      wraps(0, "-i= --input= -o= --output= -e= --error="),
	"unbuffer":    wraps(0, "-p"),
	"chronic":     wraps(0, "-e -v"),
	"ifne":        wraps(0, "-n"),
	"tini":        wraps(0, "-s -g -v -w"),
	"dumb-init":   wraps(0, "-c --single-child -v --verbose"),
	"busybox":     wraps(0, "--list:inert --install:inert"),
	"toybox":      wraps(0, "--long:inert"),
	"flock":       wraps(afterFile, "-s --shared -x -e --exclusive -u --unlock -n --nb --nonblock -o --close -F --no-fork --verbose -w= --wait= --timeout= -E= --conflict-exit-code= -c=script --command=script"),
	"watch":       wraps(joins, "-n= --interval= -d? --differences? -q= --equexit= -b --beep -c --color -e --errexit -g --chgexit -p --precise -t --no-title -w --no-wrap -x:exec --exec:exec"),
	"xargs":       wraps(supplies, "-0 --null -r --no-run-if-empty -t --verbose -x --exit -p --interactive -o --open-tty --show-limits -a= --arg-file= -d= --delimiter= -E= -e? --eof? -P= --max-procs= -s= --max-chars= -n=batch --max-args=batch -L=batch -l?batch --max-lines?batch -I=marker -i?marker --replace?marker --process-slot-var=variable"),
	"parallel":    wraps(needsRule|joins|supplies, "-0 --null -k --keep-order -q --quote -u --ungroup -v -t -X -m --bar --eta --progress --tag --pipe --will-cite --no-notice --line-buffer -j= --jobs= -P= -n= -N= -L= -a= --halt= --colsep="),
	"strace":      wraps(needsRule, "-f -F -c -C -q -r -t -T -v -x -y -e= -s= -P= -p= -u= -o=file -E=variable"),
	"ltrace":      wraps(needsRule, "-f -c -C -S -r -t -T -e= -s= -l= -p= -u= -o=file"),
	"xvfb-run":    wraps(needsRule, "-a --auto-servernum -l -n= --server-num= -s= --server-args= -w= --wait= -e=file"),
	"fakeroot":    wraps(needsRule|opensShell, "-u --unknown-is-real"),
	"script":      wraps(needsRule|opensShell|onlyOperands, "-a --append -e --return -f --flush -q --quiet -c=script --command=script"),
	"sudo":        wraps(needsRule|assigns, "-A --askpass -b --background -B -E --preserve-env? -H --set-home -k --reset-timestamp -n --non-interactive -P -S --stdin -u= --user= -g= --group= -p= --prompt= -C= -T= -r= -t= -U= -D=dir --chdir=dir -s:shell --shell:shell -i:login --login:login -e:inert --edit:inert -l:inert --list:inert -v:inert --validate:inert -K:inert -V:inert"),
	"doas":        wraps(needsRule, "-n -u= -a= -s:shell -L:inert -C:inert"),
	"pkexec":      wraps(needsRule|opensShell|elsewhere, "-u= --user= --disable-internal-agent --keep-cwd"),
	"su":          wraps(needsRule|opensShell|onlyOperands, "-:login -l:login --login:login -m -p --preserve-environment -f -P --pty -g= --group= -G= -w= -s=hides --shell=hides -c=script --command=script --session-command=script"),
	"runuser":     wraps(needsRule|opensShell|onlyOperands, "-:login -l:login --login:login -m -p --preserve-environment -P --pty -g= --group= -G= -u=exec --user=exec -s=hides --shell=hides -c=script --command=script"),
	"sg":          wraps(needsRule|opensShell|afterOperand|joins, "-c=script"),
	"gosu":        wraps(needsRule|afterOperand, ""),
	"su-exec":     wraps(needsRule|afterOperand, ""),
	"setpriv":     wraps(needsRule, "--reuid= --regid= --groups= --clear-groups --init-groups --keep-groups --inh-caps= --ambient-caps= --bounding-set= --nnp --no-new-privs --reset-env -d:inert --dump:inert"),
	"chroot":      wraps(needsRule|opensShell|afterOperand|elsewhere, "--userspec= --groups= --skip-chdir"),
	"unshare":     wraps(needsRule|opensShell, "-m -u -i -n -p -U -C -T -f -r -c --mount? --uts? --ipc? --net? --pid? --user? --cgroup? --fork --map-root-user --map-current-user --mount-proc? --kill-child? -w=dir --wd=dir"),
	"nsenter":     wraps(needsRule|opensShell|elsewhere, "-a --all -t= --target= -m? -u? -i? -n? -p? -U? -C? --mount? --uts? --ipc? --net? --pid? --user? -S= -G= -F"),
	"systemd-run": wraps(needsRule|elsewhere, "--user --system --scope --wait -t --pty -P --pipe -q --quiet -u= --unit= -p= --property= --uid= --gid= -E=variable --setenv=variable"),
}

// trait is how a wrapper treats its operands.
type trait uint16

const (
	// needsRule marks a wrapper that does more than run the command, such as changing the user.
	needsRule trait = 1 << iota
	// inShell runs the command in the shell itself.
	inShell
	// needsNoCommand marks a wrapper that is exempt even without a command.
	needsNoCommand
	// opensShell starts a shell if there is no command.
	opensShell
	// assigns takes NAME=value before the command.
	assigns
	// afterOperand takes one operand before the command. So do afterNumber, where it is a number, and
	// afterFile, where it is a file that may be created.
	afterOperand
	afterNumber
	afterFile
	// onlyOperands takes its command from an option, and options may follow operands.
	onlyOperands
	// joins hands its operands, joined by spaces, to sh.
	joins
	// supplies appends arguments that it reads from its input, as xargs does.
	supplies
	// elsewhere runs the command in an unknown directory.
	elsewhere
	// expandsAgain hands the command to a shell, with all but its dollar signs quoted.
	expandsAgain
)

// role is the meaning of an option for the wrapped command.
type role string

const (
	inert        role = "inert"    // nothing is run
	hides        role = "hides"    // what is run cannot be known
	workDir      role = "dir"      // the value is the directory to run in
	output       role = "file"     // the value is a file that is written
	setsVariable role = "variable" // the value is a variable that is set
	runsScript   role = "script"   // the value is a script for sh
	splitsValue  role = "split"    // the value holds more arguments
	marks        role = "marker"   // the value marks where supplied text goes
	batches      role = "batch"    // supplied words go at the end, in spite of a marker
	direct       role = "exec"     // the operands are the command, and no shell reads them
	viaShell     role = "shell"    // as opensShell and expandsAgain
	login        role = "login"    // as viaShell and elsewhere
)

type wrapper struct {
	traits  trait
	options map[string]option
}

type option struct {
	// valued is set if the option takes a value. If attached is also set, the value is optional and must be in the
	// same word.
	valued, attached bool
	role             role
}

func wraps(traits trait, options string) *wrapper {
	w := &wrapper{traits, map[string]option{"--help": {role: inert}, "--version": {role: inert}}}
	for spec := range strings.FieldsSeq(options) {
		at := strings.IndexAny(spec, "=?:")
		if at < 0 {
			w.options[spec] = option{}
			continue
		}
		w.options[spec[:at]] = option{valued: spec[at] != ':', attached: spec[at] == '?', role: role(spec[at+1:])}
	}
	return w
}

// long finds a long option by its name, or by an abbreviation that fits only one option.
func (w *wrapper) long(name string) (found option, ok bool) {
	if exact, ok := w.options[name]; ok {
		return exact, true
	}
	matches := 0
	for full, candidate := range w.options {
		if strings.HasPrefix(full, name) {
			found = candidate
			matches++
		}
	}
	if matches != 1 {
		return option{}, false
	}
	return found, true
}

func staysInShell(name string) bool {
	return wrappers[name] != nil && wrappers[name].traits&(inShell|needsNoCommand) != 0
}
