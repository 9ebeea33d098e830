package server_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

type record struct {
	Msg, ID, Actor, Peer, Method, Target, Outcome string
	Action, RequestID, Made                       string
	Calls, LBs, Changes                           []string
}

func (f *fixture) records() []record {
	return model.Map(f.audit.take(), func(line string) (r record) {
		f.check(json.Unmarshal([]byte(line), &r))
		if strings.Contains(line, "correct-horse") || strings.Contains(line, "lbaas_") || strings.Contains(line, adminToken) {
			f.Errorf("the audit log has a secret or a token: %s", line)
		}
		return r
	})
}

func TestEveryAWSWriteIsRecordedWithTheCallThatCausedIt(t *testing.T) {
	f := start(t)
	blue := f.tenant("blue")
	req := blue.claim("web", &lbaasv1.Settings{Secret: "correct-horse-battery", Hostnames: []string{"blue.example.com"}})
	f.records()
	f.aws.ResetCalls()
	f.aws.Inject(sandbox.Fault{Action: "ConfigureHealthCheck", Times: 1})
	made, err := blue.EnsureLB(t.Context(), req)
	f.check(err)

	records := f.records()
	call := records[len(records)-1]
	if !strings.HasPrefix(call.Actor, "cluster blue (token ") || call.Method != "EnsureLB" || call.Target != "blue/shop/web" || call.Outcome != "OK" {
		t.Errorf("the call's record is %+v", call)
	}
	var got, want []string
	for _, r := range records[:len(records)-1] {
		got = append(got, r.Action+" "+strings.TrimPrefix(r.Outcome, "OK"))
		if r.RequestID == "" || !slices.Equal(r.Calls, []string{call.ID}) || !slices.Equal(r.LBs, []string{made.Lb.AwsName}) || r.Changes == nil {
			t.Errorf("a write's record is %+v", r)
		}
	}
	for _, c := range model.Filter(f.aws.Calls(), func(c sandbox.Call) bool { return c.Write }) {
		want = append(want, c.Action+" "+c.Code)
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("writes (-AWS +recorded):\n%s", diff)
	}

	_, err = blue.EnsureLB(t.Context(), req)
	f.check(err)
	_, err = blue.SetNodes(t.Context(), blue.nodes(sandbox.Nodes("blue")...))
	f.check(err)
	f.want(f.rest("GET", webPath, ""), http.StatusOK)
	if records := f.records(); records != nil {
		t.Errorf("calls that changed nothing left %+v", records)
	}
}

func TestEveryRefusalIsRecordedOnce(t *testing.T) {
	f := start(t)
	green := f.register("green")
	f.want(f.rest("PUT", webPath, webBody), http.StatusOK)
	for outcome, refuse := range map[string]func(){
		"anonymous Unauthenticated":      func() { f.restAs("Bearer lbaas_WRONG", "GET", webPath, "") },
		"cluster green PermissionDenied": func() { f.restAs("Bearer "+green, "GET", webPath, "") },
		"admin InvalidArgument":          func() { f.rest("PUT", webPath, `{"settings": {"secret": correct-horse}}`) },
		"admin NotFound":                 func() { f.rest("DELETE", "/v1/tokens/"+green, "") },
		"admin ResourceExhausted":        func() { f.rest("PUT", webPath, strings.Repeat(" ", 1<<20+1)) },
		"admin FailedPrecondition": func() {
			f.rest("PUT", webPath, `{"ports": [{"port": 80, "nodePort": 30080}], "settings": {"internal": true}}`)
		},
	} {
		f.records()
		refuse()
		got := model.Map(f.records(), func(r record) string {
			actor, _, _ := strings.Cut(r.Actor, " (")
			return actor + " " + r.Outcome + " from " + strings.Split(r.Peer, ":")[0]
		})
		if want := []string{outcome + " from 127.0.0.1"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	f.want(f.rest("GET", webPath, ""), http.StatusOK, "TYPE_REFUSAL", "AWS cannot change that")
}

func TestATokenInPlaceOfItsIDIsNotRecorded(t *testing.T) {
	f := start(t)
	f.want(f.restAs("", "DELETE", "/v1/tokens/"+adminToken, ""), http.StatusUnauthorized)
	f.want(f.rest("GET", "/v1/tokens/"+adminToken, ""), http.StatusMethodNotAllowed)
	if records := f.records(); len(records) != 2 { // which looks for the token
		t.Errorf("two refusals left %+v", records)
	}
}

func TestATokenCanBeTracedToItsMaker(t *testing.T) {
	f := start(t)
	made := f.token(lbaasv1.Role_ROLE_READ_ONLY, "")
	if got, want := f.records()[0].Made, made.Info.Id+" ROLE_READ_ONLY"; got != want {
		t.Errorf("the record names %q, want %q", got, want)
	}
}
