package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/grpc/codes"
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

func refuseMisplacedFields(next runtime.HandlerFunc) runtime.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request, pathParams map[string]string) {
		var message string
		switch takesBody := r.Method == http.MethodPut || r.Method == http.MethodPost; {
		case takesBody && r.URL.RawQuery != "":
			message = "this call takes no query parameters; put the fields in the JSON body"
		case !takesBody && r.ContentLength != 0:
			message = "this call takes no body; put the fields in the query"
		default:
			next(w, r, pathParams)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(struct {
			Code    codes.Code `json:"code"`
			Message string     `json:"message"`
		}{codes.InvalidArgument, message})
	}
}
