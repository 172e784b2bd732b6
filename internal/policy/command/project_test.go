package command_test

import (
	. "github.com/onsi/ginkgo/v2"
)

var _ = Describe("a family of subcommands", gives(`
default: approve
rules:
  - {commands: [npm], subcommands: ["run deploy*", "run *:prod"], action: block}
  - {commands: [npm, make], subcommands: ["run test:*", "check*"], action: allow}`, verdicts{
	allow:   {"npm run test:unit", "npm run test:a/b:c -- -u", "make check-all"},
	approve: {"npm run test", "npm run redeploy", "npm run", "make check=1 install"},
	block:   {"npm run deploy", "npm run deploy:eu/west", "npm run -s deploy-all", "npm run test:prod", `npm run "dep$X"`, `npm run "deploy:$X"`},
}))
