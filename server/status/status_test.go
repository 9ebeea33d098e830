package status_test

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	grpcstatus "google.golang.org/grpc/status"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/server/status"
)

const token = "the-token-of-this-test"

// fleet lists more claims than a sandbox makes quickly. Every tenth has failed.
// The tests on a real server are in e2e/statuspage.
type fleet struct {
	status.API

	size int
}

func (f fleet) ListLBs(ctx context.Context, req *lbaasv1.ListLBsRequest, _ ...grpc.CallOption) (*lbaasv1.ListLBsResponse, error) {
	if sent, _ := metadata.FromOutgoingContext(ctx); !slices.Equal(sent.Get("authorization"), []string{"Bearer " + token}) {
		return nil, grpcstatus.Error(codes.Unauthenticated, "wrong token")
	}
	reply := &lbaasv1.ListLBsResponse{}
	for i, _ := strconv.Atoi(req.GetPageToken()); i < f.size; i++ {
		if len(reply.Lbs) == int(req.GetPageSize()) {
			reply.NextPageToken = strconv.Itoa(i)
			break
		}
		lb := &lbaasv1.LB{Cluster: "blue", Namespace: "shop", Name: fmt.Sprintf("web-%04d", i), State: lbaasv1.State_STATE_READY}
		if i%10 == 0 {
			lb.State = lbaasv1.State_STATE_FAILED
		}
		reply.Lbs = append(reply.Lbs, lb)
	}
	return reply, nil
}

func send(site http.Handler, method, target, body string, header ...string) *httptest.ResponseRecorder {
	req, reply := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	site.ServeHTTP(reply, req)
	return reply
}

func form(token string) string { return url.Values{"token": {token}}.Encode() }

var (
	row  = regexp.MustCompile(`>shop/web-(\d+)<`)
	next = regexp.MustCompile(`rel="next" href="([^"]*)"`)
)

func TestSearchAndPages(t *testing.T) {
	site := status.New(fleet{size: 10_000}, false)
	for query, want := range map[string]string{
		"":                         "50 from 0000, then /status/?page=2",
		"page=21":                  "50 from 1000, then /status/?page=22",
		"page=200":                 "50 from 9950",
		"page=2147483647":          "50 from 9950",
		"q=web-9999":               "1 from 9999",
		"q=+WEB-99++blue/":         "50 from 9900, then /status/?page=2&q=WEB-99++blue%2F",
		"state=Failed&page=2":      "50 from 0500, then /status/?page=3&state=failed",
		"q=-12&state=ready&page=9": "40 from 1256",
		"q=green":                  "0",
	} {
		body := send(site, http.MethodGet, "/status/?"+query, "", "Authorization", "bearer "+token).Body.String()
		rows := row.FindAllStringSubmatch(body, -1)
		got := strconv.Itoa(len(rows))
		if rows != nil {
			got += " from " + rows[0][1]
		}
		if link := next.FindStringSubmatch(body); link != nil {
			got += ", then " + html.UnescapeString(link[1])
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", query, got, want)
		}
	}
}

func TestBadQueryIsExplained(t *testing.T) {
	site := status.New(fleet{}, false)
	for query, want := range map[string]string{
		"page=0":                        "give 1 or more",
		"page=two":                      "give 1 or more",
		"state=broken":                  "such as ready",
		"q=" + strings.Repeat("a", 513): "over 512 bytes",
	} {
		reply := send(site, http.MethodGet, "/status/?"+query, "", "Authorization", "Bearer "+token)
		if reply.Code != http.StatusBadRequest || !strings.Contains(reply.Body.String(), want) {
			t.Errorf("%q: got %d, want 400 and %q:\n%s", query, reply.Code, want, reply.Body)
		}
	}
}

func TestSignIn(t *testing.T) {
	site := status.New(fleet{}, false)
	for name, c := range map[string]struct {
		query, body string
		header      []string
		want        int
	}{
		"as pasted":         {body: form("\ufeff " + token + "\r\n"), want: http.StatusSeeOther},
		"wrong":             {body: form("wrong"), want: http.StatusUnauthorized},
		"not ASCII":         {body: form("“" + token + "”"), want: http.StatusUnauthorized},
		"oversize":          {body: form(token) + "&a=" + strings.Repeat("a", 1<<20), want: http.StatusUnauthorized},
		"in the URL":        {query: form(token), want: http.StatusUnauthorized},
		"from another site": {body: form(token), header: []string{"Sec-Fetch-Site", "cross-site"}, want: http.StatusForbidden},
	} {
		reply := send(site, http.MethodPost, "/status/?"+c.query, c.body, c.header...)
		if reply.Code != c.want || strings.Contains(fmt.Sprint(reply.Header(), reply.Body), token) {
			t.Errorf("%s: want %d and no token, got %d %v\n%s", name, c.want, reply.Code, reply.Header(), reply.Body)
		}
	}
}

func TestCookieIsSecureWhereTheBrowserSpeaksTLS(t *testing.T) {
	for _, c := range []struct {
		server, origin string
		want           bool
	}{
		{"https://lbaas.test", "", true},
		{"http://lbaas.test", "https://lbaas.test", true},
		{"http://127.0.0.1", "http://127.0.0.1", false},
	} {
		reply := send(status.New(fleet{}, false), http.MethodPost, c.server+"/status/", form(token), "Origin", c.origin)
		if cookie, err := http.ParseSetCookie(reply.Header().Get("Set-Cookie")); err != nil || cookie.Secure != c.want {
			t.Errorf("%+v: got %v, %v", c, cookie, err)
		}
	}
}

func TestSessionEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := status.New(fleet{}, false)
		cookie, _, _ := strings.Cut(send(site, http.MethodPost, "/status/", form(token)).Header().Get("Set-Cookie"), ";")
		visit := func(when string, site http.Handler, cookie string, want int) {
			if got := send(site, http.MethodGet, "/status/", "", "Cookie", cookie).Code; got != want {
				t.Errorf("%s: got %d, want %d", when, got, want)
			}
		}
		visit("on another server", status.New(fleet{}, false), cookie, http.StatusUnauthorized)
		visit("cut short", site, cookie[:20], http.StatusUnauthorized)
		time.Sleep(12*time.Hour - time.Second) // on the bubble's clock
		visit("at its last second", site, cookie, http.StatusOK)
		time.Sleep(time.Second)
		visit("after 12 hours", site, cookie, http.StatusUnauthorized)
	})
}
