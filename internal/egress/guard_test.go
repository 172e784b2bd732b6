package egress_test

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/egress"
)

// reaches tries a host through a tunnel, a plain request and the Transport, which must agree.
func reaches(name string) bool {
	GinkgoHelper()
	before := len(w.dials.all())
	authority := net.JoinHostPort(name, "8080")
	conn, status := w.connect(authority)
	_ = conn.Close()
	plain := send(w.open(), "GET http://"+authority+"/ HTTP/1.1")
	response, err := w.proxy.Transport(w.session).RoundTrip(&http.Request{URL: &url.URL{Scheme: "http", Host: authority}})
	if err != nil {
		Expect([]string{status, plain.status}).To(HaveEach(ContainSubstring("403 Gatehouse")))
		Expect(w.dials.all()).To(HaveLen(before))
		return false
	}
	Expect(response.Body.Close()).To(Succeed())
	Expect([]string{status, plain.status}).To(HaveEach(ContainSubstring("200")))
	return true
}

var _ = Describe("The address guard", func() {
	DescribeTable("needs an exact name for a private address, and the address itself for a local one", func(want []bool, addresses string) {
		for address := range strings.FieldsSeq(addresses) {
			w.dns[site] = []string{address}
			canonical := net.ParseIP(address).String()
			var got []bool
			for _, policy := range []map[string]egress.Decision{
				{site: wildcard, canonical: wildcard}, {site: exact, canonical: wildcard}, {site: wildcard, canonical: exact},
			} {
				w.policy = policy
				got = append(got, reaches(site))
			}
			Expect(got).To(Equal(want), "a name for %s: by wildcard, exact, by address", address)
			w.policy = map[string]egress.Decision{canonical: wildcard}
			Expect(reaches(address)).To(Equal(want[0]), "%s by wildcard", address)
			w.policy = map[string]egress.Decision{canonical: exact}
			Expect(reaches(address)).To(Equal(want[2]), "%s written out", address)
		}
	},
		Entry("public", []bool{true, true, true}, publicIP+" 2606:2800::1 64:ff9b::5db8:d822"),
		Entry("private", []bool{false, true, true},
			"10.96.0.1 172.16.0.1 192.168.0.1 100.64.0.1 198.18.0.1 240.0.0.1 34.118.224.1 fd00::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1"),
		Entry("local", []bool{false, false, true},
			"127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 169.254.1.1 224.0.0.1 255.255.255.255 ::1 :: fe80::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::"),
		Entry("metadata", []bool{false, false, false},
			"169.254.169.254 fd00:ec2::254 168.63.129.16 100.100.100.200 192.0.0.192 ::ffff:169.254.169.254 64:ff9b::a83f:8110 2002:a9fe:a9fe::"),
	)

	It("lets localhost reach loopback only, and only if it is named", func() {
		w.dns["localhost"], w.policy["localhost"] = []string{"127.0.0.1"}, wildcard
		Expect(reaches("localhost")).To(BeFalse())
		w.policy["localhost"] = exact
		Expect(reaches("localhost")).To(BeTrue())
		w.dns["localhost"] = []string{"169.254.1.1"}
		Expect(reaches("localhost")).To(BeFalse())
	})

	It("looks up nothing that is not allowed, misspelt or metadata", func() {
		Expect(reaches("data.example.org")).To(BeFalse())
		for _, name := range []string{"2130706433", "0x7f.1", "0177.0.0.1", "metadata.google.internal"} {
			w.policy[name] = exact
			Expect(reaches(name)).To(BeFalse(), name)
		}
		Expect(w.lookups.all()).To(BeEmpty())
	})

	It("resolves once, and dials only an address that passed", func() {
		w.policy[site], w.dns[site] = wildcard, []string{"10.0.0.1", publicIP}
		Expect(w.get("https://EXAMPLE.com./").body).To(Equal("hello"))
		Expect(w.lookups.all()).To(Equal([]string{site}))
		Expect(w.dials.all()).To(Equal([]string{publicIP + ":443"}))
	})

	It("says what to do about a refusal, and records no path", func() {
		const why = "example.com:80 is not allowed: add it to network.allow in the run's policy"
		got := w.get("http://example.com/path?query")
		Expect([]string{got.status, got.body}).To(Equal([]string{"403 Gatehouse: " + why, "Gatehouse: " + why + "\n"}))
		Expect(w.journal()).To(Equal([]egress.Connection{{Host: site, Port: 80, Refused: why}}))
	})

	It("keeps a policy's reason on one line", func() {
		w.policy[site] = egress.Decision{Reason: "paused\r\nX: y"}
		Expect(w.get("http://example.com").status).To(HaveSuffix("paused X: y"))
	})

	DescribeTable("refuses and records a bad request", func(head, why string) {
		w.policy[site] = exact
		Expect(send(w.open(), head).status).To(And(HavePrefix("403"), ContainSubstring(why)))
		Expect(w.journal()).To(HaveLen(1))
		Expect(w.dials.all()).To(BeEmpty())
	},
		Entry("not HTTP", "hello", "HTTP/1 request"),
		Entry("endless headers", "GET http://example.com/ HTTP/1.1\r\nX: "+strings.Repeat("x", 70<<10), "64 KiB"),
		Entry("countless headers", "GET http://example.com/ HTTP/1.1"+headers(201), "at most 200 headers"),
		Entry("no URL", "GET / HTTP/1.1\r\nHost: example.com", "whole http or https URL"),
		Entry("another scheme", "GET ftp://example.com/ HTTP/1.1", "whole http or https URL"),
		Entry("no port", "CONNECT example.com HTTP/1.1", "needs a port"),
		Entry("too high a port", "CONNECT example.com:65979 HTTP/1.1", "needs a port"),
		Entry("TRACE", "trace http://example.com/ HTTP/1.1", "TRACE is not passed on"),
	)

	It("bounds a call's records, keeps room for new hosts and refusals, and counts the rest", func() {
		for range 210 {
			send(w.open(), "GET http://same.example/ HTTP/1.1")
		}
		for i := range 105 {
			send(w.open(), fmt.Sprintf("GET http://h%d.example/ HTTP/1.1", i))
		}
		records := w.journal()
		Expect(records).To(HaveLen(301))
		Expect(records[200].Host).To(Equal("h0.example"))
		Expect(records[300]).To(Equal(egress.Connection{Omitted: 15}))
	})
})

func headers(count int) (lines string) {
	for i := range count {
		lines += fmt.Sprintf("\r\nX%d: x", i)
	}
	return lines
}
