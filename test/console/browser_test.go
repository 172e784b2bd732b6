package console_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	cdpruntime "github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// The widths of the viewport.
const (
	desktopWidth = 1280
	phoneWidth   = 390
)

// browser is the suite's one Chromium. The first tab starts it.
var browser context.Context

// windowInUse is set while a tab is open in the browser's own window.
var windowInUse bool

func startBrowser() {
	GinkgoHelper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	Expect(err).NotTo(HaveOccurred(), "install Chromium, or set CHROMIUM to its path")
	allocator, _ := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.StartTimeout(time.Minute), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium's sandbox refuses to run as root.
		// The defaults turn off background networking. With these, nothing but loopback can be reached.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("disable-component-update", true),
		// Even without a screen, Chromium would render pages for its own toolbar, keep a spare process, and emulate a GPU.
		chromedp.Flag("disable-features", "Translate,InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton,PreloadTopChromeWebUI,SpareRendererForSitePerProcess"),
		chromedp.Flag("disable-software-rasterizer", true),
		chromedp.Flag("allow-insecure-localhost", true), // for test servers with TLS
	)...)
	started, _ := chromedp.NewContext(allocator)
	Expect(chromedp.Do(started)).To(Succeed())
	browser = started
}

func stopBrowser() {
	if browser != nil {
		Expect(chromedp.Cancel(browser)).To(Succeed())
	}
}

// tab is a browser tab with cookies of its own. It fails its spec on an error in a script, on a violation of the CSP,
// and on a request to another origin.
type tab struct {
	ctx     context.Context
	origins []string
	width   int
	dark    bool
	loading atomic.Bool

	mu     sync.Mutex
	faults []string
}

// Open opens a path in a new tab, which shares the person's session. The tab is as wide as a desktop, and light.
func (p *person) Open(path string) *tab {
	GinkgoHelper()
	t := newTab(site.URL)
	t.UseSessionOf(p)
	t.Open(path)
	return t
}

// UseSessionOf gives the tab a person's cookie.
func (t *tab) UseSessionOf(p *person) {
	GinkgoHelper()
	origin, err := url.Parse(site.URL)
	Expect(err).NotTo(HaveOccurred())
	for _, cookie := range p.Client().Jar.Cookies(origin) {
		command(t, network.SetCookie, network.SetCookieParams{Name: cookie.Name, Value: cookie.Value, URL: site.URL, HTTPOnly: new(true), SameSite: network.CookieSameSiteLax})
	}
}

// fastTimers shortens a page's own waits, such as that before it connects again.
const fastTimers = `{ const real = setTimeout; window.setTimeout = (run, delay = 0, ...rest) => real(run, delay / 10, ...rest); }`

// newTab returns an empty tab that may reach some origins.
func newTab(origins ...string) *tab {
	GinkgoHelper()
	if browser == nil {
		startBrowser()
	}
	t := &tab{origins: origins}
	// A profile and a window of its own cost more than most specs, so only a spec's later tabs get them.
	place, isFirst := chromedp.WithNewBrowserContext(), !windowInUse
	if isFirst {
		place, windowInUse = chromedp.WithNewWindow(false), true
		DeferCleanup(func() { windowInUse = false })
	}
	opened, closeTab := chromedp.NewContext(browser, place, chromedp.WithListener(t.observe))
	DeferCleanup(closeTab)
	DeferCleanup(func() { Expect(t.TakeFaults()).To(BeEmpty(), "the browser reported faults") })
	Expect(chromedp.Do(opened)).To(Succeed())
	var cancel context.CancelFunc
	t.ctx, cancel = context.WithTimeout(opened, 2*time.Minute)
	DeferCleanup(cancel)
	if isFirst {
		t.forgetEarlierSpecs()
	}
	// Otherwise only the newest tab is visible, and live pages follow changes only while they are.
	command(t, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	command(t, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: fastTimers})
	t.SetWidth(desktopWidth)
	t.SetDark(false)
	return t
}

func (t *tab) forgetEarlierSpecs() {
	GinkgoHelper()
	command(t, network.ClearBrowserCookies, cdp.Empty{})
	for _, origin := range t.origins { // An earlier server may have had the same port.
		command(t, storage.ClearDataForOrigin, storage.ClearDataForOriginParams{Origin: origin, StorageTypes: "local_storage"})
	}
}

func (t *tab) observe(event any) {
	switch e := event.(type) {
	case *cdppage.EventFrameRequestedNavigation:
		t.loading.Store(true)
	case *cdppage.EventFrameStoppedLoading, *cdppage.EventNavigatedWithinDocument:
		t.loading.Store(false)
	case *cdppage.EventJavascriptDialogOpening:
		t.addFault("a script opened a dialog: " + e.Message)
	case *cdpruntime.EventExceptionThrown:
		details, _ := json.Marshal(e.ExceptionDetails) // It came as JSON.
		t.addFault("a script failed: " + string(details))
	case *cdplog.EventEntryAdded:
		// The source "network" reports each status such as 403, which a page may rightly have.
		if e.Entry.Level == "error" && e.Entry.Source != cdplog.EntrySourceNetwork {
			t.addFault(e.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		target := e.Request.URL
		if !strings.HasPrefix(target, "data:") && !slices.ContainsFunc(t.origins, func(o string) bool { return strings.HasPrefix(target, o+"/") }) {
			t.addFault("a request went to another origin: " + target)
		}
	}
}

func (t *tab) addFault(fault string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.faults = append(t.faults, fault)
}

// TakeFaults returns the faults so far, which then no longer fail the spec.
func (t *tab) TakeFaults() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	faults := t.faults
	t.faults = nil
	return faults
}

func command[P, R any](t *tab, name cdp.Command[P, R], params P) {
	GinkgoHelper()
	Expect(chromedp.Call(t.ctx, name, params)).Error().NotTo(HaveOccurred())
}

// evaluate returns the value of a JavaScript expression, or of the promise that it gives. It tries again after an
// error, as the page may still be changing.
func evaluate[T any](t *tab, expression string) (value T) {
	GinkgoHelper()
	Eventually(func() (err error) {
		value, err = chromedp.Run(t.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
		return err
	}).Should(Succeed())
	return value
}

// Run runs JavaScript in the page. For a value, use evaluate.
func (t *tab) Run(script string) {
	GinkgoHelper()
	evaluate[chromedp.Void](t, script)
}

// Open loads a path of the tab's first origin, or a whole URL.
func (t *tab) Open(target string) {
	GinkgoHelper()
	if strings.HasPrefix(target, "/") {
		target = t.origins[0] + target
	}
	Expect(chromedp.Do(t.ctx, chromedp.Navigate(target))).To(Succeed())
}

// Text returns the text that is shown, with one space for each run of white space. For a live page, use Eventually(tab.Text).
func (t *tab) Text() string {
	GinkgoHelper()
	return strings.Join(strings.Fields(evaluate[string](t, "document.body.innerText")), " ")
}

// Path returns the path and the query of the page.
func (t *tab) Path() string {
	GinkgoHelper()
	return evaluate[string](t, "location.pathname + location.search")
}

// labelOf is a JavaScript function that returns what a person would call an element.
const labelOf = `(e => (e.ariaLabel || e.labels?.[0]?.innerText || e.innerText || "").replace(/\s+/g, " ").trim())`

// find returns JavaScript for the first visible element that has a label, or else whose label contains it.
func find(selector, label string) string {
	quoted, _ := json.Marshal(label) // A string always encodes.
	return fmt.Sprintf(`(label => {
		const labelOf = %s, all = [...document.querySelectorAll(%q)].filter(e => e.checkVisibility());
		const found = all.find(e => labelOf(e) === label) ?? all.find(e => labelOf(e).includes(label));
		if (!found) throw new Error("nothing has the label " + label + "; the labels are: " + all.map(labelOf).join(" | "));
		return found;
	})(%s)`, labelOf, selector, quoted)
}

const fieldSelector = "input, textarea, select"

// Click clicks the link, button, summary or field with a label, and waits for any page that this loads.
func (t *tab) Click(label string) {
	GinkgoHelper()
	point := evaluate[[2]float64](t, `(e => {
		e.scrollIntoView({block: "center", behavior: "instant"});
		const box = e.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(`+find("a, button, summary, "+fieldSelector, label)+`)`)
	t.act(chromedp.MouseClickXY(point[0], point[1]))
}

// Type replaces the text of the field with a label, and leaves the focus there.
func (t *tab) Type(label, text string) {
	GinkgoHelper()
	t.Run(`(e => { e.focus(); e.select(); })(` + find("input, textarea", label) + `)`)
	command(t, input.InsertText, input.InsertTextParams{Text: text})
}

// Choose picks an option, by its text, in the <select> with a label.
func (t *tab) Choose(label, option string) {
	GinkgoHelper()
	t.Run(fmt.Sprintf(`(e => {
		[...e.options].find(o => o.text === %q).selected = true;
		e.dispatchEvent(new Event("change", {bubbles: true}));
	})(%s)`, option, find("select", label)))
}

// Value returns the value of the field with a label.
func (t *tab) Value(label string) string {
	GinkgoHelper()
	return evaluate[string](t, find(fieldSelector, label)+".value")
}

// Press presses keys, such as kb.Tab + kb.Enter from chromedp's package kb, and waits for any page that this loads.
func (t *tab) Press(keys string) {
	GinkgoHelper()
	t.act(chromedp.KeyEvent(keys))
}

// Focused returns the label of the element that has the focus.
func (t *tab) Focused() string {
	GinkgoHelper()
	return evaluate[string](t, labelOf+"(document.activeElement)")
}

func (t *tab) act(action chromedp.Action[chromedp.Void]) {
	GinkgoHelper()
	Expect(chromedp.Do(t.ctx, action)).To(Succeed())
	t.Run("new Promise(resolve => setTimeout(resolve))") // A form is sent in a later task.
	Eventually(t.loading.Load).Should(BeFalse(), "the page is still loading")
}

// SetWidth sets the width of the viewport, such as phoneWidth.
func (t *tab) SetWidth(width int) {
	GinkgoHelper()
	t.width = width
	Expect(chromedp.Do(t.ctx, chromedp.EmulateViewport(int64(width), 844))).To(Succeed())
}

// SetDark sets the colour scheme that the person prefers.
func (t *tab) SetDark(dark bool) {
	GinkgoHelper()
	t.dark = dark
	colours := &emulation.MediaFeature{Name: "prefers-color-scheme", Value: "light"}
	if dark {
		colours.Value = "dark"
	}
	command(t, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{colours}})
}

// Screenshot writes the whole page to a PNG file.
func (t *tab) Screenshot(path string) {
	GinkgoHelper()
	image, err := chromedp.Run(t.ctx, chromedp.FullScreenshot(100))
	Expect(err).NotTo(HaveOccurred())
	Expect(os.WriteFile(path, image, 0o600)).To(Succeed())
}

var axeSource = sync.OnceValues(func() ([]byte, error) { return os.ReadFile(locate("AXE", "--path", "axe.min.js")) })

// ExpectAccessible runs axe-core on the page, light on a desktop and dark on a phone, and checks that neither scrolls sideways.
func (t *tab) ExpectAccessible() {
	GinkgoHelper()
	source, err := axeSource()
	Expect(err).NotTo(HaveOccurred())
	t.Run(string(source) + ";0")
	defer t.SetWidth(t.width)
	defer t.SetDark(t.dark)
	var problems []string
	for _, width := range []int{desktopWidth, phoneWidth} {
		t.SetWidth(width)
		t.SetDark(width == phoneWidth)
		problems = append(problems, evaluate[[]string](t, `(async () => {
			for (const animation of document.getAnimations()) animation.cancel(); // A colour may be halfway to its new value.
			const {violations} = await axe.run({preload: false, resultTypes: ["violations"]});
			const problems = violations.flatMap(v => v.nodes.slice(0, 3).map(n => v.id + ": " + n.html + ": " + n.failureSummary));
			const {scrollWidth, clientWidth} = document.documentElement;
			if (scrollWidth > clientWidth) problems.push("the page scrolls sideways, as it is " + scrollWidth + " px wide");
			return problems.map(problem => "At " + innerWidth + " px, " + problem);
		})()`)...)
	}
	if len(problems) > 0 {
		Fail(t.Path() + " is not accessible:\n" + strings.Join(problems, "\n"))
	}
}
