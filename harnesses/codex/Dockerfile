# Codex, for spec.harness. "make harness-images" installs the same files without Docker. This file has never been built.
#
#   docker build --tag YOUR-REGISTRY/codex:TAG harnesses/codex

FROM --platform=$BUILDPLATFORM docker.io/library/node:22-bookworm-slim AS fetch
ARG VERSION=0.169.0
ARG TARGETARCH
WORKDIR /fetch
RUN npm pack "@openai/codex@$VERSION-linux-$(echo "$TARGETARCH" | sed s/amd64/x64/)" && tar -xzf ./*.tgz \
    && mv package/vendor/*/bin/codex .

FROM docker.io/library/debian:bookworm-slim
COPY --from=fetch /fetch/codex /usr/local/bin/codex
# The package names its licence, and does not hold it.
COPY NOTICE /usr/share/doc/codex/NOTICE
RUN cp /usr/share/common-licenses/Apache-2.0 /usr/share/doc/codex/LICENSE
USER 65532:65532
