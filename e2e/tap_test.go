package e2e

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// tap notes the calls that pass through it on their way to a stand-in.
type tap struct {
	next http.Handler

	mu       sync.Mutex
	written  []string
	listings int
}

func (p *tap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	form, _ := url.ParseQuery(string(body)) // Route 53 sends XML, and has its action in the path
	action := cmp.Or(form.Get("Action"), r.Method+" "+r.URL.Path)

	p.mu.Lock()
	switch {
	case action == "DescribeLoadBalancers" && form.Get("Version") == "2012-06-01" && !form.Has("LoadBalancerNames.member.1"):
		p.listings++
	case !strings.HasPrefix(action, "Describe") && !strings.HasPrefix(strings.ToLower(action), "get"):
		p.written = append(p.written, action)
	}
	p.mu.Unlock()
	p.next.ServeHTTP(w, r)
}

// writes returns every write so far, refused ones included.
func (p *tap) writes() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.written)
}

// sweeps counts the listings of all Classic ELBs, of which each sweep makes one.
func (p *tap) sweeps() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.listings
}
