# lbaas on its sandbox, which needs no AWS account:
#
#   docker compose up --build --wait
#   docker compose exec -T lbaas lbaas apply -f - --cluster blue < examples/web.yaml
#   docker compose cp lbaas:/data/admin.token .    # for clients on the host
#
# The addresses of the sandbox's listeners are on the container's own loopback,
# where the host cannot reach them. To curl them, use `lbaas serve --sandbox`.
#
# For real AWS, replace LBAAS_SANDBOX with LBAAS_VPC, AWS_REGION and credentials.
name: lbaas

services:
  lbaas:
    build: .
    # Docker cannot publish a port on the container's loopback, and lbaas serves
    # plaintext elsewhere only with --behind-tls-proxy. There is no proxy here:
    # add one before you publish these ports beyond the host's loopback.
    command: [serve, --grpc-addr=:7070, --http-addr=:7071, --behind-tls-proxy]
    environment:
      LBAAS_SANDBOX: "true"
    ports:
      - 127.0.0.1:7070:7070 # gRPC
      - 127.0.0.1:7071:7071 # REST
    volumes:
      - data:/data
    healthcheck:
      test: [CMD, lbaas, cluster, list, --timeout=3s]
      interval: 5s
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

volumes:
  data:
