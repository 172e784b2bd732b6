package console_test

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"

	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/connrotation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// interruptible returns a switch that takes the API server away from a person's session, and brings it back.
func interruptible(p *person) (setAway func(bool)) {
	var away atomic.Bool
	dialer := connrotation.NewDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		if away.Load() {
			return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
		}
		return (&net.Dialer{}).DialContext(ctx, network, address)
	})
	p.Config.Dial = dialer.DialContext
	return func(value bool) {
		away.Store(value)
		if value {
			dialer.CloseAll()
		}
	}
}

var _ = Describe("A live page", func() {
	const outdated = "no longer current"

	It("keeps the focus, open sections and typed text while it changes", func() {
		seedRun("first", v1alpha1.RunRunning)
		tab := newPerson("alice", viewerRole).Open(consolepath.Runs)
		tab.Type("Search", "half a wo")
		seedRun("second", v1alpha1.RunRunning)
		Eventually(tab.Text).Should(ContainSubstring("second"))
		tab.Press("rd")
		Expect(tab.Value("Search")).To(Equal("half a word"))

		// The script is given other pages from here on, so that rows change places as on an inbox.
		show := func(rows string) {
			tab.Run(`window.fetch = async () => new Response('<div id="runs" data-region>` + rows + `</div>')`)
		}
		const a, b = `<details id="a"><summary>Row A</summary>About A</details>`, `<details id="b"><summary>Row B</summary>About B</details>`
		show(`<p>Loading</p>` + a + b)
		seedRun("third", v1alpha1.RunRunning)
		Eventually(tab.Text).Should(ContainSubstring("Loading Row A Row B"))
		tab.Click("Row B")
		show(b + a)
		seedRun("fourth", v1alpha1.RunRunning)
		Eventually(tab.Text).Should(ContainSubstring("Row B About B Row A"))
		Expect(tab.Focused()).To(Equal("Row B"))
		tab.Press(kb.Tab)
		Expect(tab.Focused()).To(Equal("Row A"))
	})

	It("says that the console is away, catches up, and says that the session has ended", func() {
		alice := newPerson("alice", viewerRole)
		tab := alice.Open(consolepath.Runs)
		site.down.Store(true)
		site.CloseClientConnections()
		Eventually(tab.Text).Should(ContainSubstring("Disconnected"))
		seedRun("meanwhile", v1alpha1.RunRunning)
		site.down.Store(false)
		Eventually(tab.Text).Should(And(ContainSubstring("meanwhile"), Not(ContainSubstring(outdated))))

		alice.Post("/signout", nil)
		Eventually(tab.Text).Should(ContainSubstring("Your session has ended"))
		tab.ExpectAccessible()
	})

	It("reads the page again after a failed read, though nothing more changes", func() {
		alice := newPerson("alice", viewerRole)
		tab := alice.Open(consolepath.Runs)
		doomed := seedRun("doomed", v1alpha1.RunRunning)
		Eventually(tab.Text).Should(ContainSubstring("doomed"))
		// Only reads fail. The stream stays open.
		site.down.Store(true)
		Expect(admin.Delete(ctx, doomed)).To(Succeed())
		Eventually(tab.Text).Should(ContainSubstring(outdated))
		site.down.Store(false)
		Eventually(tab.Text).ShouldNot(Or(ContainSubstring(outdated), ContainSubstring("doomed")))
	})
})

var _ = Describe("A list", func() {
	It("says that the API server is away, and then shows what changed meanwhile", func() {
		earlier := seedRun("earlier", v1alpha1.RunRunning)
		alice := newPerson("alice", viewerRole)
		setAway := interruptible(alice)
		text := func() string { return alice.Get(consolepath.Runs).Text }
		Expect(text()).To(ContainSubstring("earlier"))

		setAway(true)
		page := alice.Get(consolepath.Runs)
		Expect(page.Status).To(Equal(http.StatusBadGateway))
		Expect(page.Text).To(And(ContainSubstring("The cluster does not answer"), Not(ContainSubstring("earlier"))))
		Expect(admin.Delete(ctx, earlier)).To(Succeed())
		seedRun("meanwhile", v1alpha1.RunRunning)

		setAway(false)
		Eventually(text).Should(And(ContainSubstring("meanwhile"), Not(ContainSubstring("earlier"))))
		changes := alice.Stream(consolepath.Runs)
		seedRun("afterwards", v1alpha1.RunRunning)
		Eventually(changes.Changed).Should(Receive())
		Eventually(text).Should(ContainSubstring("afterwards"))
	})

	It("follows changes for a person who may list and not watch", func() {
		alice := newPerson("alice", policyAuthorRole)
		Expect(alice.Get(consolepath.Runs).Status).To(Equal(http.StatusOK))
		changes := alice.Stream(consolepath.Runs)
		seedRun("later", v1alpha1.RunRunning)
		Eventually(changes.Changed).Should(Receive())
		Eventually(func() string { return alice.Get(consolepath.Runs).Text }).Should(ContainSubstring("later"))
	})
})
