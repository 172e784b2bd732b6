# Claude Code, for spec.harness. Its licence grants no redistribution: keep the image in a private registry.
# "make harness-images" installs the same files without Docker. This file has never been built.
#
#   docker build --tag YOUR-REGISTRY/claude-code:TAG harnesses/claude-code

FROM --platform=$BUILDPLATFORM docker.io/library/node:22-bookworm-slim AS fetch
ARG VERSION=2.1.328
ARG TARGETARCH
WORKDIR /fetch
RUN npm pack "@anthropic-ai/claude-code-linux-$(echo "$TARGETARCH" | sed s/amd64/x64/)@$VERSION" && tar -xzf ./*.tgz

FROM docker.io/library/debian:bookworm-slim
COPY --from=fetch /fetch/package/claude /usr/local/bin/claude
COPY --from=fetch /fetch/package/LICENSE.md /usr/share/doc/claude-code/LICENSE.md
USER 65532:65532
