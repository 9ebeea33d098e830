// Package wire speaks AWS's three XML protocols, so that an action is a plain
// function from one struct to another.
package wire

import (
	"encoding/xml"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// Protocol is how a service wraps its requests, replies and errors.
type Protocol int

// The protocols.
const (
	Query Protocol = iota // ELB and STS
	EC2
	REST // Route 53
)

// Service is one AWS API.
type Service struct {
	Name      string
	Version   string
	Namespace string
	Protocol  Protocol
	Actions   map[string]Action
	// Statuses holds the HTTP statuses that are the service's own, by error code.
	Statuses map[string]int
	// Routes gives a REST service's action for a method and a path below its
	// version, in which {id} stands for the parameter Id.
	Routes map[string]string
}

// Action decodes a request and carries it out.
type Action func(*world.Tx, *Request) (result any, err error)

// None is the input or the result of an action that has none.
type None struct{}

// Handle makes an Action of a typed function.
func Handle[In, Out any](f func(*world.Tx, In) (Out, error)) Action {
	return func(tx *world.Tx, r *Request) (any, error) {
		var in In
		if err := decodeForm(r.Params, &in); err != nil {
			return nil, r.malformed(err)
		}
		if r.Body != "" {
			if err := xml.Unmarshal([]byte(r.Body), &in); err != nil {
				return nil, r.malformed(err)
			}
		}
		return f(tx, in)
	}
}

// Request is one call to a service.
type Request struct {
	Service *Service
	Action  string
	Params  url.Values // without Action and Version
	Body    string     // of a REST call
	// AccessKey and Region are what the signature states, if there is one.
	AccessKey, Region string
	unread            error
}

const maxBody = 1 << 20

var credentialPattern = regexp.MustCompile(`Credential=([^/]*)/\d+/([^/]*)/`)

// Read finds out which service and action an HTTP request is for. Whatever is
// wrong with it is reported by Run, in that service's words.
func Read(r *http.Request, services []*Service) *Request {
	req := &Request{Service: &Service{}, Params: r.URL.Query()}
	if credential := credentialPattern.FindStringSubmatch(r.Header.Get("Authorization")); credential != nil {
		req.AccessKey, req.Region = credential[1], credential[2]
	}
	var body []byte
	if r.Body != nil {
		body, req.unread = io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody))
	}
	for _, s := range services {
		if path, ok := strings.CutPrefix(r.URL.Path, "/"+s.Version+"/"); ok && s.Protocol == REST {
			req.Service, req.Body = s, string(body)
			req.route(r.Method, path)
			return req
		}
	}
	if len(body) > 0 && req.unread == nil {
		req.Params, req.unread = url.ParseQuery(string(body))
	}
	for _, s := range services {
		if s.Version == req.Params.Get("Version") {
			req.Service = s
		}
	}
	req.Action = req.Params.Get("Action")
	req.Params.Del("Action")
	req.Params.Del("Version")
	return req
}

func (r *Request) route(method, path string) {
	parts := strings.Split(strings.TrimSuffix(path, "/"), "/")
	if len(parts) > 1 {
		r.Params.Set("Id", parts[1])
		parts[1] = "{id}"
	}
	r.Action = method + " " + strings.Join(parts, "/")
	if action, ok := r.Service.Routes[r.Action]; ok {
		r.Action = action
	}
}

// IsWrite reports whether the action is one that changes things.
func (r *Request) IsWrite() bool {
	for _, verb := range []string{"Describe", "List", "Get", "GET ", "AssumeRole"} {
		if strings.HasPrefix(r.Action, verb) {
			return false
		}
	}
	return true
}

// Run carries out the request.
func (r *Request) Run(tx *world.Tx) (result any, err error) {
	if r.unread != nil {
		return nil, r.malformed(r.unread)
	}
	action, ok := r.Service.Actions[r.Action]
	if !ok {
		return nil, Errorf("InvalidAction", "The sandbox does not serve the action %q in this API version.", r.Action)
	}
	if err := r.dryRun(); err != nil {
		return nil, err
	}
	return action(tx, r)
}

func (r *Request) malformed(cause error) error {
	codes := map[Protocol]string{Query: "ValidationError", EC2: "InvalidParameterValue", REST: "InvalidInput"}
	return Errorf(codes[r.Service.Protocol], "%v", cause)
}
