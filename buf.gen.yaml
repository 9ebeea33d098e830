version: v2
plugins:
  - local: [go, tool, protoc-gen-go]
    out: gen
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-go-grpc]
    out: gen
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-grpc-gateway]
    out: gen
    opt:
      - paths=source_relative
      - grpc_api_configuration=proto/rest.yaml
  - local: [go, tool, protoc-gen-openapiv2]
    out: gen
    strategy: all
    types: [lbaas.v1.LBService]
    opt:
      - grpc_api_configuration=proto/rest.yaml
      - openapi_configuration=proto/openapi.yaml
      - allow_merge=true
      - merge_file_name=openapi
