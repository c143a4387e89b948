# From the repository's root: docker build -f relay-server/deploy/Dockerfile -t relay-server .
# To run it, with a secret that user 65532 owns, a volume for the spool, and the time of a drain:
#   docker run --stop-timeout 660 -p 7777:7777/udp -v "$PWD/ticket.secret:/ticket.secret:ro" \
#     -v relay-state:/var/lib/relay-server -e RELAY_SECRET_FILE=/ticket.secret relay-server
# For browsers and networks without UDP, add -p 7778:7778/tcp -p 7778:7778/udp -e RELAY_WEB=:7778,
# and mount the folder of the files that RELAY_WEB_CERT and RELAY_WEB_KEY name.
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
EXPOSE 7777/udp 7778/tcp 7778/udp
ENTRYPOINT ["/usr/local/bin/relay-server"]
CMD ["serve"]
