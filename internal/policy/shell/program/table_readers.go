package program

import "strings"

// readers are the programs whose everyday use only reads.
var readers = []row{
	// No argument makes these write or run anything.
	{names: "cat tac nl wc rev od hexdump hd strings fold fmt expand unexpand pr column col colrm", use: reads, example: "a.txt => reads"},
	{names: "cmp comm join paste tr tsort look numfmt base32 basenc", use: reads, example: "a b => reads"},
	{names: "dir vdir stat du df realpath readlink basename dirname pathchk namei lsattr getfacl findmnt mountpoint", use: reads, example: "$DIR => reads"},
	{names: "cksum sum b2sum md5 md5sum shasum sha1sum sha224sum sha256sum sha384sum sha512sum", use: reads, example: "*.tgz => reads"},
	{names: "seq expr factor yes sleep bc cal ncal clear tput", use: reads, example: "12 => reads"},
	{names: "id whoami groups logname users who w pinky last tty uname arch nproc hostid uptime printenv locale getconf getent", use: reads, example: " => reads"},
	{names: "ps pgrep pidof pstree free vmstat top lsof lscpu lsblk lsmod lspci lsusb lsb_release ipcs netstat", use: reads, example: " => reads"},
	{names: "which whereis whatis apropos locate dpkg-query", use: reads, example: "git => reads"},
	{names: "zcat bzcat xzcat zipinfo zgrep zegrep zfgrep bzgrep xzgrep zdiff zcmp", use: reads, example: "a.gz => reads"},
	{names: "readelf size more", use: reads, example: "a.out => reads"},
	{names: "ls", use: reads, values: "-I -T -w", example: "-la $DIR => reads"},
	{names: "head tail", use: reads, values: "-c -n --bytes --lines", example: "-n 5 a => reads"},
	{names: "cut", use: reads, values: "-b -c -d -f", example: "-d: -f1 a => reads"},
	{names: "grep egrep fgrep rgrep", use: reads, values: "-e -f -m -A -B -C -d -D --regexp --file --include --exclude --exclude-dir", example: "-rn $X . => reads"},
	{names: "diff", use: reads, example: "-ru a b => reads"},
	{names: "jq gojq", use: reads, example: "-r .name $FILE => reads"},

	// These read, unless an option or an operand says otherwise.
	{names: "sed gsed", judge: sed, values: "-e -f -l --expression --file --line-length", attached: "-i -I", example: "-n 1,5p *.py => reads"},
	{names: "awk gawk mawk nawk", judge: awk, ordered: true, values: "-F -v -f -e -i -l -E -W --field-separator --assign --file --source --include --load --exec", example: "'$1>2{print}' $FILE => reads"},
	{names: "find", use: reads, parse: parseFind, words: true, outputs: "-fprint -fprint0 -fprintf -fls -cpio", flags: with{{"-delete", does(Delete)}}, example: ". -name *.o -delete => delete"},
	{names: "rg", use: reads, values: rgValues, flags: with{{"--pre --hostname-bin", does(Script)}}, example: "--pre ./x TODO => script"},
	{names: "ag ack", use: reads, flags: with{{"--pager --ackrc --output", does(Script)}}, example: "TODO src => reads"},
	{names: "fd fdfind", use: reads, values: "-e -t -d -E -S -c -j -o", flags: with{{"-x -X --exec --exec-batch", may(Script | Delete | Overwrite)}}, example: "-e go => reads"},
	{names: "sort", use: reads, values: "-k -t -S --key --field-separator --buffer-size --batch-size --parallel --sort --random-source --files0-from", outputs: "-o --output -T --temporary-directory", flags: with{{"--compress-program", does(Script)}}, example: "-uo out in => overwrite"},
	{names: "shuf", use: reads, values: "-i -n --input-range --head-count --random-source", outputs: "-o --output", example: "-n 1 a => reads"},
	{names: "iconv", use: reads, values: "-f -t --from-code --to-code", outputs: "-o --output", example: "-f latin1 -o b a => overwrite"},
	{names: "base64", use: reads, values: "-w --wrap", example: "-d $FILE => reads"},
	{names: "uniq", judge: writesSecond, values: "-f -s -w --skip-fields --skip-chars --check-chars", example: "-f 1 in out => overwrite"},
	{names: "xxd", judge: writesSecond, words: true, ordered: true, values: "-c -g -l -n -o -s -R -cols -groupsize -len -name -seek -offset", example: "-l 64 a.bin => reads"},
	{names: "diff3", use: reads, flags: with{{"--diff-program", does(Script)}}, example: "a b c => reads"},
	{names: "sdiff", use: reads, values: "-w -I", outputs: "-o --output", flags: with{{"--diff-program", does(Script)}}, example: "a b => reads"},
	{names: "tree", judge: tree, outputs: "-o", values: "--charset --filelimit --timefmt --sort", example: "-L 2 -o out => overwrite"},
	{names: "file", use: reads, values: "-e -f -F -m -P --exclude --exclude-quiet --files-from --separator --magic-file --parameter", flags: with{{"-C --compile", writes}}, example: "-b a.bin => reads"},
	{names: "less", judge: less, example: "-N a => reads"},
	{names: "man", judge: func(c parsedArgs) Use { return may(Script).when(yesIf(!c.only("-a -f -k -w"))) }, example: "-P ./x ls => script?"},
	{names: "xmllint", use: reads, words: true, values: "--xpath", outputs: "-o -output --output", flags: with{{"-shell --shell", unknownCode}}, example: "--noout a.xml => reads"},
	{names: "bat batcat", use: reads, flags: with{{"--pager", does(Script)}, {"--generate-config-file --build --clear", writes}}, example: "-n a => reads"},
	{names: "nm objdump", use: reads, flags: with{{"--plugin", does(Script)}}, example: "-t a.o => reads"},
	{names: "yq", use: reads, values: "-o -p -I -w", flags: with{{"-i --inplace --in-place -s --split-exp --split-exp-file", does(Overwrite)}, {"--security-enable-system-operator", does(Script)}}, example: "-i .a=1 a.yaml => overwrite"},
	{names: "date", judge: date, values: "-d -f -r -s --date --file --reference --set --rfc-3339", attached: "-I", flags: with{{"-s --set", writes}}, example: "-d yesterday +%F => reads"},
	{names: "hostname", judge: listsWithoutOperands, flags: with{{"-F -b --file --boot", writes}}, example: "other => writes"},
	{names: "dmesg", use: reads, flags: with{{"-c -C -D -E -n --clear --read-clear --console-off --console-on --console-level", writes}}, example: "-T => reads"},
	{names: "ss", use: reads, flags: with{{"-K --kill -D --diag", writes}}, example: "-ltnp => reads"},
	{names: "ifconfig", judge: func(c parsedArgs) Use { return writes.when(c.moreThan(1)) }, example: "eth0 down => writes"},
	{names: "env", judge: listsWithoutOperands, values: "-u -C --unset --chdir", flags: with{{"-S --split-string", may(Script)}}, example: " => reads"},
}

const rgValues = "-e -f -g -t -T -m -A -B -C -E -M -j -r -d --regexp --file --glob --iglob --type --type-not --type-add " +
	"--max-count --max-depth --max-columns --max-filesize --context --after-context --before-context --replace " +
	"--sort --sortr --color --colors --encoding --engine --threads --ignore-file --pre-glob --path-separator " +
	"--context-separator --field-context-separator --field-match-separator --hyperlink-format --type-clear"

// listsWithoutOperands judges a program that shows a setting, or changes it when it is given one.
func listsWithoutOperands(c parsedArgs) Use {
	return writes.when(yesIf(c.mayHoldAnyOption || len(c.operands) > 0))
}

// date judges date, which sets the clock if an operand is not a format.
func date(c parsedArgs) Use {
	for _, a := range c.operands {
		if a.startsWith("+") != Yes {
			return writes
		}
	}
	return reads
}

// tree judges tree, which takes the values for a cluster of options from the following words, so -Lo 2 FILE writes.
func tree(c parsedArgs) Use {
	use := does(Overwrite).when(c.has("-R"))
	for _, o := range c.options {
		if o.name == "-o" && o.word != "-o" {
			return does(Overwrite)
		}
	}
	return use
}

// less judges less, which runs the text after a plus sign as its own commands. Those can start a shell.
func less(c parsedArgs) Use {
	for _, a := range c.operands {
		if a.startsWith("+") != No && !a.Glob && (a.Computed || strings.Trim(a.Text, "+0123456789FGg") != "") {
			return may(Script)
		}
	}
	return unknownCode.when(yesIf(!c.only("-N -n -S -R -r -F -X -i -I -m -M -s -e -E")))
}
