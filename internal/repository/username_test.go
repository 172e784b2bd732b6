//go:build linux

package repository_test

import (
	"context"
	"net"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/egress"
	. "gatehouse.dev/gatehouse/internal/repository/gittest"
)

var _ = DescribeTable("A token goes with the username that its forge needs, for git and for LFS", func(host, given, prefix, needed string) {
	files, token := tree{".gitattributes": LFSAttributes, "model.bin": "weights"}, prefix+password
	c := newCheckout(ServeAs(host, files, Demand(egress.Basic(needed, token).Value)))
	c.secret = map[string]string{"username": given, "token": token, "ca.crt": c.origin.Authority}
	// Whatever the name, only the server on loopback is reached.
	c.remote.NewProxy = func(authorities string) (*egress.Proxy, error) {
		return egress.New(egress.Config{
			RootCAs: must(egress.TrustPool(authorities)), Resolver: hosts{host: "10.0.0.1"},
			Dial: func(ctx context.Context, network, to string) (net.Conn, error) {
				_, port, _ := net.SplitHostPort(to)
				return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
			},
		})
	}
	Expect(c.leftOut()).To(BeEmpty())
	Expect(filesOf(c.dir)).To(Equal(files))
},
	Entry("Bitbucket's access token", "bitbucket.org", "", "ATCTT", "x-token-auth"),
	Entry("Bitbucket's API token", "bitbucket.org", "", "ATATT", "x-bitbucket-api-token-auth"),
	Entry("Bitbucket's API token, with an email address", "bitbucket.org", "ada@example.com", "ATATT", "x-bitbucket-api-token-auth"),
	Entry("Bitbucket's API token, with a username", "bitbucket.org", "ada", "ATATT", "ada"),
	Entry("GitLab's job token, on any host", "git.example.com", "", "glcbt-", "gitlab-ci-token"),
	Entry("GitLab's OAuth token", "gitlab.com", "", "", "oauth2"),
)
