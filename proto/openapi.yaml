# What the OpenAPI document says beyond the proto files.
openapiOptions:
  file:
    - file: lbaas/v1/service.proto
      option:
        info:
          title: lbaas
          description: Load balancers as a service, for AWS.
          version: v1
        securityDefinitions:
          security:
            token:
              type: TYPE_API_KEY
              in: IN_HEADER
              name: Authorization
              description: "`Bearer`, a space, and the token."
        security:
          - securityRequirement:
              token: {}
