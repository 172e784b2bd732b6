# The images, for those who build with BuildKit. This file has never been built: see docs/tasks/install.md.
#
#   docker build --target manager --tag YOUR-REGISTRY/manager:TAG .
#   docker build --target agent --tag YOUR-REGISTRY/agent:TAG .

FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -buildvcs=false -o /out/ \
      -ldflags "-s -w -X gatehouse.dev/gatehouse/internal/version.release=$VERSION" \
      ./cmd/manager ./cmd/console ./agentimage/agent ./agentimage/toolbox

# The same steps as in hack/imagebuild/rootfs.sh and agent.sh.
FROM docker.io/library/debian:bookworm-slim AS agent
RUN --mount=source=agentimage/packages.txt,target=/tmp/packages.txt \
    apt-get update \
    && grep -vE '^(#|$)' /tmp/packages.txt | DEBIAN_FRONTEND=noninteractive xargs apt-get install --yes --no-install-recommends \
    && rm -rf /var/lib/apt/lists/* \
    && echo 'agent:x:65532:65532::/home/agent:/bin/bash' >>/etc/passwd \
    && echo 'agent:x:65532:' >>/etc/group \
    && install -d -o agent -g agent /home/agent /workspace /scratch \
    && find / -xdev -type f -perm /6000 -exec chmod ug-s {} + \
    && bwrap --help | grep -q -e --ro-bind-fd
COPY --from=build /out/agent /usr/local/bin/gatehouse-agent
COPY --from=build /out/toolbox /usr/local/bin/gatehouse-toolbox
ENV PATH=/usr/local/bin:/usr/bin:/bin HOME=/home/agent LANG=C.UTF-8
USER 65532:65532

FROM scratch AS manager
COPY --from=build /out/manager /manager
COPY --from=build /out/console /console
USER 65532:65532
ENTRYPOINT ["/manager"]
