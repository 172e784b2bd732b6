package command_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = DescribeTable("the effect outside",
	func(want v1alpha1.Action, commands ...string) {
		// An allow matches only what is certain, and a block also what is possible.
		const policy = "{default: approve, rules: [{effectsAny: [outside], action: allow}, {effectsAny: [outside], action: block}]}"
		for _, text := range commands {
			Expect(judge(policy, text).Action).To(Equal(want), text)
		}
	},
	Entry("is certain of a path in neither the workspace nor /tmp", allow,
		"mkdir -p /root/.cache", "rm ../x", "cp a /etc/", "cp -t /etc a", "mv /etc/hosts .", "cd /etc && touch x",
		"sed -i s/a/b/ /etc/hosts", "chmod 777 /", "rm /workspace2/x", "rm /tmp/../etc/x", "rm /etc/*.conf",
		"ln --target-directory /etc a", "install a /etc/a", "install -t /etc a", "install -Dm644 --target-directory=/etc a", "install -d /etc/x y", "install a /etc/a -m 644"),
	Entry("is possible where the path or the directory is not known", block,
		`rm "$f"`, `cd "$d" && touch x`, "cd /etc; touch x"),
	Entry("is absent from what stays in them, and from what is only read", approve,
		"mkdir -p a/b", "rm *.pyc", "cp /etc/hosts .", "cd a && rm ../x", "touch /workspace/x /tmp/y", "tee /dev/null a",
		"sed -i /etc/d a", "sed -n 1p /etc/hosts", "touch -r /etc/hosts a", `cd "$(git rev-parse --show-toplevel)" && touch x`,
		"install -t bin /etc/hosts", "install -d -m 755 a /tmp/b"),
)
