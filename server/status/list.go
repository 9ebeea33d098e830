package status

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const (
	rowsPerPage  = 50
	claimsAtOnce = 1000 // the most that ListLBs gives
	maxSearch    = 512
)

// query is what the list's URL asks for.
type query struct {
	Search, State string
	Page          int32 // from 1
}

func parseQuery(values url.Values) (query, error) {
	q := query{Search: strings.TrimSpace(values.Get("q")), State: strings.ToLower(strings.TrimSpace(values.Get("state"))), Page: 1}
	if len(q.Search) > maxSearch {
		return q, status.Errorf(codes.InvalidArgument, "the search is over %d bytes; shorten it", maxSearch)
	}
	if _, known := lbaasv1.State_value["STATE_"+strings.ToUpper(q.State)]; !known && q.State != "" {
		return q, status.Errorf(codes.InvalidArgument, "state %q is unknown; give one such as ready or degraded, or leave it out", q.State)
	}
	if text := values.Get("page"); text != "" {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < 1 {
			return q, status.Errorf(codes.InvalidArgument, "page %q is not a page's number; give 1 or more, or leave it out", text)
		}
		q.Page = int32(n)
	}
	return q, nil
}

// Link returns the path of the same search, at another state or page.
func (q query) Link(state string, page int32) string {
	values := url.Values{"q": {q.Search}, "state": {state}, "page": {strconv.Itoa(int(page))}}
	maps.DeleteFunc(values, func(_ string, v []string) bool { return v[0] == "" })
	return Path + "?" + values.Encode()
}

// listing is one page of the claims that a query finds.
type listing struct {
	query

	Found          int // by the search, in any state
	ByState        map[lbaasv1.State]int
	Selected       int // of those, in the query's state
	Rows           []*lbaasv1.LB
	Pages          int32
	Previous, Next int32 // or 0
}

// list reads every claim, since the API neither searches nor counts, but keeps
// only the rows that it shows.
func (s *site) list(ctx context.Context, r *http.Request) (page, error) {
	q, err := parseQuery(r.URL.Query())
	if err != nil {
		return page{}, err
	}
	l := &listing{query: q, ByState: map[lbaasv1.State]int{}, Pages: 1}
	words := strings.Fields(strings.ToLower(q.Search))
	for req := (&lbaasv1.ListLBsRequest{PageSize: claimsAtOnce}); ; {
		reply, err := s.api.ListLBs(ctx, req)
		if err != nil {
			return page{}, err
		}
		for _, lb := range reply.GetLbs() {
			if matches(lb, words) {
				l.add(lb)
			}
		}
		if req.PageToken = reply.GetNextPageToken(); req.PageToken == "" {
			break
		}
	}
	l.Page = min(l.Page, l.Pages)
	if l.Previous = l.Page - 1; l.Page < l.Pages {
		l.Next = l.Page + 1
	}
	return page{template: listTemplate, Title: "Load balancers", Body: l}, nil
}

// add leaves the last page in Rows if the one asked for is past the end.
func (l *listing) add(lb *lbaasv1.LB) {
	l.Found++
	l.ByState[lb.GetState()]++
	if l.State != "" && l.State != word(lb.GetState()) {
		return
	}
	if l.Pages = int32(l.Selected/rowsPerPage) + 1; l.Pages <= l.Page {
		l.Rows = append(l.Rows[:l.Selected%rowsPerPage], lb)
	}
	l.Selected++
}

// matches reports whether each word is part of one of an LB's names, or of its scope.
func matches(lb *lbaasv1.LB, words []string) bool {
	names := strings.ToLower(strings.Join(append([]string{claimOf(lb), lb.GetAwsName(), lb.GetDnsName(), lb.GetScope().GetAccount(), lb.GetScope().GetRegion(), lb.GetScope().GetVpc()}, lb.GetHostnames()...), " "))
	return !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(names, w) })
}
