# From the repository's root: docker build -f relay-server/deploy/Dockerfile -t relay-server .
# To run it, with a secret that user 65532 owns, a volume for the spool, and the time of a drain:
#   docker run --stop-timeout 660 -p 7777:7777/udp -v "$PWD/ticket.secret:/ticket.secret:ro" \
#     -v relay-state:/var/lib/relay-server -e RELAY_SECRET_FILE=/ticket.secret relay-server
FROM rust:1.93-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p frame-sync-relay && mkdir -p /state/relay-server

# This base has the C library and the certificate authorities that an https webhook needs.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/relay-server /usr/local/bin/relay-server
COPY --from=build --chown=65532:65532 /state/ /var/lib/
ENV RELAY_LOG_FORMAT=json STATE_DIRECTORY=/var/lib/relay-server
VOLUME /var/lib/relay-server
EXPOSE 7777/udp
ENTRYPOINT ["/usr/local/bin/relay-server"]
CMD ["serve"]
