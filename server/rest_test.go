package server_test

import (
	"bufio"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func TestALoadBalancersLifeOverREST(t *testing.T) {
	f := start(t)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, f.http+"/v1/lbs:watch?cluster=blue", nil)
	f.check(err)
	req.Header.Set("Authorization", "Bearer "+adminToken)
	watch, err := http.DefaultClient.Do(req)
	f.check(err)
	defer watch.Body.Close()
	events := bufio.NewScanner(watch.Body)
	awaitEvent := func(phrase string) {
		for events.Scan() {
			if strings.Contains(events.Text(), phrase) {
				return
			}
		}
		t.Fatalf("the watch ended before %s: %v", phrase, events.Err())
	}
	awaitEvent("TYPE_SYNCED")

	created := f.rest("PUT", webPath, webBody)
	f.want(created, http.StatusOK, `"state":"STATE_READY"`, `"ownerCount":1`, `"hostnames":[]`, `"sandbox":{`)
	if created.header.Get("Lbaas-Sandbox") != "true" {
		t.Errorf("the reply is not labelled: %v", created.header)
	}
	awaitEvent("STATE_READY")
	f.want(f.rest("GET", webPath+"?live=true", ""), http.StatusOK, "elb.amazonaws.com")
	f.want(f.rest("GET", "/v1/lbs?cluster=green", ""), http.StatusOK, `"lbs":[]`)
	f.want(f.rest("DELETE", webPath+"?dryRun=true", ""), http.StatusOK, "ACTION_REMOVE")
	f.want(f.rest("DELETE", webPath, ""), http.StatusOK, `"found":true`)
	awaitEvent("TYPE_DELETED")
	f.want(f.rest("DELETE", webPath, ""), http.StatusOK, `"found":false`)
}

func TestBodiesAreReadAsPeopleSaveThem(t *testing.T) {
	const clean = `{"dryRun": true,
  "ports": [{"port": 80, "nodePort": 30080}],
  "annotations": {
    "service.beta.kubernetes.io/aws-load-balancer-connection-idle-timeout": "90",
    "service.beta.kubernetes.io/aws-load-balancer-internal": "true"
  }
}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	f := start(t)
	f.check(err)
	want := f.rest("PUT", webPath, clean)
	f.want(want, http.StatusOK, `"idleTimeoutSeconds":90`, `"internal":true`)
	for name, body := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + clean,
		"UTF-16":          utf16,
		"comments":        "// the shop\n" + strings.Replace(clean, `"ports"`, `/* one for now */ "ports"`, 1) + " // the end",
		"last comma":      strings.Replace(clean, `"true"`, `"true",`, 1),
		"unquoted values": strings.NewReplacer(`"90"`, `90`, `"true"`, `true`).Replace(clean),
		"quoted ports":    strings.Replace(clean, `30080`, `"30080"`, 1),
	} {
		if got := f.rest("PUT", webPath, body); got.body != want.body {
			t.Errorf("%s: got %s, want %s", name, got.body, want.body)
		}
	}
}

func TestWhatWouldBeMisreadIsRefused(t *testing.T) {
	f := start(t)
	f.want(f.rest("PUT", webPath, webBody), http.StatusOK)
	f.aws.ResetCalls()
	for _, test := range []struct{ method, query, body, says string }{
		{"PUT", "", `{"ports": [{"port": 81, "nodePort": 30080}], "sourceRange": ["10.0.0.0/8"]}`, "sourceRange"},
		{"PUT", "", `{"name": "api", "ports": [{"port": 81, "nodePort": 30080}]} {}`, "after top-level value"},
		{"PUT", "", `{"name": "api", "ports": [{"port": 81, "nodePort": 30080}]}`, "name in the body differs"},
		{"PUT", "", ``, "ports"},
		{"PUT", "", strings.Repeat("[", 1<<19), "objects and arrays"},
		{"PUT", "?dryRun=true", `{"ports": [{"port": 81, "nodePort": 30080}]}`, "no query parameters"},
		{"DELETE", "?dryrun=true", ``, "unknown query parameter"},
		{"DELETE", "?name=api", ``, "name in the query differs"},
		{"GET", "?cluster=blue&cluster=green", ``, "cluster in the query differs"},
		{"DELETE", "", `{"dryRun": true}`, "no body"},
	} {
		f.want(f.rest(test.method, webPath+test.query, test.body), http.StatusBadRequest, test.says)
	}
	if calls := f.aws.Calls(); len(calls) > 0 {
		t.Errorf("refused requests made calls: %v", calls)
	}
}

func TestACallWithNoFieldsInItsQueryDoesNotIgnoreOne(t *testing.T) {
	f := start(t)
	made := f.token(lbaasv1.Role_ROLE_READ_ONLY, "")
	for query, says := range map[string]string{
		"?dryRun=true": "unknown query parameter", "?dryRun=true;": "malformed", "?id=0123456789abcdef": "id in the query differs",
	} {
		f.want(f.rest("DELETE", "/v1/tokens/"+made.Info.Id+query, ""), http.StatusBadRequest, says)
	}
	f.want(f.restAs("Bearer "+made.Token, "GET", "/v1/clusters", ""), http.StatusOK)
	f.want(f.rest("GET", "/v1/clusters?cluster=blue", ""), http.StatusBadRequest, "unknown query parameter")
	f.want(f.rest("GET", "/v1/backup?cluster=blue", ""), http.StatusBadRequest, "unknown query parameter")
}

func TestAWrongVerbIsToldTheRightOnes(t *testing.T) {
	f := start(t)
	for request, want := range map[[2]string]string{
		{"POST", webPath}:                  "GET, PUT, DELETE",
		{"PATCH", "/v1/tokens"}:            "GET, POST",
		{"PUT", "/v1/lbs:watch"}:           "GET",
		{"GET", "/v1/clusters/blue:drain"}: "POST",
	} {
		r := f.rest(request[0], request[1], "")
		if f.want(r, http.StatusMethodNotAllowed, "takes no "+request[0]); r.header.Get("Allow") != want {
			t.Errorf("%s: it allows %q, want %q", request, r.header.Get("Allow"), want)
		}
	}
	f.want(f.rest("GET", "/v1/clusters/blue:drian", ""), http.StatusNotFound)
	if clusters := f.rest("GET", "/v1/clusters", ""); strings.Contains(clusters.body, "blue") {
		t.Errorf("finding the verbs made a call: %s", clusters.body)
	}
}

func TestRESTStatusCodes(t *testing.T) {
	f := start(t)
	f.want(f.rest("PUT", webPath, `{"name": "web", "dryRun": true, "ports": [{"port": 80, "nodePort": 30080}]}`), http.StatusOK)
	f.want(f.rest("GET", webPath+"?name=web", ""), http.StatusNotFound)
	if r := f.restAs("", "GET", webPath, ""); r.status != http.StatusUnauthorized || r.header.Get("WWW-Authenticate") != "Bearer" {
		t.Errorf("with no token: got %d and %v", r.status, r.header)
	}
	for padding, want := range map[int]int{0: http.StatusOK, 1 << 20: http.StatusTooManyRequests} {
		body := webBody + strings.Repeat(" ", padding)
		f.want(f.rest("PUT", webPath, body), want)
		chunked, err := http.NewRequestWithContext(t.Context(), http.MethodPut, f.http+webPath, bufio.NewReader(strings.NewReader(body)))
		f.check(err)
		chunked.Header.Set("Authorization", "Bearer "+adminToken)
		reply, err := http.DefaultClient.Do(chunked)
		f.check(err)
		if reply.Body.Close(); reply.StatusCode != want {
			t.Errorf("%d bytes in chunks: got %s, want %d", len(body), reply.Status, want)
		}
	}
}

func TestAMalformedBodyDoesNotEchoItsSecret(t *testing.T) {
	f := start(t)
	for _, value := range []string{`hunter2hunter2`, `"hunter2\qhunter2"`, `["hunter2hunter2"]`, `"hunter2hunter2`, `'hunter2hunter2'`} {
		for _, body := range []string{
			`{"settings": {"secret": ` + value + `}}`,
			`{"annotations": {"service.beta.kubernetes.io/load-balancer-secret": ` + value + `}}`,
			`{"settings": ` + value + `}`,
		} {
			r := f.rest("PUT", webPath, body)
			if f.want(r, http.StatusBadRequest, "line"); strings.Contains(r.body, "hunter2") {
				t.Errorf("%s gave %s", body, r.body)
			}
		}
	}
}
