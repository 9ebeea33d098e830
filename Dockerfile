FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
# What --version prints.
ARG VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags="-s -X github.com/lbaas-project/lbaas/clients/internal/version.release=$VERSION" \
    -o /out/bin/ ./cmd/lbaas ./cmd/lbaas-agent \
    && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/bin/ /usr/local/bin/
# A new volume takes its owner from the folder that it covers.
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# The client commands read LBAAS_DATA_DIR too, so they work in the container with no flags.
ENV PATH=/usr/local/bin LBAAS_DATA_DIR=/data
VOLUME /data
EXPOSE 7070 7071
ENTRYPOINT ["lbaas"]
CMD ["serve"]
