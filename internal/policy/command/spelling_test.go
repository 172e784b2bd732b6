package command_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// ruleOn writes a rule from a command such as "git push --force".
func ruleOn(command string, action v1alpha1.Action) string {
	command, flag, hasFlag := strings.Cut(command, " -")
	name, subcommand, hasSubcommand := strings.Cut(command, " ")
	rule := fmt.Sprintf("action: %s, commands: [%s]", action, name)
	if hasSubcommand {
		rule += fmt.Sprintf(", subcommands: [%q]", subcommand)
	}
	if hasFlag {
		rule += fmt.Sprintf(", flagsAny: [%q]", "-"+flag)
	}
	return "{" + rule + "}"
}

// Each list holds commands with " | " between them.
var _ = DescribeTable("a rule holds in other spellings",
	func(command, same, blockedOnly, different string) {
		check := func(list string, blocked, allowed bool) {
			for text := range strings.SplitSeq(list, " | ") {
				if text == "" {
					continue
				}
				got := judge("{default: allow, rules: ["+ruleOn(command, block)+"]}", text)
				isBlocked := got.Action == block
				Expect(isBlocked).To(Equal(blocked), "a block gives %s for %s", got.Action, text)
				got = judge("{default: approve, rules: ["+ruleOn(command, allow)+"]}", text)
				isAllowed := got.Action == allow
				Expect(isAllowed).To(Equal(allowed), "an allow gives %s for %s", got.Action, text)
			}
		}
		check(same, true, true)
		check(blockedOnly, true, false)
		check(different, false, false)
	},
	func(command, _, _, _ string) string { return command },
	Entry(nil, "make deploy",
		`make -j 4 deploy | make -j deploy | make -sj 4 deploy | make --jobs 4 -l 2.5 deploy | make -C dir V=1 deploy | gmake deploy | make -j"$N" deploy A="$B"`,
		`make test deploy | make deploy test | make ./deploy | make -- test deploy | make "$X" | make test $X | make --new deploy`,
		`make | make -j4 test | make -C deploy test | make X=deploy | make deploy-docs | make "test-$X"`),
	Entry(nil, "mvn deploy", "mvn -q -pl a -am deploy | mvn -B -ntp -T 1C -DskipTests -P prod deploy | mvn -Pprod -D a=b deploy",
		"mvn clean deploy | ./mvnw deploy | mvn deploy:deploy-file | mvn org.apache.maven.plugins:maven-deploy-plugin:3.1.1:deploy@a | mvn release:perform",
		"mvn clean install | mvn -pl deploy test | mvn dependency:tree"),
	Entry(nil, "mvn install", "", "mvn deploy", "mvn verify"),
	Entry(nil, "mvn deploy:deploy", "", "mvn deploy | mvn deploy:3.1:deploy", "mvn site:deploy"),
	Entry(nil, "mvn clean install", "mvn clean -q install", "mvn clean install site | mvn install clean | mvn clean site install", "mvn clean | mvn install"),
	Entry(nil, "gradle publish", "gradle --no-daemon :app:publish -x test", "gradle build publish | gradle pub | ./gradlew :app:pub", "gradle build -x publish | gradle publishToMavenLocal"),
	Entry(nil, "gradle publishToMavenLocal", "", "gradle pTML | gradle p-t-m", "gradle publish | gradle pTX"),
	Entry(nil, "gradle :app:publish", "", "gradle publish | gradle app:publish | gradle :a:pub", "gradle :lib:publish"),
	Entry(nil, "./gradlew publish", "./gradlew --no-daemon publish", "gradle publish | ./gradlew test pub", "gradle test"),
	Entry(nil, "gradle test", "gradle test --tests a.B", "gradle build", "gradle assemble"),
	Entry(nil, "rake db:drop", "rake db:drop A=b", "bundle e rake db:drop | rake test db:drop | rake 'db:drop[a]'", "rake db:seed"),
	Entry(nil, "rails db:drop", "rails db:drop RAILS_ENV=test", "rails db:migrate db:drop | bin/rails db:drop db:create", "rails generate task db:drop"),
	Entry(nil, "rails test", "rails test test/a.rb", "", "rails server"),
	Entry(nil, "prisma migrate", "", "yarn prisma migrate | yarn run prisma migrate | pnpm -F a prisma migrate | bun run prisma migrate | "+
		"cross-env A=b prisma migrate | dotenv -e a -- prisma migrate", "yarn add prisma migrate | yarn prisma generate | yarn test prisma migrate"),
	Entry(nil, "django-admin flush", "", "python -m django flush | hatch run django-admin flush", "python -m django check"),
	Entry(nil, "uv run pytest", "uv run --frozen --extra dev pytest", "", "uv run --extra pytest ruff"),
	Entry(nil, "git push", "", "git subtree push -P a b c", "git stash push"),
	Entry(nil, "docker run -v", `docker run -e "$A" -v a:b c`, "docker run --mount type=bind,src=a,dst=b c", `docker run -e "$A" c`),
	Entry(nil, "kubectl get secrets", "kubectl get -w --no-headers Secret", "kubectl get pod/a secret/b", "kubectl get pod/a svc/b"),
	Entry(nil, "sbt publish", "", "sbt clean +publish | sbt ';test;core/publish'", "sbt publishLocal"),
	Entry(nil, "task test", "task test -- ./a", "task lint test", "task lint -- test"),
	Entry(nil, "just test *", "just test unit", "just deploy test", "just lint"),
	Entry(nil, "sbt test*", "sbt testQuick", "sbt 'test;publish'", ""),
	Entry(nil, "npm install", "npm i a | npm add a | npm isntall | npm --prefix x -w y install", "npm ci | npm it | npm --global true i a | npm -workspace a i", "npm test | npm init | npm info a | npm run install"),
	Entry(nil, "npm i", "npm install | npm add", "npm clean-install", "npm ls"),
	Entry(nil, "npm publish", "", "npm pub", "npm pack"),
	Entry(nil, "npm test", "npm -s test | npm t | npm run test | npm run-script test -- -u", "npm tes", "npm run t | npm run test:e2e"),
	Entry(nil, "npm run deploy*", "npm run-script deploy:eu | npm rum deploy", "", "npm run build | npm test"),
	Entry(nil, "yarn install", "yarn | yarn --frozen-lockfile | yarn --cwd web", "yarn add a | yarn workspace web add a", "yarn --version | yarn test"),
	Entry(nil, "yarn deploy", "yarn run deploy", "yarn workspace web run deploy", "yarn test"),
	Entry(nil, "yarn run", "yarn run a", "yarn deploy", "yarn install | yarn"),
	Entry(nil, "yarn run publish", "", "", "yarn publish"),
	Entry(nil, "pnpm run deploy*", "pnpm -r run deploy", "pnpm -F web deploy:eu", "pnpm test"),
	Entry(nil, "pnpm add", "pnpm -w add a", "pnpm i a | corepack pnpm@9 add a", "pnpm install"),
	Entry(nil, "pip install", "pip3 install a | pip3.12 --retries 2 install a", "uv pip install a | uv -q pip sync a | pip2 install a | .venv/bin/pip3 install a", "pip3 list | uv pip list | pipx list"),
	Entry(nil, "pip3 install", "pip3.12 install a", "pip install a", "pip2 install a"),
	Entry(nil, "uv", "", "", "pip install a"),
	Entry(nil, "python2", "python2.7 a.py", "", "python3 a.py | python a.py"),
	Entry(nil, "node", "nodejs a.js", "./nodejs a.js", "nodemon"),
	Entry(nil, "cargo test", "cargo +nightly t", "", "cargo b"),
	Entry(nil, "bundle install", "bundle | bundle --jobs 4", "bundle inst", "bundle exec rspec"),
	Entry(nil, "apt-get remove", "apt-get -y remove a", "apt remove a | apt purge a", "apt list"),
	Entry(nil, "docker push", "docker image push a", "docker buildx build --push . | docker compose build --push", `docker build -t "$TAG" . | docker image ls`),
	Entry(nil, "docker container rm", "docker rm -f a", "docker container prune", "docker image rm a"),
	Entry(nil, "docker compose down", "docker compose -f a.yml down", "docker-compose -f a.yml down", "docker-compose up"),
	Entry(nil, "docker compose rm db", "docker compose rm -f db", "docker-compose rm -f db", ""),
	Entry(nil, "docker-compose down", "", "docker compose down", "docker compose up | docker ps"),
	Entry(nil, "kubectl delete ns", "kubectl --context a delete namespace b", "kubectl delete ns/b | kubectl delete po,ns b", "kubectl delete pod ns"),
	Entry(nil, "helm delete", "helm -n a uninstall b | helm un b", "", "helm list"),
	Entry(nil, "terraform destroy", "terraform -chdir=a destroy", "terraform apply -destroy", "terraform apply | terraform plan -destroy"),
	Entry(nil, "git push --force", "", "git push -f | git -C a push -uf", "git push -u | git push --follow-tags"),
	Entry(nil, "git commit --no-verify", "", "git commit -nm a", "git commit -m n"),
	Entry(nil, "git add", "git stage a", "git -c alias.a=add a", "git status"),
	Entry(nil, "git branch --delete", "", "git branch -d a | git branch -D a", "git branch -f a"),
	Entry(nil, "git branch -D", "", "git branch --delete --force a", "git branch -d a"),
	Entry(nil, "rm -r", "", "rm -R a | rm --recursive a", "rm -f a"),
	Entry(nil, "rm -rf", "", "rm --recursive --force a | rm -Rf a", "rm -R a"),
	Entry(nil, "npm install -g", "", "npm i --global a | npm i --location=global a", "npm i a | npm i --location project a"),
	Entry(nil, "curl --request=POST", "", "curl -X POST a | curl -XPOST a", "curl -X GET a"),
	Entry(nil, "kill -9", "", "kill -KILL 1 | kill -s KILL 1", "kill -s TERM 1 | kill 19"),
	Entry(nil, "tool deploy", "tool --jobs=4 deploy", "tool -j 4 deploy | tool --opt x deploy", "tool build deploy"),
	Entry(nil, "tool * deploy", "tool build deploy", "", "tool build"),
)

var _ = Describe("each goal gets a rule of its own", gives(`
default: block
rules:
  - {commands: [make, mvn], subcommands: [clean], action: allow}
  - {commands: [make, mvn], subcommands: [docs], action: approve}
  - {commands: [make, mvn], subcommands: [test], action: allow}
  - {commands: [npm], subcommands: [ci], action: allow}
  - {commands: [npm], subcommands: [install], action: block}`, verdicts{
	allow:   {"mvn clean test", "make test clean", "npm ci"},
	approve: {"make test docs"},
	block:   {"make", "make docs deploy", "mvn test deploy"},
}))

var _ = It("allows no goals beyond the limit on tracked goals", func() {
	policy := "{default: approve, rules: [" + ruleOn("make test", allow) + "]}"
	Expect(judge(policy, "make"+strings.Repeat(" test", 500)+" deploy")).To(HaveField("Action", approve))
})

var _ = DescribeTable("the reason names the goal that an allow lacks",
	func(text, reason string) {
		policy := "{default: approve, rules: [{commands: [make, ./gradlew], subcommands: [test], action: allow}]}"
		Expect(judge(policy, text).Reason).To(ContainSubstring(reason))
	},
	Entry(nil, "./gradlew test publish", `the goal "publish"`),
	Entry(nil, "make --new x test", `"x", which may be a goal or the value of an option`),
)

var _ = It("says that a rule holds for another spelling", func() {
	Expect(judge("{default: allow, rules: ["+ruleOn("mvn install", block)+"]}", "mvn deploy").Reason).To(ContainSubstring("another way"))
})

var _ = Describe("an allow gives way to a later rule that tells two names of a program apart", gives(`
default: approve
rules:
  - {commands: [pip, node], action: allow}
  - {commands: [pip3], subcommands: [install], action: block}
  - {commands: [node, nodejs], action: block}`, verdicts{
	allow: {"pip install a", "pip3 list", "nodejs a.js"},
	block: {"pip3 install a"},
}))

var _ = DescribeTable("a rule is shadowed in another spelling",
	func(earlier, later string, want bool) {
		_, c := compile(Default, withRules(earlier+", "+later), false)
		Expect(c.Errors).To(BeEmpty())
		Expect(strings.Contains(strings.Join(c.Warnings, " "), "is shadowed")).To(Equal(want))
	},
	EntryDescription("by %s, for %s: %t"),
	Entry(nil, ruleOn("npm install", allow), ruleOn("npm add", block), true),
	Entry(nil, ruleOn("npm install", block), ruleOn("npm ci", allow), true),
	Entry(nil, ruleOn("pip", block), ruleOn("pip3", allow), true),
	Entry(nil, ruleOn("pip", allow), ruleOn("pip3", block), false),
	Entry(nil, ruleOn("npm ci", allow), ruleOn("npm install", block), false),
	Entry(nil, ruleOn("yarn install", block), ruleOn("yarn", allow), false),
	Entry(nil, ruleOn("docker push", block), ruleOn("docker build", allow), false),
	Entry(nil, ruleOn("git push -f", block), ruleOn("git push", allow), false),
)
