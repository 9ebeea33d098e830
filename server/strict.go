package server

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// This file refuses what the gateway would silently drop from a request. A misspelt
// or misplaced dryRun would make the change for real, and a name that the path
// overrides would have a request meant for one claim change another.

var methods = lbaasv1.File_lbaas_v1_service_proto.Services().ByName("LBService").Methods()

func checkFieldsPlace(r *http.Request) error {
	switch takesBody := r.Method == http.MethodPut || r.Method == http.MethodPost; {
	case takesBody && r.URL.RawQuery != "":
		return status.Error(codes.InvalidArgument, "this call takes no query parameters; put the fields in the JSON body")
	case !takesBody && r.ContentLength != 0:
		return status.Error(codes.InvalidArgument, "this call takes no body; put the fields in the query")
	}
	return nil
}

// pathFields are those that a request's path gives, by their names in the proto files.
type pathFields map[string]string

// notePath passes a route's fields on to the checks of the query and of the body.
func notePath(next runtime.HandlerFunc) runtime.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request, fields map[string]string) {
		exchangeOf(r.Context()).path, r.Body = fields, routedBody{r.Body, fields}
		next(w, r, fields)
	}
}

// routedBody gets the path's fields to the decoder, which is given nothing but the body.
type routedBody struct {
	io.ReadCloser

	path pathFields
}

func (p pathFields) check(field protoreflect.FieldDescriptor, value, place string) error {
	inPath, routed := p[field.TextName()]
	if value = strings.TrimSpace(value); routed && value != "" && !strings.EqualFold(value, inPath) {
		return fmt.Errorf("%s in the %s differs from the path's; leave it out of the %[2]s", field.JSONName(), place)
	}
	return nil
}

func (p pathFields) checkBody(body proto.Message) error {
	m := body.ProtoReflect()
	for name := range p {
		field := m.Descriptor().Fields().ByTextName(name)
		if err := p.check(field, m.Get(field).String(), "body"); err != nil {
			return err
		}
	}
	return nil
}

// checkQuery cannot be a runtime.QueryParameterParser, as the gateway calls none
// for a request whose fields are all in its path.
func (p pathFields) checkQuery(method, query string) error {
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return fmt.Errorf("the query is malformed: %w", err)
	}
	fields := methods.ByName(protoreflect.Name(path.Base(method))).Input().Fields()
	for name, values := range parameters {
		field := cmp.Or(fields.ByJSONName(name), fields.ByTextName(name))
		if field == nil {
			return fmt.Errorf("unknown query parameter %.40q; see /openapi.json for this call's", name)
		}
		for _, value := range values {
			if err := p.check(field, value, "query"); err != nil {
				return err
			}
		}
	}
	return nil
}
