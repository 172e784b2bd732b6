package program

var git = row{
	names:  "git",
	whole:  describeGit,
	use:    may(Script), // an alias, or a program called git-NAME
	bare:   true,
	values: "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source --shallow-file",
	switches: "-p -P --paginate --no-pager --bare --no-replace-objects --no-optional-locks --no-lazy-fetch --no-advice " +
		"--literal-pathspecs --glob-pathspecs --noglob-pathspecs --icase-pathspecs --exec-path",
	subs:    gitSubcommands,
	example: "-C sub --no-pager log => reads",
}

const (
	logValues   = "-S -G -L -O -I --max-count --skip --author --committer --grep --since --until --after --before"
	logSwitches = "--stat --numstat --shortstat --oneline --cached --staged --name-only --name-status --follow --all " +
		"--patch --graph --quiet --exit-code --no-color --no-index --no-ext-diff"
	refValues    = "--contains --no-contains --merged --no-merged --points-at --sort --format"
	commitValues = "-m -F -C -c -t --message --file --author --date --fixup --squash --trailer"
)

var (
	externalDiff = with{{"--ext-diff", does(Script)}}
	remoteHelper = with{{"--upload-pack --receive-pack --exec", does(Script)}}
)

var gitSubcommands = []row{
	// Reading.
	{names: "log show diff whatchanged shortlog rev-list diff-tree diff-index diff-files range-diff blame annotate", use: reads, values: logValues, switches: logSwitches, outputs: "--output", flags: externalDiff, example: "--output=x HEAD => overwrite"},
	{names: "status ls-files ls-tree rev-parse describe name-rev merge-base show-ref show-branch for-each-ref cherry", use: reads, example: "$X => reads"},
	{names: "count-objects check-ignore check-attr check-mailmap check-ref-format var version verify-pack patch-id stripspace", use: reads, example: " => reads"},
	{names: "cat-file", use: reads, flags: with{{"--textconv --filters", does(Script)}}, example: "-p HEAD => reads"},
	{names: "grep", use: reads, values: "-e -f -A -B -C -m", flags: with{{"-O --open-files-in-pager", does(Script)}}, example: "-n TODO => reads"},
	{names: "help", use: reads, flags: with{{"-w -i --web --info", may(Script)}}, example: "log => reads"},
	{names: "fsck", use: reads, flags: with{{"--lost-found", writes}}, example: "--full => reads"},
	{names: "hash-object", use: reads, flags: with{{"-w", writes}}, example: "-w a => writes"},
	{names: "archive", use: reads, outputs: "-o --output", flags: with{{"--remote", does(Network)}, {"--exec", does(Script)}}, example: "-o a.tar HEAD => overwrite"},

	// Listing or changing, by their arguments.
	{names: "branch", judge: listsRefs("-a -r -v -q -i --all --remotes --verbose --show-current --abbrev --no-abbrev"), values: refValues + " -u", example: "-a --contains HEAD => reads"},
	{names: "tag", judge: listsRefs("-n -i"), values: refValues + " -m -F -u --message", attached: "-n", example: "v1 => writes"},
	{names: "config", judge: gitConfig, ordered: true, values: "-f -t --file --blob --type --default", example: "--global user.name => reads"},
	{names: "symbolic-ref", judge: func(c parsedArgs) Use { return writes.when(max(c.moreThan(1), c.has("-d --delete"))) }, values: "-m", example: "--short HEAD => reads"},
	{names: "reflog", judge: gitReflog, outputs: "--output", flags: externalDiff, example: "expire --all => writes"},
	{names: "stash", use: writes, ordered: true, values: "-m --message", switches: "-u -k -a -p -q --include-untracked --keep-index", example: "pop => writes", subs: []row{
		{names: "list show", use: reads, outputs: "--output", flags: externalDiff, example: "-p => reads"},
		{names: "drop clear", use: does(Discard), example: " => discard"},
	}},
	{names: "remote", use: writes, bare: true, switches: "-v --verbose", example: "-v => reads", subs: []row{
		{names: "get-url", use: reads, example: "origin => reads"},
		{names: "show", judge: func(c parsedArgs) Use { return does(Network).when(c.moreThan(0)) }, lists: "-n", example: "origin => network"},
		{names: "update prune", use: does(Network), example: "origin => network"},
		{names: "add set-head", use: writes, flags: with{{"-f -a --fetch --auto", does(Network)}}, example: "origin x => writes"},
	}},
	{names: "worktree", use: writes, example: "add x => writes", subs: []row{
		{names: "list", use: reads, example: " => reads"},
		{names: "remove", use: does(Delete), flags: with{{"-f --force", does(Discard)}}, example: "-f x => delete discard"},
	}},
	{names: "submodule", use: writes, bare: true, switches: "-q --quiet --cached", example: "init => writes", subs: []row{
		{names: "status summary", use: reads, example: " => reads"},
		{names: "update add", use: does(Network), flags: with{{"-f --force", does(Discard)}}, example: "--init => network"},
		{names: "deinit", use: does(Delete), flags: with{{"-f --force", does(Discard)}}, example: "x => delete"},
		{names: "foreach", use: does(Script), example: "make => script"},
	}},
	{names: "notes", use: writes, bare: true, values: "--ref", example: "add -m x => writes", subs: []row{
		{names: "list show", use: reads, example: " => reads"},
	}},
	{names: "bisect", use: writes, example: "good => writes", subs: []row{
		{names: "log", use: reads, example: " => reads"},
		{names: "run", use: does(Script), example: "make => script"},
	}},
	{names: "apply", use: does(Overwrite), values: "-p -C --exclude --include --directory --whitespace", lists: "--check --stat --numstat --summary", flags: with{{"--apply --build-fake-ancestor", does(Overwrite)}}, example: "--check a.diff => reads"},

	// Changing.
	{names: "add stage", use: writes, lists: "-n --dry-run", values: "--chmod --pathspec-from-file", flags: with{{"-e -i -p --edit --interactive --patch", writes}}, example: ". => writes"},
	{names: "commit", use: writes, values: commitValues, attached: "-S -u", example: "-m x => writes"},
	{names: "merge cherry-pick revert am", use: writes, values: "-m -X --message", flags: with{{"--abort --skip", may(Discard)}}, example: "main => writes"},
	{names: "init gc repack prune pack-refs update-ref update-index write-tree commit-tree merge-tree format-patch bundle replace rerere maintenance sparse-checkout", use: writes, example: "x => writes"},
	{names: "rebase", use: writes, values: "-x -s -X --exec --onto", flags: with{{"-x --exec", does(Script)}, {"--abort --skip", may(Discard)}}, example: "-x make main => script"},
	{names: "filter-branch difftool mergetool hook for-each-repo", use: does(Script), example: "x => script"},
	{names: "mv", use: does(Overwrite), lists: "-n --dry-run", example: "a b => overwrite"},

	// Losing work.
	{names: "rm", judge: gitRemove, values: "--pathspec-from-file", lists: "-n --dry-run", example: "-f a => delete discard"},
	{names: "clean", use: does(Delete | Discard), values: "-e --exclude", lists: "-n --dry-run", example: "-fdx => delete discard"},
	{names: "reset", use: writes, flags: with{{"--hard", does(Discard)}, {"--merge", may(Discard)}}, example: "--hard HEAD~1 => discard"},
	{names: "checkout", judge: gitCheckout, values: "-b -B --orphan --conflict", flags: with{{"-f -p --force --patch --ours --theirs --pathspec-from-file", does(Discard)}}, example: "-- a.py => discard"},
	{names: "switch", values: "-c -C --create --force-create --orphan", judge: gitSwitch, flags: with{{"-f --force --discard-changes", does(Discard)}}, example: "-c topic => writes"},
	{names: "restore", judge: gitRestore, values: "-s --source --pathspec-from-file", example: "--staged a => writes"},
	{names: "checkout-index", use: writes, flags: with{{"-f --force", does(Discard)}}, example: "-af => discard"},
	{names: "read-tree", use: writes, flags: with{{"--reset", does(Discard)}}, example: "--reset -u HEAD => discard"},

	// Talking to a remote.
	{names: "push send-pack", judge: gitPush, values: "-o --push-option --repo --receive-pack --exec --recurse-submodules", dry: "-n --dry-run", flags: append(with{{"-f --force --force-with-lease --mirror", does(ForcePush)}}, remoteHelper...), example: "origin +main => forcePush network"},
	{names: "fetch", use: does(Network), values: "-j -o --depth --upload-pack", dry: "--dry-run", flags: remoteHelper, example: "origin => network"},
	{names: "pull clone ls-remote fetch-pack", use: does(Network), flags: remoteHelper, example: "origin => network"},
	{names: "lfs subtree svn send-email request-pull", use: may(Network), example: "pull => network?"},
}
