package shell_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy/shell"
)

var _ = Describe("The signature of a command", func() {
	signature := func(text string) (string, bool) { return shell.Analyze(text).Commands[0].Signature() }

	DescribeTable("is its program and subcommands", func(text, want string) {
		got, ok := signature(text)
		Expect(ok).To(BeTrue())
		Expect(got).To(Equal(want))
	}, func(text, _ string) string { return text },
		Entry(nil, `rm -rf build "$X"`, "rm"),
		Entry(nil, "/bin/rm a", "rm"),
		Entry(nil, "pytest -k slow tests", "pytest"),
		Entry(nil, "sed -i s/a/b/ x", "sed"),
		Entry(nil, "awk '{print $1}' x", "awk"),
		Entry(nil, "sha256sum a", "sha256sum"),
		Entry(nil, `git -C sub --no-pager commit -m "$M"`, "git commit"),
		Entry(nil, "git -c user.name=a commit", "git commit"),
		Entry(nil, "git push origin main", "git push"),
		Entry(nil, "git stash pop", "git stash pop"),
		Entry(nil, "git stash drop", "git stash drop"),
		Entry(nil, "git stash -m drop", "git stash"),
		Entry(nil, "git remote add origin x", "git remote add"),
		Entry(nil, "git lfs pull", "git lfs pull"),
		Entry(nil, "gh -R a/b pr merge 12 --squash", "gh pr merge"),
		Entry(nil, "gh run view 12", "gh run view"),
		Entry(nil, "kubectl -n a get node", "kubectl get node"),
		Entry(nil, "npm run build", "npm run build"),
		Entry(nil, "npm run build.prod -- fast", "npm run build.prod"),
		Entry(nil, "npm run 'a b'", `npm run "a b"`),
		Entry(nil, "npm install left-pad", "npm install"),
		Entry(nil, "pip3 install requests", "pip3 install"),
		Entry(nil, "go test ./...", "go test"),
		Entry(nil, "go mod tidy", "go mod tidy"),
		Entry(nil, "docker volume rm", "docker volume rm"),
		Entry(nil, "docker compose up -d", "docker compose up"),
		Entry(nil, "make -j4 -C sub test", "make test"),
		Entry(nil, "make -j 4 test", "make test"),
		Entry(nil, "mvn -pl core test -Dsurefire.skip", "mvn test"),
		Entry(nil, "./gradlew test --tests Slow", "./gradlew test"),
		Entry(nil, "task test -- a", "task test a"),
		Entry(nil, "terraform apply -destroy", "terraform apply -destroy"),
		Entry(nil, `docker build -t "$T" .`, "docker build"),
		Entry(nil, "docker buildx build --push .", "docker buildx build --push"),
		Entry(nil, "make out/a.o clean", "make out/a.o clean"),
		Entry(nil, "mytool db migrate ./a up", "mytool db migrate"),
		Entry(nil, "mytool --config a.yaml drop", "mytool drop"),
		Entry(nil, "mytool --verbose drop", "mytool drop"),
		Entry(nil, "timeout 5 rm a", ""),
		Entry(nil, "cd a", ""),
		Entry(nil, "env", "env"),
		Entry(nil, "/workspace/gradlew test --info", "./gradlew test"),
		Entry(nil, "bash -x scripts/test.sh", "bash ./scripts/test.sh"),
		Entry(nil, "python3 ./manage.py migrate", "python3 ./manage.py migrate"),
		Entry(nil, "python -m pip install a", "python -m pip install"),
		Entry(nil, ".venv/bin/python -m pytest -q", "python -m ./.venv/bin/pytest"),
		Entry(nil, "sudo -u bob timeout 5 apt-get install jq", "sudo apt-get install"),
	)

	DescribeTable("is missing where it would not say what runs", func(text string) {
		got, ok := signature(text)
		Expect(ok).To(BeFalse(), got)
	}, each(
		"sh /tmp/a.sh", "bash -c ls", `zsh "$a"`, "bash5 a", "source ../a", ". ~/a", "eval ls", "trap ls EXIT",
		"python3.11 -c a", "python -m timeit a", "python3.13t -i a", "/usr/bin/node -e a", "node-22 a", "perl5.36 -e 1", "ruby -e a",
		"php8.2 a", "php-cgi a", "lua5.4 a", "luajit a", "sqlite3 a", "ssh host ls",
		`awk 'BEGIN{system("ls")}'`, "awk -f a", "sed 1els a", `sed "$S" a`,
		"npx a", "uv run a", "uv tool run a", "poetry run a", "go run .", "go tool a", "cargo run", "npm exec a", "pnpm dlx a",
		"yarn node a", "bundle exec a", "docker run a", "docker compose exec a ls", "kubectl exec a -- ls",
		"mytool run a.sh", "mytool python3 a.py",
		"PATH=. ./build.sh", "./env a", "bin/python a.py", "/tmp/rm a", "PATH=. rm a", "LD_PRELOAD=a.so ls",
		`git "$X"`, `git stash "$X"`, `gh pr "$X"`, "npm run $X", `make test "$X"`, `mytool "$X"`, "mytool de*",
		"git -c core.pager=a log", "git myalias", "git rebase -x a main", "git bisect run a", "git submodule foreach a",
		"git fetch --upload-pack=a", "tar -I a -cf b c", "rsync -e a b c:", "go test -exec a", "pip --python a install b",
		"make -f a", "mvn -q -f a test", "rails r a.b", "make --eval=a", "make SHELL=a test", "npm run a --script-shell=b",
		"sudo bash -c ls", "sudo -s", "sudo ./a", "sudo $X", "su -c ls", "parallel rm",
	))
})
