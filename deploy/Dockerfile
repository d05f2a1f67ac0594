# From the repository's root: docker build -f deploy/Dockerfile -t streamgauge .
FROM --platform=$BUILDPLATFORM golang:1.26.8-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /streamgauge ./cmd/streamgauge

# Alpine brings CA certificates, and wget for the health check.
FROM alpine:3.22.1
RUN adduser -D -H -u 65532 streamgauge && install -d -o 65532 -g 65532 /data
COPY --from=build /streamgauge /usr/local/bin/streamgauge
USER 65532:65532
ENV STREAMGAUGE_DATA_DIR=/data STREAMGAUGE_LISTEN=:8400
VOLUME /data
EXPOSE 8400 8401
HEALTHCHECK --interval=10s --timeout=3s --start-period=10s CMD ["wget", "-q", "-Y", "off", "-O", "/dev/null", "http://127.0.0.1:8401/healthz"]
ENTRYPOINT ["streamgauge"]
CMD ["serve"]
