package statuspage

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

// browser is one tab of a new Chromium, which can reach loopback alone.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil && !*needChromium {
		t.Skip("chromium is not on PATH; install it, as with `apt-get install chromium`")
	}
	rig.Check(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it does not start as root otherwise
	}
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(stop)
	ctx, exit := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(exit)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := &browser{t, ctx}
	rig.Check(t, chromedp.Do(ctx, chromedp.EmulateViewport(1200, 720)))
	return b
}

// follow takes steps that lead to another page, and requires its status.
func (b *browser) follow(status int64, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	rig.Check(b.t, rig.Same("status", rig.Must(chromedp.RunResponse(b.ctx, steps...))(b.t).Status, status))
}

func (b *browser) open(status int64, url string) {
	b.t.Helper()
	b.follow(status, chromedp.Navigate(url))
}

func (b *browser) click(status int64, selector chromedp.CSS) {
	b.t.Helper()
	b.follow(status, chromedp.Click(selector))
}

// submit fills in a form's one field, and presses its button.
func (b *browser) submit(status int64, name, text string) {
	b.t.Helper()
	eval[string](b, fmt.Sprintf("document.querySelector('[name=%s]').value = %q", name, text))
	b.click(status, "main button")
}

func eval[T any](b *browser, expression string) T {
	b.t.Helper()
	return rig.Must(chromedp.Run(b.ctx, chromedp.Evaluate[T](expression)))(b.t)
}

// texts returns what the matching elements show, each on one line.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return eval[[]string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText.replace(/\s+/g, " ").trim())`, selector))
}

func (b *browser) want(selector string, texts ...string) {
	b.t.Helper()
	rig.Check(b.t, rig.Same(selector, b.texts(selector), texts))
}

func (b *browser) wantPhrase(selector, phrase string) {
	b.t.Helper()
	if got := strings.Join(b.texts(selector), "\n"); !strings.Contains(got, phrase) {
		b.t.Fatalf("%s does not say %q:\n%s", selector, phrase, got)
	}
}

// look checks the page in light, in dark and on a phone, and may save pictures of it.
func (b *browser) look(name string) {
	b.t.Helper()
	backgrounds := map[string]bool{}
	for _, view := range []struct {
		name, scheme string
		width        int64
	}{{"phone", "light", 390}, {"dark", "dark", 1200}, {"light", "light", 1200}} {
		rig.Must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}},
		}))(b.t)
		rig.Check(b.t, chromedp.Do(b.ctx, chromedp.EmulateViewport(view.width, 720)))
		backgrounds[eval[string](b, "getComputedStyle(document.body).backgroundColor")] = true
		if *screenshots != "" {
			picture := rig.Must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot()))(b.t)
			rig.Check(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+view.name+".png"), picture, 0o600))
		}
		if width := eval[int64](b, "document.documentElement.scrollWidth"); width > view.width {
			b.t.Errorf("%s is %d pixels wide in a window of %d", name, width, view.width)
		}
	}
	rig.Check(b.t, rig.Same(name+"'s backgrounds, of light and dark", len(backgrounds), 2))
}
