# From the repository's root: docker build -f deploy/container/Dockerfile -t novelsync .
FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p novelsync

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /data novelsync
COPY --from=build /src/target/release/novelsync /src/target/release/novelsync-worker /usr/local/bin/
USER novelsync
WORKDIR /data
ENV NOVELSYNC_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
CMD ["novelsync", "serve", "--listen", "0.0.0.0:8080"]
