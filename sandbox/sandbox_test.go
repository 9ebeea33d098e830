package sandbox_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/lbaas-project/lbaas/sandbox"
)

// furnish puts something of every kind in the account.
func (a *account) furnish() {
	a.AddPrefixList("192.0.2.0/24")
	a.AddInstances("red", 2)
	a.SetPortOpen(blue[0], 22, false)
	a.AddZone("internal.example.com", true)
	succeed(a.t,
		a.create(), a.listen(listener("SSL", 443, "TCP", 30443)), a.createProxyPolicy(), a.setBackendPolicies(30443, "proxy"),
		a.authorize(sandbox.NodeGroup("blue"), fromGroup(sandbox.OfficeGroup)), a.register(blue...), a.addTags("team", "shop"),
		a.change(change("CREATE", alias("shop.example.com", oldELB))),
	)
}

func TestStateSurvivesAKill(t *testing.T) {
	dir := t.TempDir()
	a := openAccount(t, dir)
	a.furnish()
	gone, err := a.createGroup("gone")
	succeed(t, err, a.deleteGroup(gone))

	// What a kill leaves behind is the directory of a sandbox that was not closed.
	leftBehind := t.TempDir()
	succeed(t, os.CopyFS(leftBehind, os.DirFS(dir)))
	b := openAccount(t, leftBehind)
	equal(t, "state", b.State(), a.State())
	equal(t, "health", b.health(), a.health())
	if again, err := b.createGroup("gone"); err != nil || again == gone {
		t.Errorf("a new group got %q, %v; want an id other than %s", again, err, gone)
	}

	if _, err := sandbox.New(sandbox.Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "in use by another sandbox") {
		t.Errorf("a second sandbox on one directory got %v", err)
	}
}

func TestStateIsADeepCopy(t *testing.T) {
	a := newAccount(t)
	a.furnish()
	var compare func(path string, x, y reflect.Value)
	compare = func(path string, x, y reflect.Value) {
		kind := x.Kind()
		if (kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice && x.Len() > 0) && !x.IsNil() && x.Pointer() == y.Pointer() {
			t.Errorf("two copies share %s", path)
		}
		switch {
		case kind == reflect.Pointer && !x.IsNil():
			compare(path, x.Elem(), y.Elem())
		case kind == reflect.Struct:
			for i := range x.NumField() {
				compare(path+"."+x.Type().Field(i).Name, x.Field(i), y.Field(i))
			}
		case kind == reflect.Map:
			for key, value := range x.Seq2() {
				compare(path, value, y.MapIndex(key))
			}
		case kind == reflect.Slice:
			for i := range x.Len() {
				compare(path, x.Index(i), y.Index(i))
			}
		}
	}
	compare("State", reflect.ValueOf(a.State()), reflect.ValueOf(a.State()))
}

func TestListenServesOnLoopbackOnly(t *testing.T) {
	a := newAccount(t)
	url, err := a.Listen("localhost:0")
	succeed(t, err)
	client := sts.NewFromConfig(config(url))
	identity, err := client.GetCallerIdentity(ctx, nil)
	succeed(t, err)
	equal(t, "account", *identity.Account, sandbox.Account)

	a.Inject(sandbox.Fault{AfterEffect: true})
	if _, err := client.GetCallerIdentity(ctx, nil); err == nil {
		t.Error("a lost reply arrived")
	}
	for _, addr := range []string{":0", "0.0.0.0:0", "[::]:0", "4566"} {
		if _, err := a.Listen(addr); err == nil || !strings.Contains(err.Error(), "loopback") {
			t.Errorf("Listen(%q) = %v, want a refusal", addr, err)
		}
	}
}

func TestMalformedRequestsGetAWSErrors(t *testing.T) {
	const describe = "Version=2012-06-01&Action=DescribeLoadBalancers&"
	a := newAccount(t)
	for name, test := range map[string]struct{ path, body, code string }{
		"nothing":         {"/", "", "InvalidAction"},
		"unknown version": {"/", "Version=2099-01-01&Action=DescribeLoadBalancers", "InvalidAction"},
		"not a number":    {"/", describe + "PageSize=ten", "ValidationError"},
		"a list with gap": {"/", describe + "LoadBalancerNames.member.2=web", "ValidationError"},
		"clashing keys":   {"/", describe + "Marker=a&Marker.b=c", "ValidationError"},
		"too long":        {"/", describe + "Marker=" + strings.Repeat("a", 1<<20), "ValidationError"},
		"broken XML":      {"/2013-04-01/hostedzone/" + sandbox.ZoneID + "/rrset/", "<Change", "InvalidInput"},
	} {
		t.Run(name, func(t *testing.T) {
			w := httptest.NewRecorder()
			a.ServeHTTP(w, httptest.NewRequest(http.MethodPost, test.path, strings.NewReader(test.body)))
			if w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), "<Code>"+test.code+"</Code>") {
				t.Errorf("got %d %s, want 400 %s", w.Code, w.Body, test.code)
			}
		})
	}
}

func TestTheCallLogIsBounded(t *testing.T) {
	a := newAccount(t)
	request := httptest.NewRequest(http.MethodGet, "/?Action=GetNothing", nil)
	for range sandbox.MaxCalls {
		a.ServeHTTP(httptest.NewRecorder(), request)
	}
	succeed(t, a.delete())
	calls := a.Calls()
	equal(t, "calls kept", len(calls), sandbox.MaxCalls)
	equal(t, "latest", calls[len(calls)-1].Action, "DeleteLoadBalancer")
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		succeed(b, errOf(sandbox.New(sandbox.Options{})))
	}
}

func BenchmarkWriteAmong1000ELBs(b *testing.B) {
	a := newAccount(b)
	a.SetQuotas(sandbox.Quotas{ELBs: 1000})
	succeed(b, a.create())
	for i := range 999 {
		succeed(b, a.create(named(fmt.Sprint("lb", i))))
	}
	for b.Loop() {
		succeed(b, a.register(blue...))
	}
}
