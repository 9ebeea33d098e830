package server

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// The gateway drops query parameters that it does not know. A misspelt or
// misplaced dryRun would then make the change for real, so these refuse them.

type strictQuery struct{}

func (strictQuery) Parse(msg proto.Message, values url.Values, filter *utilities.DoubleArray) error {
	fields := msg.ProtoReflect().Descriptor().Fields()
	for name := range values {
		if fields.ByJSONName(name) == nil && fields.ByTextName(name) == nil {
			return fmt.Errorf("unknown query parameter %.40q; see /openapi.json for this call's", name)
		}
	}
	return new(runtime.DefaultQueryParser).Parse(msg, values, filter)
}

func checkFieldsPlace(r *http.Request) error {
	switch takesBody := r.Method == http.MethodPut || r.Method == http.MethodPost; {
	case takesBody && r.URL.RawQuery != "":
		return status.Error(codes.InvalidArgument, "this call takes no query parameters; put the fields in the JSON body")
	case !takesBody && r.ContentLength != 0:
		return status.Error(codes.InvalidArgument, "this call takes no body; put the fields in the query")
	}
	return nil
}

// routedBody is a request's body, and the fields that its path gives. The gateway
// lets those win, so a body meant for one claim would silently change another.
type routedBody struct {
	io.ReadCloser

	path map[string]string
}

func notePath(next runtime.HandlerFunc) runtime.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request, path map[string]string) {
		r.Body = routedBody{r.Body, path}
		next(w, r, path)
	}
}

func (b routedBody) agrees(msg proto.Message) error {
	m := msg.ProtoReflect()
	for name, inPath := range b.path {
		field := m.Descriptor().Fields().ByTextName(name)
		if inBody := strings.TrimSpace(m.Get(field).String()); inBody != "" && !strings.EqualFold(inBody, inPath) {
			return fmt.Errorf("%s in the body differs from the path's; leave it out of the body", field.JSONName())
		}
	}
	return nil
}
