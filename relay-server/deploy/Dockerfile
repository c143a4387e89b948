# From the repository's root: docker build -f relay-server/deploy/Dockerfile -t relay-server .
FROM rust:1.93-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p frame-sync-relay

# This base has the C library and the certificate authorities that an https webhook needs.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/relay-server /usr/local/bin/relay-server
ENV RELAY_LOG_FORMAT=json
EXPOSE 7777/udp
ENTRYPOINT ["/usr/local/bin/relay-server"]
CMD ["serve"]
