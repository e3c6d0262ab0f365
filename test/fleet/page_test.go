//go:build linux

package fleet

import (
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"brine/internal/job"
	"brine/internal/store/storetest"
)

// page is the web page in headless Chromium.
type page struct {
	t   *testing.T
	ctx context.Context
}

func openPage(t *testing.T, address string) page {
	program, err := exec.LookPath("chromium")
	if err != nil {
		storetest.Lacking(t, "chromium")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	t.Cleanup(cancel)
	// Chromium's sandbox does not start as root.
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.NoSandbox)...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	opened := page{t, ctx}
	opened.do(chromedp.Navigate(address))
	return opened
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	storetest.Must(p.t, chromedp.Do(p.ctx, steps...))
}

func evaluate[T any](p page, expression string) T {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	storetest.Must(p.t, err)
	return result
}

// await waits for an element that shows a text.
func (p page) await(selector, text string) {
	p.t.Helper()
	storetest.Eventually(p.t, 30*time.Second, func() error {
		if evaluate[bool](p, fmt.Sprintf("[...document.querySelectorAll(%q)].some((found) => found.textContent.includes(%q))", selector, text)) {
			return nil
		}
		return fmt.Errorf("no %s shows %q in:\n%s", selector, text, evaluate[string](p, "document.body.innerText"))
	})
}

func (p page) visit(path string) {
	evaluate[string](p, fmt.Sprintf("location.hash = %q", path))
}

func (p page) logIn(user string) {
	p.await(".login", "Log in")
	p.do(chromedp.KeyEvent(user + kb.Tab + password + kb.Enter))
	p.await("#user", user)
}

func (p page) outcomes(jid string) job.Tally {
	p.await("td a", "state.apply app")
	p.visit("/jobs/" + jid)
	p.await(".grid button", "")
	return evaluate[job.Tally](p, `Object.fromEntries([...document.querySelectorAll(".grid button")].map((cell) => cell.title.split(": ")))`)
}

func (p page) checkMarkupStaysText() {
	p.await(".causes pre", markup)
	p.await(".causes code", "app.sls:")
	p.await(".causes p", "test.nop: restart")
	// The keyboard reaches a machine's whole output: the filter, then the grid.
	p.do(chromedp.KeyEvent("/" + kb.Tab + kb.ArrowRight + kb.ArrowLeft + kb.Enter))
	p.await("dialog[open] pre", markup)
	if evaluate[bool](p, `document.querySelector("main img, main b") !== null || document.title !== "Brine"`) {
		p.t.Error("a minion's output became markup")
	}
	p.visit("/minions")
	p.await("td a", "good")
	p.visit("/minions/bad")
	p.await("td .badge", "1 failed")
	p.visit("/keys")
	p.await("main p", "No keys are waiting")
}

func (p page) checkGuestSeesOnlyOwnJobs(fleet site, others string) {
	storetest.Must(p.t, fleet.post("/run", "guest", url.Values{"client": {"local"}, "tgt": {"good"}, "fun": {"test.ping"}}, new(any)))
	evaluate[bool](p, `document.getElementById("logout").click(), true`)
	p.logIn("guest")
	p.await(".refusal", "permission denied")
	for _, path := range []string{"/jobs/" + others, "/minions"} {
		p.visit("/jobs")
		p.await("td a", "test.ping")
		if rows := evaluate[string](p, `document.querySelector("tbody").innerText.trim()`); strings.Count(rows, "test.ping") != 1 || strings.Contains(rows, "state.apply") {
			p.t.Errorf("a guest sees these jobs:\n%s", rows)
		}
		p.visit(path)
		p.await(".refusal", "permission denied")
	}
}
