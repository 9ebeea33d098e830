package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// jsonCodec reads bodies as people save them: with a byte-order mark, comments,
// a last comma, or an annotation's value left unquoted. An unknown field is an
// error, since dropping a misspelt sourceRanges would open a load balancer up.
type jsonCodec struct{ *runtime.JSONPb }

func newJSON() jsonCodec {
	return jsonCodec{&runtime.JSONPb{MarshalOptions: protojson.MarshalOptions{EmitDefaultValues: true}}}
}

func (jsonCodec) NewDecoder(r io.Reader) runtime.Decoder {
	return runtime.DecoderFunc(func(message any) error {
		body, err := io.ReadAll(r)
		if err != nil {
			return fmt.Errorf("reading the body: %w", err)
		}
		if len(body) == 0 {
			return io.EOF // as the gateway expects for no body
		}
		if body, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), body); err != nil {
			return err
		}
		// The parser takes a hundred bytes for each value, and recurses.
		if bytes.Count(body, []byte("{"))+bytes.Count(body, []byte("[")) > maxValues/10 || bytes.Count(body, []byte(",")) > maxValues {
			return fmt.Errorf("the body has over %d objects and arrays, or over %d values; send fewer", maxValues/10, maxValues)
		}
		value, err := hujson.Parse(append(body, '\n')) // which ends a last comment
		if err != nil {
			return withoutValue(err)
		}
		for _, path := range []string{"/annotations", "/settings/tags", "/settings/nodeLabels"} {
			quoteScalars(value.Find(path))
		}
		value.Standardize()
		if err := protojson.Unmarshal(value.Pack(), message.(proto.Message)); err != nil {
			return withoutValue(err)
		}
		routed, _ := r.(routedBody)
		return routed.path.checkBody(message.(proto.Message))
	})
}

// quoteScalars makes an object's numbers and booleans strings, spelt as written.
func quoteScalars(v *hujson.Value) {
	if v == nil {
		return
	}
	if object, ok := v.Value.(*hujson.Object); ok {
		for i, member := range object.Members {
			if kind := member.Value.Value.Kind(); kind == '0' || kind == 't' || kind == 'f' {
				object.Members[i].Value.Value = hujson.String(string(member.Value.Value.(hujson.Literal)))
			}
		}
	}
}

// quotedInput is where the parsers' messages repeat the text that they stopped at.
var quotedInput = regexp.MustCompile(`(?s)(invalid literal|unexpected token|invalid value for string field \w+).*`)

// withoutValue keeps a secret in a malformed body out of the reply.
func withoutValue(err error) error {
	if err == nil {
		return nil
	}
	cause := quotedInput.ReplaceAllString(err.Error(), "$1")
	if strings.Contains(cause, "enum") {
		cause += "; write it in full, as in PROTOCOL_HTTP"
	}
	return errors.New("the body is not a valid request: " + cause)
}
