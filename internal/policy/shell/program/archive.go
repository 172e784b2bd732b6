package program

import "strings"

const tarValues = "-b -C -f -F -g -H -I -K -L -N -T -V -X --file --directory --exclude --exclude-from --files-from " +
	"--strip-components --transform --format --owner --group --mode --mtime --use-compress-program --to-command"

// tarHarmless are the options that change neither where tar writes nor what it runs.
const tarHarmless = "-f -v -z -j -J -Z -a -C -T -X -h -p --file --verbose --gzip --bzip2 --xz --zstd --directory " +
	"--exclude --wildcards --no-anchored --full-time --numeric-owner --strip-components --files-from --null"

// parseTar also reads the old form, in which the first word is options without a dash: tar xzf a.tgz.
func parseTar(args []Arg) parsedArgs {
	r := row{values: tarValues, lists: "--list"}
	if len(args) == 0 || isOption(args[0]) {
		return r.getopt(args)
	}
	if args[0].Computed || len(args[0].Text) > maxOptions {
		return parsedArgs{mayHoldAnyOption: true}
	}
	var dashed []Arg
	rest := args[1:]
	for _, letter := range []byte(args[0].Text) {
		dashed = append(dashed, Arg{Text: shortNames[letter]})
		if r.takesValue(shortNames[letter]) && len(rest) > 0 {
			dashed, rest = append(dashed, rest[0]), rest[1:]
		}
	}
	return r.getopt(append(dashed, rest...))
}

func tar(c parsedArgs) Use {
	use, archive := reads, reads
	for _, o := range c.options {
		if o.among("-f --file") == No || o.value.is("-") {
			continue
		}
		archive = archive.and(writing(o.value))
		if remote(o.value) == Yes {
			use = does(Network)
		}
	}
	switch {
	case c.only(tarHarmless + " -t -d --list --diff --compare"):
		return use
	case c.only(tarHarmless+" -x -O --extract --to-stdout") && c.given("-O --to-stdout") == Yes:
		return use
	case c.only(tarHarmless + " -c --create"):
		return use.and(archive)
	}
	const writing = "-x -c -r -u -A --extract --get --create --append --update --delete --concatenate --catenate"
	return use.and(writes).and(does(Overwrite).when(c.has(writing)))
}

// unzip judges unzip, which takes options only before the archive. A dash among the options turns the following ones
// off.
func unzip(c parsedArgs) Use {
	lists := c.given("-l -t -v -p -c -z -Z") == Yes && c.only("-l -t -v -p -c -z -Z -q -a -C -1 -P")
	return does(Overwrite).when(yesIf(!lists))
}

// judgeGzip judges gzip and similar programs, which replace the files that they are given.
func judgeGzip(c parsedArgs) Use {
	switch {
	case c.given("-c --stdout --to-stdout") == Yes:
		return reads
	case c.given("-l -t --list --test") == Yes && c.has("-d -z --compress --decompress --uncompress") == No:
		return reads
	case c.has("-S --suffix --files --files0") != No:
		return does(Overwrite)
	}
	piped := len(c.operands) == 0 || len(c.operands) == 1 && c.operands[0].is("-")
	return does(Overwrite).when(yesIf(!piped && !allUnderTmp(c.operands)))
}

// remote says whether a names a file on another host: HOST:PATH.
func remote(a Arg) Match {
	switch i := strings.IndexAny(a.Text, ":/"); {
	case i >= 0 && a.Text[i] == ':':
		return Yes
	case a.unbounded(), i < 0 && a.Computed && !a.Glob:
		return Maybe
	}
	return No
}

func rsync(c parsedArgs) Use {
	use := does(Overwrite)
	for _, a := range c.operands {
		use = use.and(does(Network).when(remote(a)))
	}
	return use
}
