//go:build linux

package uicmd_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"

	"gatehouse.dev/gatehouse/internal/plugin"
)

func TestUI(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "ui")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

type page struct {
	Status         int
	Location, Text string
}

// browser sends each request to the console's port, as a tunnel would, and follows no redirect.
type browser struct {
	address string
	jar     http.CookieJar
}

func (b browser) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Host = b.address
	return http.DefaultTransport.RoundTrip(r)
}

func (b browser) send(method, address string, header ...string) page {
	GinkgoHelper()
	request := must(http.NewRequest(method, address, nil))
	if header != nil {
		request.Header.Set(header[0], header[1])
	}
	client := http.Client{Transport: b, Jar: b.jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = response.Body.Close() }()
	return page{response.StatusCode, response.Header.Get("Location"), string(must(io.ReadAll(response.Body)))}
}

func (b browser) get(address string) page { return b.send(http.MethodGet, address) }

func says(status int, text string) OmegaMatcher {
	return And(HaveField("Status", status), HaveField("Text", ContainSubstring(text)))
}

var _ = Describe("kubectl gatehouse ui", func() {
	var (
		api            *httptest.Server
		installed      bool
		stdout, stderr *gbytes.Buffer
		status         chan int
		stop           context.CancelFunc
		link, site     string
		// opened is where the stand-in for xdg-open writes its arguments.
		opened string
	)
	links, signedIn := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/signin\?token=\w+`), HaveField("Location", "/")
	launch := func(args ...string) {
		var ctx context.Context
		ctx, stop = context.WithCancel(context.Background())
		streams, done := genericiooptions.IOStreams{Out: stdout, ErrOut: stderr}, make(chan struct{})
		go func() {
			defer close(done)
			status <- plugin.Run(ctx, append([]string{"ui", "--server", api.URL}, args...), streams)
		}()
		DeferCleanup(func() {
			stop()
			Eventually(done).Should(BeClosed())
		})
	}
	start := func(args ...string) {
		launch(args...)
		Eventually(stdout).Should(gbytes.Say("\n"))
		found := links.FindStringSubmatch(string(stdout.Contents()))
		link, site = found[0], found[1]
	}
	newBrowser := func() browser { return browser{strings.TrimPrefix(site, "http://"), must(cookiejar.New(nil))} }

	BeforeEach(func() {
		dir := GinkgoT().TempDir()
		opened = filepath.Join(dir, "opened")
		Expect(os.WriteFile(filepath.Join(dir, "xdg-open"), []byte("#!/bin/sh\nprintf %s \"$*\" >"+opened+"\n"), 0o700)).To(Succeed())
		for name, value := range map[string]string{
			"KUBECONFIG": os.DevNull, "KUBERNETES_SERVICE_HOST": "", "PATH": dir, "HOME": dir, "DISPLAY": "", "WAYLAND_DISPLAY": "", "SSH_CONNECTION": "",
		} {
			GinkgoT().Setenv(name, value)
		}
		installed, stdout, stderr, status = true, gbytes.NewBuffer(), gbytes.NewBuffer(), make(chan int, 1)
		api = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/selfsubjectreviews") {
				w.Header().Set("Content-Type", "application/json")
				_, _ = fmt.Fprintf(w, `{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "status": {"userInfo": {"username": %q}}}`,
					cmp.Or(r.Header.Get("Impersonate-User"), "ann"))
			} else if !installed || r.URL.Path != "/apis/gatehouse.dev/v1alpha1" {
				http.NotFound(w, r)
			}
		}))
		DeferCleanup(api.Close)
	})

	It("signs in one browser with each link, as the user and in the namespace of the flags", func() {
		start("--as", "bo", "-n", "team")
		first, second := newBrowser(), newBrowser()
		Expect(first.get(site + "/runs")).To(says(401, "newest link in the terminal"))
		Expect(first.get(link)).To(signedIn)
		Expect(first.get(site + "/no-such-page")).To(And(says(404, "<bdi>bo</bdi>"), says(404, `<option value="team">`)))
		Expect(first.get(link)).To(signedIn)

		Expect(second.get(link)).To(says(401, "used up"))
		Expect(second.get(links.FindString(string(stderr.Contents())))).To(signedIn)
		stop()
		Eventually(status).Should(Receive(BeZero()))
	})

	It("tells the private path only to the browser that signs in", func() {
		start()
		b, stranger := newBrowser(), newBrowser()
		private := b.send(http.MethodGet, link, "User-Agent", "Mozilla/5.0").Location
		Expect(private).To(MatchRegexp(`^/-/\w{26}/$`))
		Expect(b.jar.Cookies(must(url.Parse("http://127.0.0.1:9/")))).To(BeEmpty())
		Expect(b.get(site + private).Location).To(Equal(private + "inbox"))
		Expect(b.send(http.MethodGet, site+"/runs?q=a", "Referer", site+private+"inbox").Location).To(Equal(private + "runs?q=a"))

		refused := And(HaveField("Status", 401), HaveField("Location", ""), HaveField("Text", Not(ContainSubstring(private))))
		for _, address := range []string{link, site + "/", site + "/-/GUESS/", site + private} {
			Expect(stranger.send(http.MethodGet, address, "User-Agent", "Mozilla/5.0")).To(refused, address)
			Expect(stranger.send(http.MethodGet, address, "Referer", site+"/-/GUESS/")).To(refused, address)
		}
	})

	It("keeps the link through wrong tokens, previews and prefetches", func() {
		start()
		b := newBrowser()
		for _, wrong := range []string{site + "/signin", site + "/signin?token=", link[:len(link)-1], link + "A"} {
			Expect(b.get(wrong)).To(says(401, "incomplete"))
		}
		b.send(http.MethodHead, link)
		b.send(http.MethodGet, link, "Sec-Purpose", "prefetch;prerender")
		Expect(b.get(site + "/").Status).To(Equal(401))
		Expect(newBrowser().get(link)).To(signedIn)
	})

	It("keeps client-go's log out of the terminal", func() {
		start()
		terminal := must(os.Create(filepath.Join(GinkgoT().TempDir(), "stderr")))
		DeferCleanup(terminal.Close)
		DeferCleanup(func(saved *os.File) { os.Stderr = saved }, os.Stderr)
		os.Stderr = terminal
		klog.ErrorS(io.ErrUnexpectedEOF, "Failed to watch")
		Expect(os.ReadFile(terminal.Name())).To(BeEmpty())
	})

	It("gives a new link if the cluster has gone meanwhile", func() {
		start()
		api.Close()
		Expect(newBrowser().get(link)).To(says(502, "cluster does not answer"))
		Expect(stderr).To(gbytes.Say(links.String()))
	})

	It("is reached as localhost and through a tunnel, and by no other name or origin", func() {
		GinkgoT().Setenv("SSH_CONNECTION", "set")
		start()
		const tunnel = "http://127.0.0.1:9"
		b, path := newBrowser(), strings.TrimPrefix(link, site)
		Expect(b.get("http://other.test" + path).Status).To(Equal(http.StatusMisdirectedRequest))
		Expect(stderr).To(gbytes.Say("ssh -N -L"))
		Expect(b.get("http://localhost:9" + path).Location).To(Equal(tunnel + path))
		Expect(b.get(tunnel + path)).To(signedIn)
		for _, origin := range []string{"", "http://127.0.0.1:10", site} {
			Expect(b.send(http.MethodPost, tunnel+"/signout", "Origin", origin).Status).To(Equal(403), origin)
		}
		Expect(b.send(http.MethodPost, tunnel+"/signout", "Origin", tunnel)).To(says(200, "Sign in again"))
		Expect(b.get(tunnel + "/").Status).To(Equal(401))
	})

	It("gives the browser the link in a private file, which goes once it is used", func() {
		GinkgoT().Setenv("DISPLAY", ":0")
		start()
		Eventually(os.ReadFile).WithArguments(opened).ShouldNot(BeEmpty())
		file := string(must(os.ReadFile(opened)))
		Expect(must(os.Stat(file)).Mode()).To(BeEquivalentTo(0o600))
		Expect(os.ReadFile(file)).To(ContainSubstring("url=" + link))
		Expect(newBrowser().get(link)).To(signedIn)
		Eventually(file).ShouldNot(BeAnExistingFile())
	})

	DescribeTable("without an opener", func(display, ssh, flag string, warns bool) {
		GinkgoT().Setenv("PATH", GinkgoT().TempDir())
		GinkgoT().Setenv("DISPLAY", display)
		GinkgoT().Setenv("SSH_CONNECTION", ssh)
		start(flag)
		Expect(newBrowser().get(link)).To(signedIn)
		Expect(strings.Contains(string(stderr.Contents()), "no browser was opened")).To(Equal(warns))
	},
		Entry("warns, and goes on", ":0", "", "--port=0", true),
		Entry("tries none with --no-browser", ":0", "", "--no-browser", false),
		Entry("tries none without a display", "", "", "--port=0", false),
		Entry("tries none over SSH", ":0", "set", "--port=0", false),
	)

	DescribeTable("fails before it prints a link", func(prepare func() string, want int, cause string) {
		launch(prepare())
		Eventually(status).Should(Receive(Equal(want)))
		Expect(stderr).To(gbytes.Say(cause))
		Expect(stdout.Contents()).To(BeEmpty())
	},
		Entry("without a cluster", func() string { api.Close(); return "--no-browser" }, 1, "check your network, the context"),
		Entry("without Gatehouse", func() string { installed = false; return "--no-browser" }, 1, "that Gatehouse is installed"),
		Entry("on a port that is taken", func() string { return "--port=" + must(url.Parse(api.URL)).Port() }, 1, "choose another --port"),
		Entry("for a number that is no port", func() string { return "--port=70000" }, 2, "out of range"),
	)
})
