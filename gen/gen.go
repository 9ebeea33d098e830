// Package gen holds what `buf generate` makes from the proto folder.
package gen

import _ "embed" // for OpenAPI

// OpenAPI describes the REST API.
//
//go:embed openapi.swagger.json
var OpenAPI string
