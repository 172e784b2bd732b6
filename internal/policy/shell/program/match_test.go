package program

import (
	"strings"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = ginkgo.DescribeTable("A subcommand",
	func(command, wanted string, want Match) {
		args := words(command)
		Expect(HasSubcommand(args[0].Text, args[1:], strings.Fields(wanted))).To(Equal(want))
	},
	ginkgo.Entry(nil, `git -C dir --no-pager push`, "push", Yes),
	ginkgo.Entry(nil, `git -C "$D" -c user.name=x commit`, "commit", Yes),
	ginkgo.Entry(nil, `git -C push status`, "push", No),
	ginkgo.Entry(nil, `git log push $X`, "push", No),
	ginkgo.Entry(nil, `git st$X`, "push", No),
	ginkgo.Entry(nil, `git`, "push", No),
	ginkgo.Entry(nil, `git $X`, "push", Maybe),
	ginkgo.Entry(nil, `git -C $D status`, "push", Maybe),
	ginkgo.Entry(nil, `git -c alias.x=push x`, "push", Maybe),
	ginkgo.Entry(nil, `git -c alias.x=push status`, "push", No),
	ginkgo.Entry(nil, `git -c core.editor=./x commit`, "commit", Maybe),
	ginkgo.Entry(nil, `git -c 'core.pager=git push' log`, "push", Maybe),
	ginkgo.Entry(nil, `git stash drop`, "stash drop", Yes),
	ginkgo.Entry(nil, `kubectl -n x delete pod`, "delete", Yes),
	ginkgo.Entry(nil, `kubectl -nx delete pod`, "delete", Yes),
	ginkgo.Entry(nil, `kubectl -n delete get pod`, "delete", No),
	ginkgo.Entry(nil, `gh pr -R a/b view 12`, "pr view", Yes),
	ginkgo.Entry(nil, `gh pr merge 12`, "pr view", No),
	ginkgo.Entry(nil, `gh pr`, "pr view", No),
	ginkgo.Entry(nil, `gh pr "$X"`, "pr view", Maybe),
	ginkgo.Entry(nil, `gh issue "$X"`, "pr view", No),
	ginkgo.Entry(nil, `cargo +nightly publish`, "publish", Yes),
	ginkgo.Entry(nil, `make -j4 CC=cc deploy`, "deploy", Yes),
	ginkgo.Entry(nil, `other --level=1 push`, "push", Yes),
	ginkgo.Entry(nil, `other -v push`, "push", Maybe),
	ginkgo.Entry(nil, `other -v x push`, "push", Maybe),
	ginkgo.Entry(nil, `other -v x y push`, "push", No),
)

var _ = ginkgo.DescribeTable("A flag",
	func(command, wanted string, want Match) {
		args := words(command)
		Expect(HasFlag(args[0].Text, args[1:], wanted)).To(Equal(want))
	},
	ginkgo.Entry(nil, `rm -rf a`, "-f", Yes),
	ginkgo.Entry(nil, `rm a -rf`, "-rf", Yes),
	ginkgo.Entry(nil, `rm -f -r a`, "-rf", Maybe),
	ginkgo.Entry(nil, `rm -f a`, "-rf", No),
	ginkgo.Entry(nil, `rm -f -- -r $X`, "-r", No),
	ginkgo.Entry(nil, `rm "$X"`, "-r", Maybe),
	ginkgo.Entry(nil, `rm *`, "-r", Maybe),
	ginkgo.Entry(nil, `rm "./$X" src/*`, "-r", No),
	ginkgo.Entry(nil, `rm ./$X`, "-r", Maybe),
	ginkgo.Entry(nil, `rm --recur a`, "--recursive", Maybe),
	ginkgo.Entry(nil, `other --x=y`, "--x", Yes),
	ginkgo.Entry(nil, `other "--x=$Y"`, "--x", Yes),
	ginkgo.Entry(nil, `other --x=z`, "--x=y", No),
	ginkgo.Entry(nil, `other --x y`, "--x=y", Maybe),
	ginkgo.Entry(nil, `other --xy`, "--x", No),
	ginkgo.Entry(nil, `other -force`, "--force", Maybe),
	ginkgo.Entry(nil, `other -auto-approve=true`, "-auto-approve", Yes),
	ginkgo.Entry(nil, `kill -9 12`, "-9", Yes),
	ginkgo.Entry(nil, `kill -19 12`, "-9", No),
	ginkgo.Entry(nil, `find . -delete`, "-delete", Yes),
	ginkgo.Entry(nil, `find . -delete`, "-d", No),
	ginkgo.Entry(nil, `find . -name "$X"`, "-delete", No),
	ginkgo.Entry(nil, `grep -e -r a`, "-r", No),
	ginkgo.Entry(nil, `git commit -m "$M"`, "--no-verify", No),
	ginkgo.Entry(nil, `git commit -mnew`, "-n", No),
	ginkgo.Entry(nil, `git commit -anm x`, "-n", Yes),
	ginkgo.Entry(nil, `git -C dir push -f`, "-f", Yes),
	ginkgo.Entry(nil, `git push --force`, "--force-with-lease", No),
	ginkgo.Entry(nil, `kubectl delete pod -n -A`, "-n", Yes),
	ginkgo.Entry(nil, `go test -race`, "--race", Yes),
	ginkgo.Entry(nil, `python x.py --force`, "--force", Maybe),
)

var _ = ginkgo.It("names a build wrapper's use by all its goals, as it does the tool's", func() {
	goals, ok := Subcommands("gradlew", words("test :app:publish"))
	Expect(ok).To(BeTrue())
	Expect(goals).To(Equal([]string{"test", ":app:publish"}))
	_, ok = Subcommands("mvnw", words("-f /tmp/pom.xml test"))
	Expect(ok).To(BeFalse())
})
