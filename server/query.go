package server

import (
	"fmt"
	"net/http"
	"net/url"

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
